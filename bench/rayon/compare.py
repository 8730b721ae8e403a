#!/usr/bin/env python3
"""Times unchanged Rayon programs on filch and on Rayon's own scheduler.

See docs/how-to/rayon.md.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass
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

BUILD = SOURCE.parent / "build" / "bench-rayon"
PATCH = f"patch.crates-io.rayon-core.path={json.dumps(str(SOURCE.parent / 'compat/rayon-core'))}"
OPTIONS = {"filch": ["--config", PATCH], "rayon": []}
SOURCES = {
    "algorithms": ["--path", str(SOURCE / "rayon/algorithms")],
    "oxipng": ["oxipng@10.2.1"],
    "b3sum": ["b3sum@1.8.7"],
    "dust": ["du-dust@1.2.7"],
}
TOLERANCE = 1.03


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    speed: float = 1 / TOLERANCE
    """The least that Rayon's time may be, as a multiple of filch's."""


def algorithm(name: str, speed: float = Case.speed) -> Case:
    return Case(name, ["algorithms", name], speed)


CASES = [
    algorithm("join", 1.5),
    algorithm("small-par-iter", 2),
    *map(algorithm, ["collect", "fold", "sort", "sort-unstable"]),
    Case("oxipng", ["oxipng", "-q", "-o4", "--dir", ".", *(f"../{n}.png" for n in range(3))]),
    Case("b3sum", ["b3sum", *["../data"] * 40]),
    Case("dust", ["dust", "--no-progress", "--terminal-width=100", "/usr"]),
]


def build(programs: set[str]) -> None:
    """Each program is installed twice, and the patch is the only difference."""
    for program in sorted(programs):
        for scheduler, options in OPTIONS.items():
            places = ["--root", f"{BUILD}/{scheduler}", "--target-dir", f"{BUILD}/target"]
            install = ["cargo", "install", "--force", *SOURCES[program], *places, *options]
            subprocess.run(install, check=True)
            has_filch = b"FILCH_THREADS" in (BUILD / scheduler / "bin" / program).read_bytes()
            if has_filch != (scheduler == "filch"):
                raise SystemExit(f"{program} was not built on {scheduler}")


def make_inputs() -> None:
    fetch_apt(["imagemagick"])
    for seed in range(3):
        draw = ["convert", "-seed", str(seed), "-size", "400x300", "plasma:", "-depth", "8"]
        subprocess.run([*draw, "-blur", "0x2", f"{seed}.png"], cwd=BUILD, check=True)
    (BUILD / "data").write_bytes(random.Random(0).randbytes(128 << 20))


def compare(case: Case, rounds: int) -> bool:
    """Prints one row, and returns whether every run gave the same output."""

    def turn(scheduler: str) -> Run:
        return run_once([BUILD / scheduler / "bin" / case.command[0], *case.command[1:]], BUILD)

    turn("rayon")  # fills the system's file cache
    runs = take_turns(OPTIONS, rounds, turn)
    ours, theirs = runs["filch"], runs["rayon"]
    speed = paired_ratio([run.seconds for run in theirs], [run.seconds for run in ours])
    thrift = paired_ratio([run.cpu_seconds for run in theirs], [run.cpu_seconds for run in ours])
    targets = {"time": speed.at_least(case.speed), "CPU": thrift.at_least(1 / TOLERANCE)}
    seconds = f"{median(run.seconds for run in ours):.3g}"
    cells = [case.name, seconds, with_interval(speed), with_interval(thrift)]
    print_row(cells, agree(runs), targets)
    return agree(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[case.name for case in CASES])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--no-build", action="store_true", help="run what was last built")
    options = parser.parse_args()
    cases = [case for case in CASES if not options.only or case.name in options.only]
    if not options.no_build:
        build({case.command[0] for case in cases})
        make_inputs()
    os.sched_setaffinity(0, two_cores())
    print_header(["Case", "filch, s", "Time, Rayon ÷ filch", "CPU, Rayon ÷ filch"])
    right = [compare(case, options.rounds) for case in cases]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
