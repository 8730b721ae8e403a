"""The ratios that filch sets out to reach, and whether a run reached them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from harness.cases import (
    COMPOSERS,
    CRATE,
    FORK_PEERS,
    FORK_UNION,
    GRAPH_PEERS,
    LOOP_PEERS,
    OPENMP,
    Names,
)
from harness.results import Estimate, Metric, Probe, Result, paired_ratio

# Floors of the hardware, which a target can name as if they were contenders.
TRIP = "cache-line trip"
LOCKED = "locked instruction"
FLOORS: dict[str, Callable[[Probe], float]] = {
    TRIP: lambda probe: probe.trip_ns,
    LOCKED: lambda probe: probe.locked_ns,
}

FOREVER_NS = 1e18

Status = Literal["met", "missed", "incomplete"]


@dataclass(frozen=True)
class Target:
    """A bound that must hold against each rival, in each case of the families named."""

    families: Names
    rivals: Names
    sense: Literal["speed", "cost"]
    """Speed is the rival's figure over filch's, at least `bound`. Cost is the inverse, at most."""
    bound: float
    level: Literal["must", "aim"] = "must"
    metric: Metric = "wall_ns"
    serial_ns: tuple[float, float] = (0, FOREVER_NS)
    """Applies only where the serial time falls in this range."""
    subject: str = "filch"


FORKS = ("fib", "queens", "skynet")
TEAMS = ("each-thread", "fixed")
APPLICATIONS = ("nbody-fixed", "nbody-dynamic", "image", "mandelbrot")
FUTURES = ("submit", "submit-singly")
SERIAL = ("serial",)

TARGETS = (
    Target(FORKS, FORK_PEERS, "speed", 1),
    Target(FORKS, ("rayon",), "speed", 2.5),
    Target(FORKS, ("tbb",), "speed", 8),
    Target(("fib-1-thread",), ("plain-call",), "cost", 2, "aim"),
    Target(TEAMS, (*OPENMP, *FORK_UNION), "cost", 1),
    Target(("each-thread",), (TRIP,), "cost", 1.2, "aim"),
    Target(("sweep",), SERIAL, "cost", 1.5, serial_ns=(0, 1000)),
    Target(("sweep",), (*SERIAL, *LOOP_PEERS), "cost", 1.15, serial_ns=(1000, FOREVER_NS)),
    Target(("sweep",), (*SERIAL, *LOOP_PEERS), "cost", 1, "aim"),
    Target(("sum-small",), OPENMP, "speed", 2),
    Target(("sum-small",), ("taskflow",), "speed", 10),
    Target(("sum-small",), SERIAL, "cost", 1, "aim"),
    Target(APPLICATIONS, LOOP_PEERS, "cost", 1.05),
    Target(APPLICATIONS, LOOP_PEERS, "cost", 1, "aim"),
    Target(("tree",), FORK_PEERS, "cost", 1.05),
    Target(("tree",), FORK_PEERS, "cost", 1, "aim"),
    Target(("skew",), SERIAL, "speed", 1.4),
    Target(("skew",), LOOP_PEERS, "cost", 1),
    Target(("skew",), SERIAL, "speed", 1.9, "aim"),
    Target(("spawn",), ("tbb",), "speed", 4),
    Target(FUTURES, ("taskflow",), "speed", 5),
    Target(("spawn", *FUTURES), (LOCKED,), "cost", 5, "aim"),
    Target(("busy", "crowded"), SERIAL, "cost", 1.25),
    Target(("busy", "crowded"), SERIAL, "cost", 1, "aim"),
    Target(("periodic",), SERIAL, "cost", 2, metric="cpu_ns"),
    Target(("periodic",), SERIAL, "cost", 1, "aim", metric="cpu_ns"),
    Target(("after-idle",), ("tbb",), "cost", 1),
    Target(("skynet-100m",), ("tbb",), "cost", 1, metric="peak_kib"),
    Target(("graph",), GRAPH_PEERS, "speed", 2),
    Target(("pipeline",), COMPOSERS, "speed", 1.5),
    Target(("sort",), ("tbb",), "speed", 1.2),
    Target(("scan", "transform-reduce"), ("tbb",), "cost", 1),
    Target(("fib",), ("rayon",), "speed", 1.5, subject=CRATE),
    Target(("sum-small",), ("rayon",), "speed", 3, subject=CRATE),
    Target(("sum-small", "nbody-fixed", "nbody-dynamic"), FORK_UNION, "cost", 1, subject=CRATE),
)


@dataclass(frozen=True)
class Verdict:
    case: str
    target: Target
    status: Status
    hardest_rival: str | None
    measured: Estimate | None
    unmeasured: Names


def _measure(target: Target, result: Result, rival: str) -> Estimate:
    ours = result.values(target.subject, target.metric)
    if rival in FLOORS:
        theirs = [FLOORS[rival](one.probe) * result.case.operations for one in result.rounds]
    else:
        theirs = result.values(rival, target.metric)
    return paired_ratio(theirs, ours) if target.sense == "speed" else paired_ratio(ours, theirs)


def judge(target: Target, result: Result) -> Verdict:
    """A target is met only if every rival it names was measured. One rival can make it missed."""
    name = result.case.name
    unmeasured = tuple(r for r in target.rivals if r not in FLOORS and not result.has(r))
    if not result.has(target.subject):
        return Verdict(name, target, "missed", None, None, (target.subject,))
    ratios = {r: _measure(target, result, r) for r in target.rivals if r not in unmeasured}
    if not ratios:
        return Verdict(name, target, "incomplete", None, None, unmeasured)
    # Compare medians. The best rival of each round would be flattered by noise.
    sign = 1 if target.sense == "speed" else -1
    hardest = min(ratios, key=lambda rival: sign * ratios[rival].value)
    holds = sign * ratios[hardest].value >= sign * target.bound
    status: Status = "missed" if not holds else "incomplete" if unmeasured else "met"
    return Verdict(name, target, status, hardest, ratios[hardest], unmeasured)


def verdicts(results: list[Result]) -> Iterator[Verdict]:
    for result in results:
        serial_ns = result.median("serial") if result.has("serial") else 0
        for target in TARGETS:
            low, high = target.serial_ns
            is_chosen = result.has(target.subject) or target.subject in ("filch", *result.faults)
            if is_chosen and result.case.family in target.families and low <= serial_ns < high:
                yield judge(target, result)
