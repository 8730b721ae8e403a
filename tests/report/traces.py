"""Builds traces by hand, as docs/reference/trace-format.md describes them."""

from collections.abc import Iterable, Sequence
from typing import Any

US = 1_000
MS = 1_000_000


class Trace:
    """Strands are laid end to end on their thread, and after all that they follow."""

    def __init__(self, workers: int = 1, cpus: int = 2) -> None:
        marker = {"ph": "M", "name": "filch_trace", "pid": 1, "tid": 0, "args": {"version": 1}}
        self.events: list[dict[str, Any]] = [marker]
        self.header: dict[str, Any] = {"version": 1, "workers": workers, "cpus": cpus, "dropped": 0}
        self.tables: dict[str, list[Any]] = {
            name: [] for name in ("sites", "locks", "loops", "chunks", "strands")
        }
        self.clocks = [0]

    def _add(self, table: str, row: Any) -> int:
        self.tables[table].append(row)
        return len(self.tables[table]) - 1

    def site(self, kind: str, name: str = "", file: str = "", line: int = 0) -> int:
        return self._add("sites", {"kind": kind, "name": name, "file": file, "line": line})

    def lock(self, name: str, hold: int, wait: int = 0, mutexes: int = 1) -> int:
        counts = {"mutexes": mutexes, "acquisitions": 100, "contended": 50 if wait else 0}
        times = {"wait_ns": wait, "hold_ns": hold, "busiest_hold_ns": hold // mutexes}
        return self._add("locks", {"site": self.site("lock", name), **counts, **times})

    def strand(self, work: int, after: Iterable[int] = (), **columns: int) -> int:
        """`columns` are named as in the format, less `_ns`, but for `preempted`."""
        earlier = list(after)
        thread = columns.get("thread", 0)
        self.clocks += [0] * (thread + 1 - len(self.clocks))
        ends = (sum(self.tables["strands"][each][1:3]) for each in earlier)
        start = max([self.clocks[thread], *ends, columns.get("start", 0)])
        length = work + columns.get("lock_wait", 0) + columns.get("preempted", 0)
        self.clocks[thread] = start + length
        rest = {"site": -1, "zone": -1, "chunk": -1, "forks": 0, "fork_site": -1}
        rest |= {"lock_wait": 0, "asleep": 0, "lock": -1, "lock_hold": 0}
        row = [thread, start, length, work, columns.get("span", work), earlier]
        return self._add("strands", row + [columns.get(name, none) for name, none in rest.items()])

    def tasks(self, costs: Sequence[int], before: int, threads: int = 1, **columns: int) -> int:
        """Tasks that all follow `before`. Returns the strand that follows them all."""
        columns.setdefault("site", self.site("task", "job"))
        ran = [
            self.strand(cost, [before], thread=i % threads, **columns)
            for i, cost in enumerate(costs)
        ]
        return self.strand(0, ran)

    def loop(
        self,
        costs: Sequence[int],
        before: int,
        schedule: str = "adaptive",
        items: int = 1,
        max_threads: int = 0,
        site: int | None = None,
    ) -> int:
        """A loop with a chunk of `items` items for each cost. Returns the strand after it."""
        site = self.site("loop", "rows", "src/image.cpp", 41) if site is None else site
        loop = len(self.tables["loops"])
        ran = []
        for i, cost in enumerate(costs):
            chunk = self._add("chunks", [loop, i * items, items])
            ran.append(self.strand(cost, [before], span=cost // items, site=site, chunk=chunk))
        after = self.strand(0, ran)
        size = {"items": len(costs) * items, "grain": 1, "max_threads": max_threads}
        edges = {"before": before, "next": after}
        self._add("loops", {"site": site, "schedule": schedule, **size, **edges})
        return after

    def document(self) -> dict[str, Any]:
        end = max(self.clocks)
        zeros = dict.fromkeys(("spin_ns", "cpu_ns", "voluntary_switches", "forced_switches"), 0)
        threads = [{"name": f"thread-{i}", **zeros} for i in range(len(self.clocks))]
        times = {"duration_ns": end, "complete_ns": end}
        filch = {**times, **self.header, "threads": threads, **self.tables}
        return {"traceEvents": self.events, "filch": filch}
