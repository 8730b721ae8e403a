"""Real traces of the programs in planted.cpp."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from expected import PLANTED, TOLERANCE
from program import TIMEOUT, environment, filch
from reporting import ReportTest

EVERY_KIND = Path(__file__).with_name("version1") / "every-kind.json"


def shapes(document: Any) -> dict[str, set[tuple[Any, type]]]:
    """The members or columns, with their types, of each kind of record in a trace."""
    records = [("filch", document["filch"])]
    for name, table in document["filch"].items():
        records += [(name, row) for row in table] if isinstance(table, list) else []
    for event in document["traceEvents"]:
        kind = f"{event['ph']} {event.get('cat', event['name'])}"
        records += [(kind, event), (f"{kind} args", event.get("args", {}))]
    found: dict[str, set[tuple[Any, type]]] = {}
    for kind, record in records:
        parts = record.items() if isinstance(record, dict) else enumerate(record)
        found.setdefault(kind, set()).update((key, type(value)) for key, value in parts)
    return found


class Saved(ReportTest):
    """The traces in version1/ are never made again: they prove that the format stays readable."""

    def test_each_gets_its_diagnosis_and_its_work_and_span(self) -> None:
        faults = set()
        for path in sorted(Path(__file__).with_name("version1").glob("*.json.gz")):
            with self.subTest(path.name):
                expected = PLANTED[path.name.partition(".")[0]]
                page = str(self.folder / "page.html")
                report = self.report(gzip.decompress(path.read_bytes()), "--html", page)
                self.assertTrue(expected.is_diagnosed(report), report["findings"])
                for quantity, error in expected.errors(report).items():
                    self.assertLess(abs(error), TOLERANCE, quantity)
                faults.add(expected.fault)
        self.assertEqual(faults, {expected.fault for expected in PLANTED.values()})

    def test_one_has_every_kind_of_event_site_and_schedule(self) -> None:
        document = json.loads(EVERY_KIND.read_bytes())
        kinds = {"task", "loop", "fork", "node", "stage", "zone"}
        categories = kinds | {"track", "chunk", "wait", "spin", "park", "blocking", "lock_wait"}
        categories |= {"lock_hold", "steal", "thread", ""}
        self.assertEqual({each.get("cat", "") for each in document["traceEvents"]}, categories)
        self.assertEqual({site["kind"] for site in document["filch"]["sites"]}, kinds | {"lock"})
        schedules = [loop["schedule"] for loop in document["filch"]["loops"]]
        self.assertEqual(schedules, ["adaptive", "fixed", "dynamic", "threads"])

    def test_that_one_reads_as_the_format_says(self) -> None:
        document = json.loads(EVERY_KIND.read_bytes())
        page = self.folder / "page.html"
        report = self.report(EVERY_KIND, "--html", str(page))
        self.assertEqual((report["wall_ns"], report["workers"], report["cpus"]), (48_078_092, 2, 2))

        strands = document["filch"]["strands"]
        paths: list[int] = []
        for _, _, _, _, span, after, *_ in strands:
            paths.append(span + max((paths[earlier] for earlier in after), default=0))
        self.assertEqual(report["work_ns"], sum(strand[3] for strand in strands))
        self.assertAlmostEqual(report["span_ns"] / max(paths), 1, places=3)

        first = report["findings"][0]
        self.assertEqual((first["kind"], first["name"]), ("serial", 'décodé <b>"\x1b'))
        counts = {"wait_ns": 1_009_209, "hold_ns": 2_000_824, "acquisitions": 2, "contended": 1}
        [lock] = report["locks"]
        self.assertEqual(lock, lock | counts | {"name": "cache", "site": "every_kind.cpp:10"})
        threads = [(each["name"], each["cpu_ns"]) for each in report["threads"]]
        self.assertEqual(threads, [("main", 15_464_558), ("filch-1", 2_249_791)])
        arrows = sum(event["ph"] == "f" for event in document["traceEvents"])
        self.assertEqual(sum(each["steals"] for each in report["threads"]), arrows)

        [summary] = re.findall(r'class="summary">(.*?)</script>', page.read_text("utf-8"))
        shown = {label["name"] for label in json.loads(summary)["labels"]}
        named = {"adaptive", "fixed", "dynamic", "main()", "read", "load", "square", "cache"}
        self.assertEqual((named | {"wait", "spin", "park", "blocking"}) - shown, set())


class Live(ReportTest):
    """Only what no load on the machine can change."""

    def record(self, program: str, threads: int) -> Path:
        variables = environment(FILCH_TRACE=str(self.path), FILCH_THREADS=str(threads))
        command = [os.environ["FILCH_PLANTED"], program]
        subprocess.run(command, env=variables, check=True, timeout=TIMEOUT)
        return self.path

    def test_what_the_recorder_writes_can_be_reported(self) -> None:
        for threads in (1, 3):
            report = self.report(self.record("hot-lock", threads))
            self.assertEqual(report["workers"], threads)
            self.assertTrue(0 < report["span_ns"] < report["work_ns"])
            [lock] = report["locks"]
            self.assertEqual((lock["name"], lock["acquisitions"]), ("cache", 48))
            self.assertGreater(lock["hold_ns"], 0)
            for thread in report["threads"]:
                split = [
                    ns for key, ns in thread.items() if key.endswith("_ns") and key != "cpu_ns"
                ]
                self.assertEqual(sum(split), report["wall_ns"])

    def test_the_recorder_still_writes_all_that_version_1_had(self) -> None:
        stored = shapes(json.loads(EVERY_KIND.read_bytes()))
        written = shapes(json.loads(self.record("hot-lock", 2).read_bytes()))
        tables = {"filch", "sites", "threads", "locks", "loops", "chunks", "strands"}
        for kind in tables | (stored.keys() & written.keys()):
            self.assertLessEqual(stored[kind], written[kind], kind)

    def test_reporting_with_filch_trace_still_set_leaves_the_trace_alone(self) -> None:
        before = self.record("even-tasks", 2).read_bytes()
        run = filch("report", str(self.path), FILCH_TRACE=str(self.path))
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        self.assertEqual(self.path.read_bytes(), before)
