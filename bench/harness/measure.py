"""Runs one case: short rounds in which the contenders take turns, each result checked."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from math import nan
from pathlib import Path

from harness.cases import Case, Names
from harness.processes import ContenderError, Process, probe, two_cores
from harness.results import Probe, Result, Round, Sample

FIRST_WARM_S = 0.1
"""Long enough for the kernel to spread new threads over the cores."""
REWARM_S = 0.005
MIN_CONTROL = 1.6
"""A round is put off, a few times at most, while two independent threads gain less than this."""


@dataclass(frozen=True)
class Settings:
    bin_dir: Path
    chosen: Names
    available: Names
    rounds: int = 5
    patience_s: float = 60
    include_slow: bool = False
    stretch: float = 1
    """Multiplies the length of every sample and warm-up."""
    timed: bool = True
    """If false only results matter, so there is no warming and no probe."""


def command(case: Case, name: str, bin_dir: Path) -> list[str]:
    words = [bin_dir / name, case.workload, case.size, "--threads", case.threads]
    words += ["--gap", case.gap_s] if case.gap_s else []
    words += ["--busy-gap"] if case.is_gap_busy else []
    return [str(word) for word in words]


def take_rounds(
    result: Result,
    names: list[str],
    rounds: int,
    answer: int,
    take_probe: Callable[[], Probe],
    take_sample: Callable[[str], Sample],
) -> None:
    """Fills `result`. A contender that fails once is out, and its earlier samples do not count."""
    order = list(names)
    while len(result.rounds) < rounds:
        state = take_probe()
        if state.control < MIN_CONTROL and result.postponements < 4 * rounds:
            result.postponements += 1
            continue
        samples = {}
        for name in (name for name in order if name not in result.absent):
            try:
                sample = take_sample(name)
            except ContenderError as error:
                result.fail(name, str(error))
                continue
            if sample.is_right(answer):
                samples[name] = sample
            else:
                result.fail(name, "WRONG RESULT")
        result.rounds.append(Round(state, samples))
        order.reverse()


class Field:
    """The contenders' processes for one case."""

    def __init__(self, case: Case, settings: Settings, stack: ExitStack) -> None:
        self._case = case
        self._settings = settings
        self._stack = stack
        self._cpus = os.sched_getaffinity(0) if case.all_cpus else two_cores()
        self._resident: dict[str, Process] = {}
        self._call_s: dict[str, float] = {}
        self._neighbours = [
            stack.enter_context(Process([str(settings.bin_dir / "probe"), kind], self._cpus))
            for kind in ["busy"] * case.busy_processes + ["bursty"] * case.bursty_processes
        ]

    def probe(self) -> Probe:
        if not self._settings.timed:
            return Probe(trip_ns=nan, control=nan)
        for process in self._neighbours:
            process.pause()
        state = probe(self._settings.bin_dir / "probe", two_cores())
        for process in self._neighbours:
            process.resume()
        return state

    def start(self, name: str) -> Process:
        return Process([*command(self._case, name, self._settings.bin_dir), "--serve"], self._cpus)

    def sample(self, name: str) -> Sample:
        if not self._case.resident:
            with self.start(name) as process:
                return self._ask(process, 0 if self._case.max_rounds == 1 else REWARM_S)
        if name in self._resident:
            # A call that is long, or follows a long sleep anyway, gains nothing from another.
            warm_s = REWARM_S if self._call_s[name] < 4 * REWARM_S else 0
        else:
            self._resident[name] = self._stack.enter_context(self.start(name))
            warm_s = FIRST_WARM_S
        try:
            sample = self._ask(self._resident[name], warm_s)
        except ContenderError:
            self._resident[name].pause()
            raise
        self._call_s[name] = sample.wall_ns / 1e9 + self._case.gap_s
        return sample

    def _ask(self, process: Process, warm_s: float) -> Sample:
        stretch, patience_s = self._settings.stretch, self._settings.patience_s
        warm_s = warm_s * stretch if self._settings.timed else 0
        return process.sample(warm_s, self._case.sample_s * stretch, patience_s)


def measure(case: Case, settings: Settings) -> Result:
    result = Result(case)
    names = [name for name in case.contenders if name in settings.chosen]
    for name in names:
        if name not in settings.available:
            result.absent[name] = "missing"
        elif name in case.slow and not settings.include_slow:
            result.absent[name] = "skipped as slow: see --slow"
    rounds = min(settings.rounds, case.max_rounds or settings.rounds)
    with ExitStack() as stack:
        field = Field(case, settings, stack)
        answer = case.answer
        if answer is None:
            # The total wraps, so only a sample of exactly one call says what a call adds.
            with field.start("serial") as serial:
                answer = serial.sample(0, 1e-12, settings.patience_s).total
        take_rounds(result, names, rounds, answer, field.probe, field.sample)
    return result
