"""The scenarios that are reported, and what filch must reach in each."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2

from runs import Results

TARGET_CORES = 128
# A loop's cost at TARGET_CORES is compared with its cost at this many.
FEW_CORES = 8
# Half as much again as log P grows between the two. Growth as the square root of P would be 4.
MOST_GROWTH = 1.5 * log2(TARGET_CORES) / log2(FEW_CORES)

# One scenario's results, by the number of cores.
Curve = dict[int, Results]


@dataclass(frozen=True)
class Target:
    unit: str
    wording: str
    is_met: Callable[[Curve], bool]
    # Where a chart draws it, if it is one figure.
    limit: float | None = None


def _figure(curve: Curve) -> float:
    return curve[TARGET_CORES]["figure"]


def _all_took_part(curve: Curve) -> bool:
    return round(curve[TARGET_CORES]["threads_used"]) >= TARGET_CORES


def growth(curve: Curve) -> float:
    return _figure(curve) / curve[FEW_CORES]["figure"]


RAMP = Target("wake latencies", "at most 10", lambda c: _figure(c) <= 10 and _all_took_part(c), 10)
THROUGHPUT = Target("% of ideal", "at least 80", lambda c: _figure(c) >= 80, 80)
LOSS = Target("% lost", "under 2", lambda c: _figure(c) < 2, 2)
LOGARITHMIC = Target(
    "µs a loop",
    f"at most {MOST_GROWTH:g}× that on {FEW_CORES} cores",
    lambda c: growth(c) <= MOST_GROWTH and _all_took_part(c),
)

TARGETS = {
    "ramp-join": RAMP,
    "ramp-group": RAMP,
    "ramp-graph": RAMP,
    "tree-search": THROUGHPUT,
    "nested-loops": THROUGHPUT,
    "wide-graph": THROUGHPUT,
    "mixed-priority": THROUGHPUT,
    "empty-loop": LOGARITHMIC,
    "long-leaf": LOSS,
    "few-busy": LOSS,
}
