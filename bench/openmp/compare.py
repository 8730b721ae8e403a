#!/usr/bin/env python3
"""Times unchanged OpenMP programs on filch, libgomp and LLVM's runtime.

See docs/how-to/openmp.md.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.build import SOURCE, fetch_apt
from harness.commands import Run, agree, print_header, print_row, run_once, take_turns
from harness.processes import two_cores
from harness.results import paired_ratio
from openmp.programs import PACKAGES, RIVALS, Program, all_programs, prepare

BUILD = SOURCE.parent / "build" / "bench-openmp"
LAUNCHERS = {
    "filch": [str(SOURCE.parent / "build/run/filch"), "run", "--"],
    "libgomp": ["env"],
    "passive": ["env", "OMP_WAIT_POLICY=passive"],
    "llvm": ["env", "LD_PRELOAD=libomp.so.5"],
}
MEMORY_ALLOWANCE_MIB = 5


def compare(program: Program, copies: int, rounds: int) -> bool:
    """Prints one row, and returns whether every run gave the same output."""

    def one_copy(runtime: str) -> Run:
        return run_once([*LAUNCHERS[runtime], *program.command], BUILD, program.variables)

    with ThreadPoolExecutor(copies) as pool:
        runs = take_turns(LAUNCHERS, rounds, lambda name: list(pool.map(one_copy, [name] * copies)))
    singly = {name: [run for together in runs[name] for run in together] for name in runs}

    def times(runtime: str) -> list[float]:
        return [mean(run.seconds for run in together) for together in runs[runtime]]

    def peak(runtime: str) -> float:
        return median(run.peak_mib for run in singly[runtime])

    def has_timed_out(runtime: str) -> bool:
        return any(run.output is None for run in singly[runtime])

    is_right = agree(singly)
    ratios = {rival: paired_ratio(times(rival), times("filch")) for rival in RIVALS}
    hardest = min((ratios[r] for r in program.rivals), key=lambda r: r.value)
    more_memory = peak("filch") - peak("libgomp")
    targets = {rival: ratios[rival].at_least(1 / program.bound) for rival in program.rivals}
    targets["memory"] = "missed" if more_memory > MEMORY_ALLOWANCE_MIB else "met"
    cells = [
        program.name + (", two copies" if copies > 1 else ""),
        f"{median(times('filch')):.3g}",
        *(f"{'>' if has_timed_out(r) else ''}{ratios[r].value:.2f}" for r in RIVALS),
        f"{hardest.low:.2f} to {hardest.high:.2f}",
        f"{more_memory:+.1f}",
    ]
    print_row(cells, is_right, targets)
    return is_right


def main() -> int:
    programs = all_programs(BUILD)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[each.name for each in programs])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    fetch_apt([*PACKAGES, "libomp-19-dev", "libhwy-dev", "libpng-dev", "time"])
    for step in (["--preset", "run"], ["--build", "--preset", "run"]):
        subprocess.run(["cmake", *step], cwd=SOURCE.parent, check=True, stdout=sys.stderr)
    BUILD.mkdir(exist_ok=True)
    prepare(BUILD)
    os.sched_setaffinity(0, two_cores())

    rivals = [f"{rival} ÷ filch" for rival in RIVALS]
    print_header(["Program", "filch, s", *rivals, "Interval", "MiB over libgomp"])
    right = [
        compare(program, copies, options.rounds)
        for program in programs
        if not options.only or program.name in options.only
        for copies in program.copies
    ]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
