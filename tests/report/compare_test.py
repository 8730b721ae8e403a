"""Comparing two runs, and what is said from one."""

import json

from expected import Report
from live import LiveTest
from program import filch
from reporting import ReportTest
from traces import MS, Trace


def run_of(threads: int, streaming: int, items: int = 1000, name: str = "axpy") -> Trace:
    """A loop that takes `streaming` ms in all, and then one that takes 100."""
    trace = Trace(workers=threads)
    site = trace.site("loop", name, "axpy.cpp", 7)
    last = trace.loop([streaming * MS // 100] * 100, trace.strand(0), items=items, site=site)
    trace.loop([MS] * 100, last, items=1000, site=trace.site("loop", f"after {name}"))
    return trace


class Compared(ReportTest):
    def files(self, *traces: Trace) -> list[str]:
        paths = [self.folder / f"{i}.json" for i in range(len(traces))]
        for path, trace in zip(paths, traces, strict=True):
            path.write_text(json.dumps(trace.document()))
        return [str(path) for path in paths]

    def compare(self, *traces: Trace) -> Report:
        run = filch("report", "--json", *self.files(*traces))
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        report: Report = json.loads(run.stdout)
        return report

    def test_one_trace_gives_only_a_bound(self) -> None:
        self.assertEqual(self.report(run_of(1, 300))["prediction"], "upper_bound")
        text = " ".join(self.text(run_of(1, 300)).split())
        self.assertLess(text.index("upper bound"), text.index("Speed-up at most"))

    def test_growth_is_named_and_enters_the_prediction_in_either_order(self) -> None:
        for order in (1, -1):
            report = self.compare(*(run_of(1, 300), run_of(2, 600))[::order])
            [found] = report["findings"]
            self.assertEqual((found["kind"], found["site"]), ("work_growth", "axpy.cpp:7"))
            self.assertAlmostEqual(found["loss"], 300 / 700, delta=0.01)
            [grown] = report["work_growth"]
            self.assertEqual((grown["few_ns"], grown["many_ns"]), (300 * MS, 600 * MS))
            self.assertEqual((report["prediction"], report["compared_workers"]), ("compared", 1))
            for cores in (1, 2, 16, 256):
                expected = 400 / (300 + 100 / cores)
                self.assertAlmostEqual(
                    report["predicted_speedup"][str(cores)], expected, delta=0.03
                )

    def test_noise_is_no_growth(self) -> None:
        report = self.compare(run_of(1, 300), run_of(2, 330))
        self.assertEqual((report["findings"], report["work_growth"]), ([], []))

    def test_more_items_are_no_growth(self) -> None:
        report = self.compare(run_of(1, 300), run_of(2, 600, items=2000))
        self.assertEqual((report["work_growth"], report["verdict"]), ([], "unknown"))
        self.assertIn("another number of items", str(report["caveats"]))

    def test_runs_that_cannot_be_compared_are_refused(self) -> None:
        partial = run_of(2, 300)
        partial.header |= {"dropped": 1, "duration_ns": 900 * MS}
        for other, cause in (
            (run_of(1, 300), "1 thread"),
            (run_of(2, 300, name="other"), "in common"),
            (partial, "partial"),
        ):
            run = filch("report", *self.files(run_of(1, 300), other))
            self.assertEqual((run.returncode, run.stdout), (1, ""))
            self.assertIn(cause, run.stderr)


class Swept(LiveTest):
    def test_work_that_grows(self) -> None:
        self.assert_dearer("dearer")

    def test_sweep_records_both_and_compares(self) -> None:
        page = self.folder / "page.html"
        flags = ("--threads", "1,2", "--runs", "1", "--warmup", "0", "--json", "--html", str(page))
        run = filch("sweep", *flags, self.built, "dearer", TMPDIR=str(self.folder))
        found = json.loads(run.stdout)
        self.assertEqual((found["variable"], found["had_effect"]), ("FILCH_THREADS", True))
        self.assertEqual([it["name"] for it in found["report"]["work_growth"]], ["dearer"])
        self.assertEqual(list(self.folder.iterdir()), [page])

    def test_sweep_says_when_there_is_nothing_to_record(self) -> None:
        run = filch("sweep", "--report", "--threads", "1,2", "--runs", "1", "true")
        self.assertEqual(run.returncode, 1)
        self.assertIn("left no trace", run.stderr)
