#!/usr/bin/env python3
"""Times `filch scan` against du, diskus and its own walk on other schedulers, on two cores."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.commands import with_interval
from harness.processes import two_cores
from harness.results import Estimate, paired_ratio
from scan import trees

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parents[1] / "build" / "bench-scan"
FILCH = str(BUILD / "filch" / "filch")
DISKUS = BUILD / "diskus" / "bin" / "diskus"
DROP_CACHES = Path("/proc/sys/vm/drop_caches")

GENERATED: dict[str, tuple[trees.Shape, int]] = {
    "wide": (trees.wide, 100_000),
    "deep": (trees.deep, 30_000),
    "skewed": (trees.skewed, 100_000),
    "bare": (trees.bare, 30_000),
    "small": (trees.skewed, 100),
}
SCHEDULERS = ("on-filch", "on-one-queue", "on-mutex-deques")
SCAN = [FILCH, "scan", "--json"]
WARM_TARGETS = {"du": 2.0, "diskus": 1.25}

Commands = dict[str, list[str]]
Times = dict[str, list[float]]


def build(jobs: int, with_diskus: bool) -> None:
    configure = ["cmake", "-S", str(SOURCE), "-B", str(BUILD), "-GNinja"]
    subprocess.run([*configure, "-DCMAKE_BUILD_TYPE=Release"], check=True, stdout=sys.stderr)
    subprocess.run(["cmake", "--build", BUILD, f"-j{jobs}"], check=True, stdout=sys.stderr)
    if with_diskus and not DISKUS.exists() and shutil.which("cargo"):
        install = [
            "cargo",
            "install",
            "diskus@0.9.0",
            f"-j{jobs}",
            "--root",
            str(DISKUS.parents[1]),
        ]
        subprocess.run(install, check=False)


def contenders(cold: bool) -> Commands:
    commands = {"filch": SCAN, "du": ["du", "-sB1"]}
    if DISKUS.exists():
        # Its default is three threads for each core. The better of the two counts.
        commands |= {"diskus": [str(DISKUS)], "diskus -j2": [str(DISKUS), "-j2"]}
    if cold:
        return commands | {f"--threads {n}": [*SCAN, f"--threads={n}"] for n in (2, 16)}
    for flag in ("--portable", "--count-only"):
        commands[flag] = [*commands["filch"], flag]
    return commands | {name: [str(BUILD / name)] for name in SCHEDULERS}


def timed(command: list[str]) -> tuple[float, str]:
    """The seconds from starting a process to its end, and what it printed."""
    with tempfile.TemporaryFile("w+") as out:
        program = shutil.which(command[0]) or command[0]
        # With its default stack, diskus can overflow in the deep tree.
        environment = os.environ | {"RUST_MIN_STACK": str(64 << 20)}
        actions = [(os.POSIX_SPAWN_DUP2, out.fileno(), 1)]
        start = time.perf_counter()
        child = os.posix_spawn(program, command, environment, file_actions=actions)
        _, status = os.waitpid(child, 0)
        elapsed = time.perf_counter() - start
        if os.WIFSIGNALED(status):
            raise SystemExit(f"{' '.join(command)} died of signal {os.WTERMSIG(status)}")
        out.seek(0)
        return elapsed, out.read()


def measure(commands: Commands, tree: Path, rounds: int, cold: bool) -> tuple[int, Times]:
    """Runs the contenders by turns, and checks that each finds the bytes that du does."""
    expected = int(timed([*commands["du"], str(tree)])[1].split()[0])
    entries = 0
    times: Times = {name: [] for name in commands}
    names = list(commands)
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            if cold:
                drop_caches(commands[name][0])
            elapsed, output = timed([*commands[name], str(tree)])
            times[name].append(elapsed)
            if output.startswith("{"):
                found = json.loads(output)
                entries = sum(found[key] for key in ("directories", "files", "symlinks", "other"))
                size = expected if name == "--count-only" else found["disk_bytes"]
            else:
                size = int(output.split()[0])
            if size != expected:
                raise SystemExit(f"{name} found {size} bytes in {tree}, and du {expected}")
    return entries, times


def drop_caches(program: str) -> None:
    """The tree is to be cold, not the program."""
    os.sync()
    DROP_CACHES.write_text("3")
    timed([program, "--version"])


def ratios(times: Times) -> dict[str, Estimate]:
    """How many times as long as `filch scan` each takes; for a scheduler, as `on-filch`."""
    found = {
        name: paired_ratio(times[name], times["on-filch" if name in SCHEDULERS else "filch"])
        for name in times
        if name not in ("filch", "on-filch")
    }
    if "diskus" in found:
        found["diskus"] = min(found["diskus"], found.pop("diskus -j2"), key=lambda r: r.value)
    return found


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def compare(cases: dict[str, Path], rounds: int, cold: bool) -> list[str]:
    """Prints a table, and returns the targets that were not met."""
    missed = []
    for number, (name, tree) in enumerate(cases.items()):
        brief = name == "small"
        entries, times = measure(contenders(cold), tree, rounds * 20 if brief else rounds, cold)
        found = ratios(times)
        if number == 0:
            title = f"{'Cold' if cold else 'Warm'}: times as long as filch scan on two cores"
            heading(title, "Tree", "Entries", "filch, ms", *found)
        milliseconds = f"{median(times['filch']) * 1e3:.{2 if brief else 0}f}"
        row(name, f"{entries:,}", milliseconds, *(f"{each.value:.2f}" for each in found.values()))
        targets = {"diskus": 1.0} if cold else {"du": 1.0} if brief else WARM_TARGETS
        for peer, least in targets.items():
            if peer not in found:
                missed.append(f"{name}: {peer} is not installed")
            elif (status := found[peer].at_least(least)) != "met":
                state = "cold" if cold else "warm"
                figure = with_interval(found[peer])
                missed.append(f"{name}, {state}: {least}× {peer} is {status}, at {figure}")
    return missed


def show_memory(folder: Path) -> None:
    def peak(*command: str | Path) -> str:
        # Not the `ru_maxrss` of our own child, which starts from the size of this process.
        done = subprocess.run(["time", "-f%M", *command], capture_output=True, check=True)
        return f"{int(done.stderr) / 1024:.1f}"

    heading("Peak resident memory, MiB", "Tree", "Entries", "filch", "--top 10", "du")
    for shape in (trees.skewed, trees.wide):
        for entries in (200_000, 2_000_000):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                tree = trees.grown(Path(scratch), shape, entries)
                scan = [*SCAN, "--threads=2", str(tree)]
                peaks = peak(*scan), peak(*scan, "--top=10"), peak("du", "-s", tree)
                row(shape.__name__, f"{entries:,}", *peaks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("build", "warm", "cold", "memory")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    names = ("system", *GENERATED)
    parser.add_argument("--trees", nargs="+", choices=names, default=names)
    parser.add_argument("--system", type=Path, default=Path("/usr"), help="the real tree")
    parser.add_argument("--scratch", type=Path, default=BUILD / "trees", help="where to make trees")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for the build")
    parser.add_argument("--smoke", action="store_true", help="only check results, on tiny trees")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.system.is_dir():
        parser.error(f"--system: {options.system} is not a directory")

    if "build" in options.only:
        build(options.jobs, with_diskus=not options.smoke)
    if options.smoke:
        for shape, _ in GENERATED.values():
            measure(contenders(False), trees.grown(options.scratch, shape, 2000), 1, cold=False)
        print("Every scan agrees with du.")
        return 0

    os.sched_setaffinity(0, two_cores())
    cases = {
        name: options.system if name == "system" else trees.grown(options.scratch, *GENERATED[name])
        for name in options.trees
        if {"warm", "cold"} & set(options.only)
    }
    missed = compare(cases, options.rounds, cold=False) if "warm" in options.only else []
    if "cold" in options.only:
        if os.access(DROP_CACHES, os.W_OK):
            cases.pop("small", None)
            missed += compare(cases, options.rounds, cold=True)
        else:
            print(f"\nCold scans were not measured: {DROP_CACHES} cannot be written.")
    if "memory" in options.only:
        show_memory(options.scratch)
    for line in missed:
        print(f"\n{line}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
