"""What is measured: who competes, on which workloads, at which sizes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

Names = tuple[str, ...]

OPENMP = ("gnu-openmp", "llvm-openmp")
FORK_UNION = ("fork-union", "fork-union-pause")
GENERAL = (*OPENMP, "tbb", "taskflow", "rayon")
FORK_PEERS = (*GENERAL, "chili", "forte")
LOOP_PEERS = (*GENERAL, *FORK_UNION)
COMPOSERS = ("tbb", "taskflow")
GRAPH_PEERS = (*COMPOSERS, "tbb-lightweight")
ASYNC_PEERS = ("tokio", "smol")
PEERS = (*FORK_PEERS, "tbb-lightweight", *FORK_UNION, *ASYNC_PEERS)

STEALING = ("requesting", "steal-half")
POOLED = ("one-queue", "one-queue-batched", "dealt-in-turn", "dealt-at-random", *STEALING)
BASELINES = ("thread-per-row", "fresh-bands", *POOLED)

SERIALS = ("serial", "rust-serial", "plain-call")
CRATE = "filch-crate"
"""filch from Rust. Some targets are its own."""
EVERYONE = ("filch", CRATE, *SERIALS, *PEERS, *BASELINES)
EARLIER = "earlier-filch"
"""filch as of another commit, which joins every case when it is asked for."""
GROUPS = {"peers": PEERS, "baselines": BASELINES, "openmp": OPENMP}

# Steps of the loop kernel in a microsecond, roughly. Names of cases are therefore nominal; charts
# and targets go by the serial time that was measured.
STEPS_PER_US = 620
SWEEP_NS = (*(lead * 10**power for power in range(2, 8) for lead in (1, 3)), 10**8)
BESIDE_NEIGHBOURS = (
    *(f"sweep/{label}" for label in ("3us", "30us", "100us", "1ms", "100ms")),
    *("stencil", "image", "nbody-fixed", "nbody-dynamic"),
)


@dataclass(frozen=True)
class Case:
    """One workload at one size and thread count."""

    name: str
    workload: str
    size: int
    smoke_size: int
    rivals: Names
    """Everyone who competes but filch and serial."""
    threads: int = 2
    operations: int = 1
    """Forks or tasks in a call; times are reported for each."""
    unit: str = "call"
    answer: int | None = None
    """What a call adds to the total, where that is known without running serial."""
    has_serial: bool = True
    gap_s: float = 0.0
    is_gap_busy: bool = False
    """If true the gap before each call is serial code, and not a sleep."""
    sample_s: float = 0.02
    busy_processes: int = 0
    bursty_processes: int = 0
    all_cpus: bool = False
    """If false, everyone is confined to the same two cores."""
    resident: bool = True
    """If false, each sample has a new process, so that only one holds its memory at a time."""
    max_rounds: int | None = None
    slow: Names = ()
    """Those who would take minutes, and run only when asked."""

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def contenders(self) -> Names:
        return ("filch", *(("serial",) if self.has_serial else ()), *self.rivals)

    def for_smoke_test(self) -> "Case":
        """The same code paths with next to no work."""
        return replace(
            self,
            size=self.smoke_size,
            answer=None if self.has_serial else self.answer,
            threads=self.threads if self.threads <= 8 else 3,
            gap_s=min(self.gap_s, 0.001),
            sample_s=0.001,
            busy_processes=0,
            bursty_processes=0,
        )


def steps(nanoseconds: int) -> int:
    return nanoseconds * STEPS_PER_US // 1000


def fibonacci(n: int) -> int:
    current, following = 0, 1
    for _ in range(n):
        current, following = following, current + following
    return current


def duration_label(nanoseconds: int) -> str:
    scale, unit = next(s for s in ((10**6, "ms"), (10**3, "us"), (1, "ns")) if nanoseconds >= s[0])
    return f"{nanoseconds // scale}{unit}"


def _forks() -> Iterator[Case]:
    rivals = (CRATE, "rust-serial", *FORK_PEERS, *STEALING)
    n = 29
    fib = Case("fib", "fib", n, 15, ("plain-call", *rivals), unit="fork")
    fib = replace(fib, operations=fibonacci(n + 1) - 1, answer=fibonacci(n))
    yield fib
    yield replace(fib, name="fib-1-thread", threads=1)
    yield Case("queens", "queens", 12, 7, rivals, answer=14_200)

    def skynet(name: str, leaves: int) -> Case:
        case = Case(name, "skynet", leaves, 1000, rivals, operations=leaves - 1, unit="fork")
        return replace(case, answer=leaves * (leaves - 1) // 2)

    yield skynet("skynet", 10**6)
    slow = (*OPENMP, "taskflow", *STEALING)
    yield replace(skynet("skynet-100m", 10**8), resident=False, max_rounds=1, slow=slow)
    yield Case("tree", "tree", 2000, 50, rivals)
    yield Case("matmul", "matmul", 512, 128, rivals)


def _loops() -> Iterator[Case]:
    teams = (*OPENMP, *FORK_UNION)
    pools = (CRATE, *LOOP_PEERS, "fresh-bands", "one-queue", "steal-half")
    yield Case("each-thread", "each-thread", 1, 1, teams, answer=1, has_serial=False)
    for work in (300, 10_000):
        yield Case(f"fixed/{duration_label(work)}", "fixed", steps(work), 300, LOOP_PEERS)
    yield Case("sum-small", "sum", 1536, 1536, (*pools, *ASYNC_PEERS))
    yield Case("sum-1gib", "sum", 2**28, 100_003, LOOP_PEERS, resident=False, max_rounds=5)
    yield Case("nbody-fixed", "nbody-fixed", 128, 17, pools, operations=10, unit="step")
    yield Case("nbody-dynamic", "nbody-dynamic", 128, 17, pools, operations=10, unit="step")
    yield Case("image", "image", 3024, 63, (*LOOP_PEERS, *BASELINES))
    yield Case("stencil", "stencil", 256, 24, LOOP_PEERS, operations=20, unit="step")
    yield Case("histogram", "histogram", 10**7, 10**4, (*OPENMP, "tbb"))
    yield Case("mandelbrot", "mandelbrot", 540, 27, (*LOOP_PEERS, *BASELINES))
    yield Case("nested", "nested", 7, 3, GENERAL)
    for place in ("first", "middle", "last"):
        yield Case(f"skew/{place}", f"skew-{place}", steps(2_000_000), 2000, LOOP_PEERS)
    for work in SWEEP_NS:
        size = steps(work)
        yield Case(f"sweep/{duration_label(work)}", "loop", size, min(size, 10**5), LOOP_PEERS)


def _tasks() -> Iterator[Case]:
    def tasks(name: str, workload: str, count: int, rivals: Names) -> Case:
        return Case(name, workload, count, 100, rivals, operations=count, unit="task")

    yield tasks("spawn", "spawn", 1000, (*OPENMP, "tbb", "taskflow", *POOLED))
    yield tasks("submit", "submit", 1000, ("taskflow", *POOLED))
    yield tasks("submit-singly", "submit-singly", 1000, ("taskflow", "one-queue", "steal-half"))
    for threads in (1, 2, 4, 8):
        case = tasks(f"futures/{threads}", "futures", 4000, ("taskflow", *POOLED))
        yield replace(case, threads=threads, all_cpus=True)


def _algorithms() -> Iterator[Case]:
    def keys(name: str, workload: str, rivals: Names) -> Case:
        return Case(name, workload, 10**7, 150_000, rivals, operations=10**7, unit="key")

    for order in ("random", "sorted", "reversed", "few"):
        yield keys(f"sort/{order}", f"sort-{order}", COMPOSERS)
    yield keys("stable-sort", "stable-sort", ("tbb",))
    for workload in ("scan", "transform-reduce"):
        for label, size in (("100k", 10**5), ("10m", 10**7)):
            yield Case(f"{workload}/{label}", workload, size, size // 100 + 3, COMPOSERS)


def _flows() -> Iterator[Case]:
    def flow(name: str, unit: str, rivals: Names) -> Case:
        return Case(name, name.replace("/", "-"), 10**4, 100, rivals, operations=10**4, unit=unit)

    for family in ("graph", "rerun"):
        for shape in ("chain", "wavefront", "tree", "random"):
            yield flow(f"{family}/{shape}", "node", GRAPH_PEERS)
    yield flow("pipeline", "item", COMPOSERS)
    yield flow("pipeline-1us", "item", COMPOSERS)
    yield flow("then", "link", ("taskflow",))
    yield flow("await", "task", ())
    start = Case("high-start", "high-start", 2000, 40, ("tbb",), unit="start", answer=1)
    yield replace(start, has_serial=False, sample_s=0.1)


def _neighbours() -> Iterator[Case]:
    def loop(name: str, nanoseconds: int) -> Case:
        return Case(name, "loop", steps(nanoseconds), 1000, LOOP_PEERS, sample_s=0.08)

    yield replace(loop("busy", 25_000), busy_processes=2, sample_s=0.2)
    yield replace(loop("crowded", 25_000), threads=8)
    yield replace(loop("periodic", 10_000), gap_s=0.002)
    # Longer than any peer spins: LLVM's OpenMP does so for 200 ms.
    yield replace(loop("after-idle", 1_000_000), gap_s=0.25)
    for gap in (10_000, 100_000, 300_000, 1_000_000, 5_000_000):
        case = loop(f"after-serial/{duration_label(gap)}", 70_000)
        yield replace(case, gap_s=gap / 1e9, is_gap_busy=True)

    quiet = {case.name: case for case in _loops()}
    for family, busy, bursty in (("beside-bursty", 0, 1), ("beside-busy", 2, 0)):
        for name in BESIDE_NEIGHBOURS:
            yield replace(
                quiet[name],
                name=f"{family}/{name.rpartition('/')[2]}",
                rivals=LOOP_PEERS,
                sample_s=0.2,
                busy_processes=busy,
                bursty_processes=bursty,
            )


def _scaling(cpus: int) -> Iterator[Case]:
    """The work grows with the machine, so that it still has something to share at full width."""
    counts = sorted({2**power for power in range(9)} | {cpus, max(1, cpus * 3 // 4), 2 * cpus})
    for threads in counts:
        # Threads that never yield take a time slice each for every loop. Forte has 32 seats.
        unfit = {"fork-union-pause"} if threads > cpus else set()
        unfit |= {"forte"} if threads > 32 else set()
        for workload, size, peers in (
            ("tree", 500 * cpus, FORK_PEERS),
            ("loop", steps(100_000) * cpus, LOOP_PEERS),
        ):
            rivals = tuple(peer for peer in peers if peer not in unfit)
            name = f"threads-{workload}/{threads}"
            yield Case(name, workload, size, 200, rivals, threads, all_cpus=True)


def all_cases(cpus: int) -> list[Case]:
    scaling = sorted(_scaling(cpus), key=lambda case: case.family)
    return [*_forks(), *_loops(), *_tasks(), *_algorithms(), *_flows(), *_neighbours(), *scaling]


def select_cases(cases: list[Case], wanted: Iterable[str]) -> list[Case]:
    """The cases with these names, where `sweep` stands for every `sweep/...`."""
    names = set(wanted)
    if unknown := names - {name for case in cases for name in (case.name, case.family)}:
        raise ValueError(f"no such workload: {', '.join(sorted(unknown))} (try --list)")
    return [case for case in cases if not names or names & {case.name, case.family}]


def select_contenders(wanted: Iterable[str]) -> Names:
    """These contenders and groups, or everyone. Serial always runs: it checks the others."""
    names = {name for word in wanted for name in GROUPS.get(word, (word,))}
    if unknown := names - set(EVERYONE):
        raise ValueError(f"no such contender: {', '.join(sorted(unknown))} (try --list)")
    return tuple(n for n in EVERYONE if not names or n in names | {"filch", "serial"})
