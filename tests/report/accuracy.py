"""Checks filch report against live runs. It needs two quiet cores, so it is not a test."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from expected import PLANTED, TOLERANCE, Report

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "bench"))
from openmp import programs as openmp_bench  # noqa: E402
from rayon import compare as rayon_bench  # noqa: E402

PREDICTION_TOLERANCE = 0.15
REAL_PROGRAMS = ("boosting", "k-means", "imagemagick", "par2", "primecount", "oxipng", "b3sum")
BUILT = {
    "C++": ROOT / "build/release/tests/report/planted",
    "OpenMP": ROOT / "build/release/tests/report/planted_openmp",
    "Rayon": ROOT / "build/planted-rust/release/planted",
}
FILCH = ROOT / "build/release/filch"


def output(*command: object, threads: int = 2, folder: Path = ROOT) -> str:
    names = ("FILCH_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")
    variables = os.environ | dict.fromkeys(names, str(threads))
    words = [str(word) for word in command]
    return subprocess.check_output(words, env=variables, cwd=folder, text=True, timeout=300)


def row(*cells: object) -> None:
    print("", *cells, "", sep=" | ", flush=True)


def real_commands() -> Iterator[tuple[str, list[str | Path], Path]]:
    """Programs of the OpenMP and Rayon benchmarks, each with the folder that has its inputs."""
    build = ROOT / "build/bench-openmp"
    build.mkdir(parents=True, exist_ok=True)
    openmp_bench.prepare(build)
    cases = [case for case in rayon_bench.CASES if case.name in REAL_PROGRAMS]
    programs = rayon_bench.BUILD / "filch/bin"
    rayon_bench.build({case.name for case in cases})
    rayon_bench.make_inputs()
    for program in openmp_bench.all_programs(build):
        if program.name in REAL_PROGRAMS:
            yield program.name, program.command, build
    for case in cases:
        yield case.name, [programs / case.name, *case.command[1:]], rayon_bench.BUILD


class Checker:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.trace, self.rounds = folder / "run.json", rounds

    def report(self, *command: object, threads: int, folder: Path = ROOT) -> Report:
        output(FILCH, "run", "--trace", self.trace, "--", *command, threads=threads, folder=folder)
        report: Report = json.loads(output(FILCH, "report", "--json", self.trace))
        return report

    def planted(self) -> list[bool]:
        row("Program", "Threads", "Fault", "Diagnosed", "Work", "Span")
        passed = []
        for name, expected in PLANTED.items():
            for threads in (2,) if name == "crowd" else (1, 2):
                reports = [
                    self.report(BUILT["C++"], name, threads=threads) for _ in range(self.rounds)
                ]
                right = sum(expected.is_diagnosed(report) for report in reports)
                every = [expected.errors(report) for report in reports]
                errors = [median(each[quantity] for each in every) for quantity in every[0]]
                cells = [f"{error:+.1%}" for error in errors] or ["", ""]
                row(name, threads, expected.fault or "none", f"{right} of {self.rounds}", *cells)
                passed.append(right == self.rounds and all(abs(it) <= TOLERANCE for it in errors))
        return passed

    def growth(self) -> list[bool]:
        """Whether a loop is bound by memory depends on the machine, so the sweep's times judge."""
        row("Program", "Interface", "Growth found", "Predicted speed-up", "Measured")
        passed = []
        for name in ("memory-bound", "shared-line"):
            for interface, program in BUILT.items():
                flags = ("--report", "--json", "--threads", "1,2", "--runs", self.rounds)
                swept = json.loads(output(FILCH, "sweep", *flags, program, name))
                report, measured = swept["report"], swept["results"][1]["speedup"]
                grown = [f"{it['many_ns'] / it['few_ns']:.2f}" for it in report["work_growth"]]
                predicted = report["predicted_speedup"]["2"]
                row(
                    name,
                    interface,
                    ", ".join(grown) or "none",
                    f"{predicted:.2f}",
                    f"{measured:.2f}",
                )
                # A prediction is never below 1: the pool may leave cores unused.
                passed.append(abs(predicted / max(measured, 1) - 1) <= PREDICTION_TOLERANCE)
        return passed

    def real_programs(self) -> list[bool]:
        row("Program", "One thread, s", "Two, predicted", "Two, measured", "Error", "In each round")
        passed = []
        for name, command, inputs in real_commands():
            folder = inputs / "accuracy"
            folder.mkdir(exist_ok=True)
            samples = [self.sample(command, folder) for _ in range(self.rounds)]
            errors = sorted(predicted / two - 1 for _, predicted, two in samples)
            times = [f"{median(column):.2f}" for column in zip(*samples, strict=True)]
            row(
                name,
                *times,
                f"{median(errors):+.0%}",
                f"{errors[0]:+.0%} to {errors[-1]:+.0%}",
            )
            passed.append(abs(median(errors)) <= PREDICTION_TOLERANCE)
        return passed

    def sample(self, command: list[str | Path], folder: Path) -> tuple[float, float, float]:
        """Seconds on one thread as recorded, on two as predicted, and on two unrecorded."""

        def clear() -> None:
            for left_over in folder.iterdir():
                left_over.unlink()

        clear()
        report = self.report(*command, threads=1, folder=folder)
        clear()
        start = time.perf_counter()
        output(FILCH, "run", "--", *command, folder=folder)
        return (
            report["wall_ns"] / 1e9,
            report["predicted_ns"]["2"] / 1e9,
            time.perf_counter() - start,
        )


def main() -> int:
    parts = {"planted": Checker.planted, "growth": Checker.growth, "real": Checker.real_programs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    passed = []
    with tempfile.TemporaryDirectory() as folder:
        for name, part in parts.items():
            if given.only in (None, name):
                passed += part(Checker(Path(folder), given.rounds))
    print(f"{sum(passed)} of {len(passed)} are within their bounds.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
