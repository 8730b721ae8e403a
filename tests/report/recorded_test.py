"""Real traces of the programs in planted.cpp."""

import gzip
import os
import subprocess
from pathlib import Path

from expected import PLANTED, TOLERANCE
from program import TIMEOUT, environment, filch
from reporting import ReportTest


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

    def test_reporting_with_filch_trace_still_set_leaves_the_trace_alone(self) -> None:
        before = self.record("even-tasks", 2).read_bytes()
        run = filch("report", str(self.path), FILCH_TRACE=str(self.path))
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        self.assertEqual(self.path.read_bytes(), before)
