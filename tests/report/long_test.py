"""Runs that are too long to list, and runs that are cut short."""

import json
import signal
import subprocess
from pathlib import Path

from live import LiveTest, under_run, with_threads
from program import TIMEOUT, filch


class Summed(LiveTest):
    def test_tiny_loops_in_a_tree_make_a_small_trace_of_the_whole_run(self) -> None:
        for threads in (1, 4):
            trace = self.record("long-tree", threads, plain=True)
            tables = json.loads(trace.read_bytes())["filch"]
            self.assertEqual((tables["dropped"], tables["complete_ns"]), (0, tables["duration_ns"]))
            self.assertLess(trace.stat().st_size, 3e6 + 2e6 * threads)
            [site] = [it for it in tables["sites"] if it["name"] == "bounds"]
            calls = site["summed_calls"] + len(tables["loops"])
            self.assertEqual((calls % (2**17 - 1), calls > 0), (0, True))
            self.assertGreater(self.report(trace)["predicted_speedup"]["8"], 5)

    def test_summed_work_keeps_its_faults(self) -> None:
        for name, kind, speedup in (
            ("long-uneven", "imbalance", 1.07),
            ("long-serial", "serial", 1.33),
        ):
            for threads in (1, 2):
                with self.subTest(name=name, threads=threads):
                    report = self.on_two_cores(self.record(name, threads, plain=True))
                    self.finding(report, kind)
                    self.assertAlmostEqual(report["predicted_speedup"]["2"], speedup, delta=0.2)

    def test_a_lock_in_summed_work(self) -> None:
        report = self.on_two_cores(self.record("long-lock", 1))
        self.finding(report, "lock")
        self.assertLess(report["predicted_speedup"]["256"], 1.3)

    def test_a_partial_trace_says_so_first_and_gives_no_clean_bill(self) -> None:
        trace = self.record("long-even", 1, plain=True, FILCH_TRACE_EVENTS="20000")
        report, text = self.on_two_cores(trace), self.text(trace)
        self.assertIn("partial trace", report["caveats"][0])
        self.assertIn("partial trace", text.splitlines()[2])
        self.assertNotEqual(report["verdict"], "healthy")
        self.assertNotIn("No fault found", text)


class Endings(LiveTest):
    def stop(self, name: str, how: signal.Signals) -> int:
        command = under_run(self.path, self.built, name)

        # A shell starts its background jobs deaf to Ctrl-C.
        def listen() -> None:
            signal.signal(how, signal.SIG_DFL)

        with subprocess.Popen(
            command, env=with_threads(4), stdout=subprocess.PIPE, preexec_fn=listen
        ) as job:
            try:
                assert job.stdout is not None
                self.assertEqual(job.stdout.readline(), b"ready\n")
                job.send_signal(how)
                status = job.wait(TIMEOUT)
            finally:
                job.kill()
        report = self.report(self.path)
        # A handler that never returns may have stopped its thread inside the recorder.
        if name == "until-stopped" or "left out." not in str(report["caveats"]):
            self.assertGreater(report["work_ns"], 90e6)
        return status

    def test_a_signal_leaves_a_trace_and_still_kills(self) -> None:
        for how in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self.assertEqual(self.stop("until-stopped", how), -how)
            self.assertIn(f"Signal {how.value} ended", self.report(self.path)["caveats"][0])
            self.path.unlink()

    def test_a_programs_own_handler_still_decides(self) -> None:
        self.assertEqual(self.stop("raise-again", signal.SIGINT), -signal.SIGINT)
        self.path.unlink()
        self.assertEqual(self.stop("exit-in-handler", signal.SIGINT), 3)

    def test_a_forked_child_has_its_own_file(self) -> None:
        parent = self.record("forking", 2)
        [child] = set(self.folder.iterdir()) - {parent}
        for trace, kind in ((parent, "loop"), (child, "task")):
            sites = json.loads(trace.read_bytes())["filch"]["sites"]
            self.assertEqual([it["kind"] for it in sites], [kind])

    def test_a_job_with_nothing_to_record_says_so_and_leaves_nothing(self) -> None:
        self.path.write_text("earlier")
        run = filch("run", "--trace", str(self.path), "true", TMPDIR=str(self.folder))
        self.assertEqual(run.returncode, 0)
        self.assertIn("no trace was written", run.stderr)
        self.assertEqual(
            [(it, it.read_text()) for it in self.folder.iterdir()], [(self.path, "earlier")]
        )


class Awkward(LiveTest):
    program = "awkward"

    def test_recording_changes_nothing_and_leaves_a_trace(self) -> None:
        cases = [
            "robust-mutex",
            "loader-error",
            "vfork",
            "many-threads",
            "fork-on-a-thread",
            "main-thread-exits",
        ]
        for case in [*cases, str(Path(self.built).with_name("libawkward_plugin.so"))]:
            with self.subTest(case):
                self.path.unlink(missing_ok=True)
                run = subprocess.run(
                    under_run(self.path, self.built, case), capture_output=True, timeout=20
                )
                self.assertEqual(run.returncode, 0, run.stderr)
                self.assertGreater(self.report(self.path)["work_ns"], 0)
