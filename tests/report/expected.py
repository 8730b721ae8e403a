"""What a report should say about each program of planted.cpp, on two cores."""

from dataclasses import dataclass
from typing import Any

Report = dict[str, Any]
TOLERANCE = 0.10


@dataclass(frozen=True)
class Expected:
    fault: str | None = None
    culprit: str = ""
    """A part of the finding's name or site."""
    work_ms: float | None = None
    span_ms: float | None = None

    def errors(self, report: Report) -> dict[str, float]:
        """The relative error of each quantity that is known."""
        known = {"work": self.work_ms, "span": self.span_ms}
        return {name: report[f"{name}_ns"] / (ms * 1e6) - 1 for name, ms in known.items() if ms}

    def is_diagnosed(self, report: Report) -> bool:
        findings = report["findings"]
        if [found["kind"] for found in findings] != ([self.fault] if self.fault else []):
            return False
        return all(self.culprit in found["name"] + found["site"] for found in findings)


PLANTED = {
    "even-loop": Expected(None, "", 96, 8),
    "even-joins": Expected(None, "", 96, 12),
    "even-tasks": Expected(None, "", 96, 12),
    "std-future": Expected(None, "", 96, 8),
    "cool-lock": Expected(None, "", 96, 2),
    "serial": Expected("serial", "parse", 156, 68),
    "uneven-slices": Expected("imbalance", "rows", 108, 4),
    "long-task": Expected("imbalance", "planted.cpp:", 98, 70),
    "tiny-joins": Expected("small_tasks", "fib"),
    "tiny-tasks": Expected("small_tasks", "planted.cpp:"),
    "hot-lock": Expected("lock", "cache", 96, 2),
    "crowd": Expected("oversubscription", "pool"),
}
