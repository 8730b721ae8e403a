#!/usr/bin/env python3
"""Times unchanged OpenMP programs on filch, libgomp and LLVM's runtime. See docs/openmp.md."""

import argparse
import hashlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.build import SOURCE, fetch_apt
from harness.processes import TUNING_PREFIXES, two_cores
from harness.results import paired_ratio
from openmp.programs import PACKAGES, RIVALS, Program, all_programs, prepare

BUILD = SOURCE.parent / "build" / "bench-openmp"
LAUNCHERS = {
    "filch": [str(SOURCE.parent / "build/run/filch"), "run", "--"],
    "libgomp": ["env"],
    "passive": ["env", "OMP_WAIT_POLICY=passive"],
    "llvm": ["env", "LD_PRELOAD=libomp.so.5"],
}
PATIENCE_S = 30
"""A run is ended after this long, and counts as if it had finished then."""
MEMORY_ALLOWANCE_MIB = 5


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    output: str | None
    """A digest, or None if it ran out of time."""


def run_once(program: Program, runtime: str) -> Run:
    """A program that prints its own time, to leave out its start, is taken at its word."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(TUNING_PREFIXES)}
    command = ["time", "--format=peak: %M", *LAUNCHERS[runtime], *program.command]
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        start = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=folder,
            env=variables | program.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        ) as child:
            try:
                printed, said = child.communicate(timeout=PATIENCE_S)
            except subprocess.TimeoutExpired:
                return Run(PATIENCE_S, 0, None)
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)
        figures = {b"seconds": time.perf_counter() - start}
        if child.returncode != 0 or b"LD_PRELOAD" in said:
            raise SystemExit(f"{program.name} failed on {runtime}:\n{said.decode()}")
        figures |= {name: float(x) for name, x in re.findall(rb"(seconds|peak): (\S+)", said)}
        written = b"".join(file.read_bytes() for file in sorted(Path(folder).iterdir()))
    digest = hashlib.sha256(printed + written).hexdigest()
    return Run(figures[b"seconds"], figures[b"peak"] / 1024, digest)


def compare(program: Program, copies: int, rounds: int) -> bool:
    """Prints one row, and returns whether every run gave the same output."""
    order = ["filch", *RIVALS]
    runs: dict[str, list[list[Run]]] = {runtime: [] for runtime in order}
    with ThreadPoolExecutor(copies) as pool:
        for _ in range(rounds):
            for runtime in order:
                runs[runtime].append(
                    list(pool.map(run_once, [program] * copies, [runtime] * copies))
                )
            order.reverse()

    def times(runtime: str) -> list[float]:
        return [mean(run.seconds for run in together) for together in runs[runtime]]

    def peak(runtime: str) -> float:
        return median(run.peak_mib for together in runs[runtime] for run in together)

    outputs = {name: {run.output for each in runs[name] for run in each} for name in order}
    is_right = len(set().union(*outputs.values()) - {None}) == 1 and None not in outputs["filch"]
    ratios = {rival: paired_ratio(times(rival), times("filch")) for rival in RIVALS}
    hardest = min((ratios[r] for r in program.rivals), key=lambda r: r.value)
    more_memory = peak("filch") - peak("libgomp")
    faults = {
        "WRONG OUTPUT": not is_right,
        "MISSED time": hardest.value * program.bound < 1,
        "MISSED memory": more_memory > MEMORY_ALLOWANCE_MIB,
    }
    cells = [
        program.name + (", two copies" if copies > 1 else ""),
        f"{median(times('filch')):.3g}",
        *(f"{'>' if None in outputs[r] else ''}{ratios[r].value:.2f}" for r in RIVALS),
        f"{hardest.low:.2f} to {hardest.high:.2f}",
        f"{more_memory:+.1f}",
        ", ".join(fault for fault, holds in faults.items() if holds) or "met",
    ]
    print("|", " | ".join(cells), "|", flush=True)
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
    headers = ["Program", "filch, s", *rivals, "Quartiles", "MiB over libgomp", "Verdict"]
    print("|", " | ".join(headers), "|\n" + "|---" * len(headers) + "|")
    right = [
        compare(program, copies, options.rounds)
        for program in programs
        if not options.only or program.name in options.only
        for copies in program.copies
    ]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
