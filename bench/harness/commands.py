"""For the benchmarks of unchanged programs: times whole commands in turn, and prints a table."""

import hashlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness.processes import TUNING_PREFIXES
from harness.results import Estimate, Status

T = TypeVar("T")
Command = Sequence[str | Path]

PATIENCE_S = 30
"""A run is ended after this long, and counts as if it had finished then."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str | None
    """A digest, or None if it ran out of time."""


def run_once(command: Command, parent: Path, variables: Mapping[str, str] | None = None) -> Run:
    """Runs it in an empty folder of `parent`. Files that it leaves there are part of its output.

    To leave out its start, a program may print `seconds: X` and `cpu: X` on standard error.
    """
    usual = {k: v for k, v in os.environ.items() if not k.startswith(TUNING_PREFIXES)}
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        start = time.perf_counter()
        with subprocess.Popen(
            ["time", "--format=peak: %M user: %U system: %S", *command],
            cwd=folder,
            env=usual | dict(variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        ) as child:
            try:
                printed, said = child.communicate(timeout=PATIENCE_S)
            except subprocess.TimeoutExpired:
                return Run(PATIENCE_S, PATIENCE_S, 0, None)
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)
        figures = {b"seconds": time.perf_counter() - start}
        if child.returncode != 0 or b"LD_PRELOAD" in said:  # the loader only warns
            raise SystemExit(f"`{' '.join(map(str, command))}` failed:\n{said.decode()}")
        told = re.findall(rb"\b(seconds|cpu|peak|user|system): (\S+)", said)
        figures |= {name: float(value) for name, value in told}
        written = b"".join(file.read_bytes() for file in sorted(Path(folder).iterdir()))
    cpu_seconds = figures.get(b"cpu", figures[b"user"] + figures[b"system"])
    digest = hashlib.sha256(printed + written).hexdigest()
    return Run(figures[b"seconds"], cpu_seconds, figures[b"peak"] / 1024, digest)


def take_turns(names: Iterable[str], rounds: int, turn: Callable[[str], T]) -> dict[str, list[T]]:
    """The order reverses each round."""
    order = list(names)
    results: dict[str, list[T]] = {name: [] for name in order}
    for _ in range(rounds):
        for name in order:
            results[name].append(turn(name))
        order.reverse()
    return results


def agree(runs: Mapping[str, Iterable[Run]]) -> bool:
    """Whether all that finished gave the same output, and all of filch's finished."""
    outputs = {name: {run.output for run in each} for name, each in runs.items()}
    return len(set().union(*outputs.values()) - {None}) == 1 and None not in outputs["filch"]


def with_interval(ratio: Estimate) -> str:
    return f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"


def print_header(headers: Sequence[str]) -> None:
    print("|", " | ".join(headers), "| Verdict |\n" + "|---" * (len(headers) + 1) + "|")


def print_row(cells: Sequence[str], is_right: bool, targets: Mapping[str, Status]) -> None:
    open_points = (f"{name} {status}" for name, status in targets.items() if status != "met")
    verdict = (", ".join(open_points) or "met") if is_right else "WRONG OUTPUT"
    print("|", " | ".join([*cells, verdict]), "|", flush=True)
