"""Recording the planted programs. The tests assert only what no load on the machine can change."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from expected import Report
from program import TIMEOUT, environment, filch
from reporting import ReportTest

HERE = Path(__file__).resolve().parent


def with_threads(threads: int, **variables: str) -> dict[str, str]:
    names = ("FILCH_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")
    return environment(**dict.fromkeys(names, str(threads)), **variables)


def under_run(trace: Path, *command: str) -> list[str]:
    return [os.environ["FILCH_PROGRAM"], "run", "--trace", str(trace), "--", *command]


def place_of(source: str, comment: str) -> str:
    """The file and line that carry a comment."""
    lines = (HERE / source).read_text("utf-8").splitlines()
    [number] = [
        i
        for i, line in enumerate(lines, 1)
        if f"// {comment}" in line or f"/* {comment} */" in line
    ]
    return f"{Path(source).name}:{number}"


class LiveTest(ReportTest):
    program = "planted"

    @property
    def built(self) -> str:
        return str(Path(os.environ["FILCH_PLANTED"]).with_name(self.program))

    def record(self, name: str, threads: int, plain: bool = False, **variables: str) -> Path:
        """By `filch run`, or if `plain` by FILCH_TRACE alone."""
        trace = self.folder / f"{name}-{threads}.json"
        command = [self.built, name] if plain else under_run(trace, self.built, name)
        settings = with_threads(threads, FILCH_TRACE=str(trace), **variables)
        run = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.said = run.stderr
        return trace

    def on_two_cores(self, trace: Path) -> Report:
        return self.report(trace, "--cores", "2")

    def finding(self, report: Report, kind: str, place: str = "", advice: str = "") -> Any:
        """Checks that it is the first."""
        self.assertTrue(report["findings"], report["caveats"])
        first = report["findings"][0]
        self.assertEqual((first["kind"], report["verdict"]), (kind, "faults"), report["findings"])
        self.assertTrue(first["site"].endswith(place), first)
        self.assertIn(advice, first["advice"])
        return first

    def assert_crowded(self, trace: Path, variable: str) -> None:
        [found] = [it for it in self.report(trace)["findings"] if it["kind"] == "oversubscription"]
        self.assertIn(f"{variable}=", found["advice"])

    def assert_dearer(self, name: str) -> None:
        """The program's first loop costs twice as much on two threads, and its second the same."""
        one, two = str(self.record("dearer", 1)), str(self.record("dearer", 2))
        run = filch("report", "--json", "--cores", "2", one, two)
        report = json.loads(run.stdout)
        self.assertIn(name, self.finding(report, "work_growth")["name"])
        self.assertEqual(len(report["work_growth"]), 1)
        self.assertAlmostEqual(report["predicted_speedup"]["2"], 4 / 3, delta=0.15)
