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
from harness.results import Estimate, Metric, Probe, Result, Status, paired_ratio

# Lengths of time, which a target can name as if they were contenders.
TRIP = "cache-line trip"
NANOSECOND = "nanosecond"
FLOORS: dict[str, Callable[[Probe], float]] = {
    TRIP: lambda probe: probe.trip_ns,
    NANOSECOND: lambda _: 1,
}

FOREVER_NS = 1e18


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
    most_cpu: float | None = None
    """Leaves out the rivals that use more than this many times the subject's CPU."""


FORKS = ("fib", "queens", "skynet")
TEAMS = ("each-thread", "fixed")
EVEN_LOOPS = ("nbody-fixed", "nbody-dynamic", "image", "stencil", "sum-1gib")
NEIGHBOURS = ("beside-bursty", "beside-busy")
FUTURES = ("submit", "submit-singly")
SERIAL = ("serial",)

TARGETS = (
    Target(FORKS, FORK_PEERS, "speed", 1),
    Target(("fib", "skynet"), ("rayon",), "speed", 2.5),
    Target(("fib", "skynet"), ("tbb",), "speed", 8),
    Target(("fib-1-thread",), ("plain-call",), "cost", 2, "aim"),
    Target(TEAMS, (*OPENMP, *FORK_UNION), "cost", 1),
    Target(("each-thread",), (TRIP,), "cost", 1.2, "aim"),
    Target(("sweep",), SERIAL, "cost", 1.4, serial_ns=(0, 200)),
    Target(("sweep",), SERIAL, "cost", 1.1, "aim", serial_ns=(0, 200)),
    Target(("sweep",), SERIAL, "cost", 1.5, serial_ns=(200, 1000)),
    Target(("sweep",), (*SERIAL, *LOOP_PEERS), "cost", 1.15, serial_ns=(1000, 2000)),
    Target(("sweep",), (*SERIAL, *LOOP_PEERS), "cost", 1.03, serial_ns=(2000, FOREVER_NS)),
    Target(("sweep",), (*SERIAL, *LOOP_PEERS), "cost", 1, "aim", serial_ns=(200, FOREVER_NS)),
    Target(("sum-small",), OPENMP, "speed", 2),
    Target(("sum-small",), SERIAL, "cost", 1, "aim"),
    Target(EVEN_LOOPS, LOOP_PEERS, "cost", 1.03),
    Target(("mandelbrot", *NEIGHBOURS), LOOP_PEERS, "cost", 1.05),
    Target((*EVEN_LOOPS, "mandelbrot", *NEIGHBOURS), LOOP_PEERS, "cost", 1, "aim"),
    Target(("after-serial",), LOOP_PEERS, "cost", 1.05, most_cpu=2),
    Target(("after-serial",), LOOP_PEERS, "cost", 1.05, "aim"),
    Target(("histogram",), ("tbb",), "cost", 1),
    Target(("tree",), FORK_PEERS, "cost", 1.05),
    Target(("tree",), FORK_PEERS, "cost", 1, "aim"),
    Target(("skew",), SERIAL, "speed", 1.4),
    Target(("skew",), LOOP_PEERS, "cost", 1),
    Target(("skew",), SERIAL, "speed", 1.9, "aim"),
    Target(("spawn",), ("tbb",), "speed", 3),
    Target(FUTURES, ("taskflow",), "speed", 5),
    Target(("spawn", *FUTURES), (NANOSECOND,), "cost", 15, "aim"),
    Target(("busy", "crowded"), SERIAL, "cost", 1.25),
    Target(("busy", "crowded"), SERIAL, "cost", 1, "aim"),
    Target(("periodic",), SERIAL, "cost", 2, metric="cpu_ns"),
    Target(("periodic",), SERIAL, "cost", 1, "aim", metric="cpu_ns"),
    Target(("after-idle",), ("tbb",), "cost", 1),
    Target(("skynet-100m",), ("tbb",), "cost", 1, metric="peak_kib"),
    Target(("graph",), GRAPH_PEERS, "speed", 2),
    Target(("graph",), GRAPH_PEERS, "speed", 3, "aim"),
    Target(("pipeline",), COMPOSERS, "speed", 1.5),
    Target(("sort",), ("tbb",), "speed", 1.2),
    Target(("scan", "transform-reduce"), ("tbb",), "cost", 1),
    Target(("fib",), ("rayon",), "speed", 1.5, subject=CRATE),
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


def _is_in_the_running(target: Target, result: Result, rival: str) -> bool:
    if target.most_cpu is None:
        return True
    theirs, ours = (result.values(name, "cpu_ns") for name in (rival, target.subject))
    return paired_ratio(theirs, ours).value <= target.most_cpu


def judge(target: Target, result: Result) -> Verdict:
    """A target is met if it surely holds against every rival, and missed if surely not for one."""
    name = result.case.name
    unmeasured = tuple(r for r in target.rivals if r not in FLOORS and not result.has(r))
    if not result.has(target.subject):
        return Verdict(name, target, "missed", None, None, (target.subject,))
    measured = (rival for rival in target.rivals if rival not in unmeasured)
    rivals = [rival for rival in measured if _is_in_the_running(target, result, rival)]
    if not rivals:
        return Verdict(name, target, "incomplete", None, None, unmeasured)

    ratios = {rival: _measure(target, result, rival) for rival in rivals}
    sign, check = (1, Estimate.at_least) if target.sense == "speed" else (-1, Estimate.at_most)
    statuses = {rival: check(ratios[rival], target.bound) for rival in rivals}
    worst = min(statuses.values(), key=("missed", "undecided", "met").index)
    # Compare medians. The best rival of each round would be flattered by noise.
    hardest = min(
        (rival for rival in rivals if statuses[rival] == worst),
        key=lambda rival: sign * ratios[rival].value,
    )
    status = "incomplete" if unmeasured and worst == "met" else worst
    return Verdict(name, target, status, hardest, ratios[hardest], unmeasured)


def verdicts(results: list[Result]) -> Iterator[Verdict]:
    for result in results:
        serial_ns = result.median("serial") if result.has("serial") else 0
        for target in TARGETS:
            low, high = target.serial_ns
            is_chosen = result.has(target.subject) or target.subject in ("filch", *result.faults)
            if is_chosen and result.case.family in target.families and low <= serial_ns < high:
                yield judge(target, result)
