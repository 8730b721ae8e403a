"""Samples, and the statistics drawn from them."""

from dataclasses import dataclass, field
from math import comb
from statistics import median
from typing import Literal

from harness.cases import Case

Metric = Literal["wall_ns", "cpu_ns", "peak_kib"]
Status = Literal["met", "missed", "undecided", "incomplete"]

CONFIDENCE = 0.9
LEAST_ROUNDS = 5
"""With fewer, even the whole range of the samples falls short of that confidence."""


@dataclass(frozen=True)
class Sample:
    """One contender's turn in one round. Times are means for a call."""

    wall_ns: float
    cpu_ns: float
    peak_kib: int
    calls: int
    total: int

    def is_right(self, answer: int) -> bool:
        return self.calls > 0 and self.total == self.calls * answer % 2**64


@dataclass(frozen=True)
class Probe:
    """The state of the machine in one round."""

    trip_ns: float
    control: float
    """What two pinned threads on independent work gained over one: 2 at best."""


@dataclass(frozen=True)
class Round:
    probe: Probe
    samples: dict[str, Sample]


@dataclass(frozen=True)
class Estimate:
    """A median, and an interval that holds the true one with `CONFIDENCE`.

    The interval is the sign test's, which assumes nothing about the shape of the noise.
    """

    value: float
    low: float
    high: float
    rounds: int

    @staticmethod
    def of(values: list[float]) -> "Estimate":
        ordered, n = sorted(values), len(values)

        def confidence(left_out: int) -> float:
            return 1 - 2 * sum(comb(n, k) for k in range(left_out + 1)) / (1 << n)

        left_out = max((k for k in range(n // 2) if confidence(k) >= CONFIDENCE), default=0)
        return Estimate(median(ordered), ordered[left_out], ordered[-1 - left_out], n)

    def at_least(self, bound: float) -> Status:
        return self._status(self.low >= bound, self.high < bound)

    def at_most(self, bound: float) -> Status:
        return self._status(self.high <= bound, self.low > bound)

    def _status(self, holds: bool, fails: bool) -> Status:
        if self.rounds < LEAST_ROUNDS:
            return "undecided"
        return "met" if holds else "missed" if fails else "undecided"


@dataclass
class Result:
    case: Case
    rounds: list[Round] = field(default_factory=list)
    absent: dict[str, str] = field(default_factory=dict)
    """Why a contender has no figures."""
    faults: list[str] = field(default_factory=list)
    """Those of the absent who crashed, hung or gave a wrong result."""
    postponements: int = 0

    def has(self, name: str) -> bool:
        return name not in self.absent and any(name in one.samples for one in self.rounds)

    def fail(self, name: str, reason: str) -> None:
        self.absent[name] = reason
        self.faults.append(name)

    def values(self, name: str, metric: Metric = "wall_ns") -> list[float]:
        return [getattr(one.samples[name], metric) for one in self.rounds]

    def median(self, name: str, metric: Metric = "wall_ns") -> float:
        return median(self.values(name, metric))

    def ratio(self, name: str, base: str) -> Estimate:
        return paired_ratio(self.values(name), self.values(base))

    def probe(self) -> Probe:
        probes = [one.probe for one in self.rounds]
        return Probe(
            median(probe.trip_ns for probe in probes),
            median(probe.control for probe in probes),
        )


def paired_ratio(tops: list[float], bottoms: list[float]) -> Estimate:
    """Divides within each round first, so that drift between rounds cancels."""
    return Estimate.of([top / bottom for top, bottom in zip(tops, bottoms, strict=True)])
