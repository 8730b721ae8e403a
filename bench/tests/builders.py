"""Made-up measurements."""

from harness.cases import Case
from harness.results import Probe, Result, Round, Sample

QUIET = Probe(trip_ns=100, control=2)


def sample(cost: float = 1, calls: int = 1, total: int = 0) -> Sample:
    return Sample(wall_ns=cost, cpu_ns=cost * cost, peak_kib=1024, calls=calls, total=total)


def result_of(name: str, operations: int = 1, **times: list[float]) -> Result:
    """A result in which each keyword gives one contender's time in each round."""
    rivals = tuple(rival for rival in times if rival not in ("filch", "serial"))
    rounds = [
        Round(QUIET, dict(zip(times, map(sample, turn), strict=True)))
        for turn in zip(*times.values(), strict=True)
    ]
    return Result(Case(name, name, 1, 1, rivals, operations=operations), rounds)
