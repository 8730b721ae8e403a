"""Checks filch report against live runs. It needs two quiet cores, so it is not a test."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from expected import PLANTED, TOLERANCE, Report

PREDICTION_TOLERANCE = 0.15
# The CPU-bound cases of bench/harness/cases.py, at its sizes.
WORKLOADS = {
    "fib": 29,
    "queens": 12,
    "skynet": 10**6,
    "tree": 2000,
    "matmul": 512,
    "mandelbrot": 540,
    "loop": 620_000,
    "skew-first": 1_240_000,
    "nested": 7,
    "nbody-fixed": 128,
    "nbody-dynamic": 128,
    "futures": 4000,
}


class Sample(NamedTuple):
    """Times are nanoseconds for a call."""

    one: float
    two: float
    predicted_two: float
    predicted_speedup: float


def output(*command: object, **variables: object) -> str:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FILCH_")}
    environment = kept | {name: str(value) for name, value in variables.items()}
    words = [str(word) for word in command]
    return subprocess.check_output(words, env=environment, text=True, timeout=60)


class Checker:
    def __init__(self, build: Path, trace: Path, rounds: int) -> None:
        self.build, self.trace, self.rounds = build, trace, rounds

    def report(self) -> Report:
        report: Report = json.loads(output(self.build / "filch", "report", "--json", self.trace))
        return report

    def planted(self, name: str, threads: int) -> bool:
        expected, reports = PLANTED[name], []
        for _ in range(self.rounds):
            program = self.build / "tests/report/planted"
            output(program, name, FILCH_TRACE=self.trace, FILCH_THREADS=threads)
            reports.append(self.report())
        right = sum(expected.is_diagnosed(report) for report in reports)
        every = [expected.errors(report) for report in reports]
        errors = {quantity: median(each[quantity] for each in every) for quantity in every[0]}
        cells = [f"{error:+.1%}" for error in errors.values()] or ["", ""]
        fault = expected.fault or "none"
        print("", name, threads, fault, f"{right} of {self.rounds}", *cells, "", sep=" | ")
        return right == self.rounds and all(abs(error) <= TOLERANCE for error in errors.values())

    def sample(self, contender: Path, workload: str) -> Sample:
        def run(threads: int, warm: float, seconds: float, **variables: object) -> Report:
            options = ("--threads", threads, "--warm", warm, "--seconds", seconds)
            line = output(contender, workload, WORKLOADS[workload], *options, **variables)
            timing: Report = json.loads(line)
            return timing

        one, two = (run(threads, 0.01, 0.04)["wall_ns"] for threads in (1, 2))
        calls = run(1, 0, 0.1, FILCH_TRACE=self.trace)["calls"]
        report = self.report()
        return Sample(
            one, two, report["predicted_ns"]["2"] / calls, report["predicted_speedup"]["2"]
        )

    def predictions(self, contender: Path) -> list[bool]:
        """Other load only ever slows a run, so each time is the best of rounds spread far apart."""
        rounds = [[self.sample(contender, name) for name in WORKLOADS] for _ in range(self.rounds)]
        passed = []
        for index, workload in enumerate(WORKLOADS):
            samples = [each[index] for each in rounds]
            one, two = min(it.one for it in samples), min(it.two for it in samples)
            speedup = median(it.predicted_speedup for it in samples)
            scaled = one / speedup / two - 1
            direct = min(it.predicted_two for it in samples) / two - 1
            cells = (f"{speedup:.2f}", f"{one / two:.2f}", f"{scaled:+.0%}", f"{direct:+.0%}")
            print("", workload, *cells, "", sep=" | ")
            passed.append(abs(scaled) <= PREDICTION_TOLERANCE)
        return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a release build, with the target `planted`")
    parser.add_argument("contender", type=Path, help="the benchmark's filch contender")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--only", choices=("planted", "prediction"))
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    passed = []
    with tempfile.TemporaryDirectory() as folder:
        check = Checker(given.build, Path(folder, "run.json"), given.rounds)
        if given.only != "prediction":
            print(" | Program | Threads | Fault | Diagnosed | Work | Span |")
            for name in PLANTED:
                counts = (2,) if name == "crowd" else (1, 2)
                passed += [check.planted(name, threads) for threads in counts]
        if given.only != "planted":
            print(" | Workload | Predicted | Measured | Error by speed-up | Error by time |")
            passed += check.predictions(given.contender)
    print(f"{sum(passed)} of {len(passed)} are within their bounds.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
