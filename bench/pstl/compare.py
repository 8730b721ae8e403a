#!/usr/bin/env python3
"""Times the standard parallel algorithms on filch and on oneTBB.

See docs/how-to/std-execution.md.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.build import SOURCE, fetch_apt
from harness.commands import (
    Run,
    agree,
    print_header,
    print_row,
    run_once,
    take_turns,
    with_interval,
)
from harness.processes import two_cores
from harness.results import paired_ratio

ROOT = SOURCE.parent
BUILD = ROOT / "build" / "bench-pstl"
FLAGS = {
    "filch": ["-Icompat/pstl/include", "-Iinclude", "build/run/src/libfilch.a", "-pthread"],
    "tbb": ["-ltbb"],
}
CONTENDERS = {"filch": ("filch", "par"), "tbb": ("tbb", "par"), "serial": ("tbb", "serial")}
ALGORITHMS = ["sort", "reduce", "transform", "inclusive_scan", "copy_if", "partition"]
SIZES = [10**3, 10**5, 10**7]
BOUND_TO_TBB = 1.03
BOUND_TO_SERIAL = 1.3
"""At the smallest size."""


def build() -> None:
    fetch_apt(["libtbb-dev", "libhwy-dev", "libpng-dev", "time"])
    BUILD.mkdir(parents=True, exist_ok=True)
    source = SOURCE / "pstl/algorithms.cpp"
    steps: list[list[str | Path]] = [
        ["cmake", "--preset", "run"],
        ["cmake", "--build", "--preset", "run", "--target", "filch"],
    ]
    for name, flags in FLAGS.items():
        steps.append(["g++", "-std=c++20", "-O3", "-DNDEBUG", source, *flags, "-o", BUILD / name])
    for step in steps:
        subprocess.run(step, cwd=ROOT, check=True, stdout=sys.stderr)


def compare(algorithm: str, size: int, rounds: int) -> bool:
    """Prints one row, and returns whether every run gave the same result."""

    def turn(name: str) -> Run:
        program, policy = CONTENDERS[name]
        return run_once([BUILD / program, algorithm, str(size), policy], BUILD)

    runs = take_turns(CONTENDERS, rounds, turn)
    times = {name: [run.seconds for run in runs[name]] for name in runs}
    tbb, serial = (paired_ratio(times[name], times["filch"]) for name in ("tbb", "serial"))
    targets = {"oneTBB": tbb.at_least(1 / BOUND_TO_TBB)}
    if size == SIZES[0]:
        targets["serial"] = serial.at_least(1 / BOUND_TO_SERIAL)
    cells = [
        f"`{algorithm}`",
        f"{size:,}",
        f"{median(times['filch']) * 1e6:.3g}",
        *map(with_interval, (tbb, serial)),
    ]
    print_row(cells, agree(runs), targets)
    return agree(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    build()
    os.sched_setaffinity(0, two_cores())
    print_header(["Algorithm", "Items", "filch, µs", "oneTBB ÷ filch", "serial ÷ filch"])
    right = [compare(name, size, options.rounds) for name in options.only for size in SIZES]
    for name in FLAGS:
        sorts = [[str(BUILD / name), "sort", "20000", "par", calls] for calls in ("100", "10000")]
        few, many = (run_once(command, BUILD).peak_mib for command in sorts)
        print(f"{name}: a peak of {few:.1f} MiB after 100 sorts, and {many:.1f} after 10,000")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
