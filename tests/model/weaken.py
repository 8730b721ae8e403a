#!/usr/bin/env python3
"""Weakens each ordering and removes each fence of the library, and checks that a model notices.

A copy of the tree is built once; each run then chooses its weakenings on the command line. The
script fails if a change survives that survivors.toml does not explain, or if that file is stale.
The model that catchers.txt names for a change is tried first.
Results are kept in the work directory, so an interrupted run goes on where it stopped.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from sites import Change, rewrite

HERE = Path(__file__).resolve().parent
COPIED = ("CMakeLists.txt", "cmake", "include", "src", "tests/model")
MODELLED = "include|src/(memory|topology|queues|sleep|scheduler|loops|tasks|teams|futures|flow)"
WEAKENED = re.compile(rf"({MODELLED})/(?!.*seam\.hpp).*\.[ch]pp")
SELF_TESTS = ("litmus.", "checker.")
SEAM = "include/filch/detail/seam.hpp"
CATCHERS = HERE / "catchers.txt"
FAILURE = re.compile(r"FAILED \S+ with --seed (\d+): ([^:]+):")

# Shares of each model's executions, in percent.
FIRST_ROUNDS = (1, 10)  # changes that should survive are tried no further
CATCHER_PERCENT = 3_000


class Error(Exception):
    """The run could not be made."""


def copy_tree(root: Path, copy: Path) -> list[Change]:
    """Writes only the files that differ, so that a second build is quick."""
    changes: list[Change] = []
    files = {
        "tests/CMakeLists.txt": "add_subdirectory(model)\n",
        "examples/CMakeLists.txt": "",
        "mpi/CMakeLists.txt": "",
        "compat/openmp/CMakeLists.txt": "",
        "compat/pstl/CMakeLists.txt": "",
    }
    for top in COPIED:
        for path in sorted([root / top, *(root / top).rglob("*")]):
            if not path.is_file() or path.suffix not in {".cpp", ".hpp", ".txt", ".cmake", ".in"}:
                continue
            name = path.relative_to(root).as_posix()
            files[name] = path.read_text(encoding="utf-8")
            if WEAKENED.fullmatch(name):
                files[name], found = rewrite(name, files[name], len({c.site for c in changes}))
                changes += found
    files[SEAM] += (HERE / "checker/weakening.hpp").read_text(encoding="utf-8")
    for name, text in files.items():
        target = copy / name
        if not target.exists() or target.read_text(encoding="utf-8") != text:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, encoding="utf-8")
    return changes


def build(copy: Path, folder: Path, jobs: int) -> Path:
    flags = ["-DFILCH_BUILD_CLI=OFF", "-DFILCH_INSTALL=OFF"]
    for arguments in (
        ["-S", str(copy), "-B", str(folder), *flags],
        ["--build", str(folder), "--target", "filch_models", "--parallel", str(jobs)],
    ):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Error(f"the copy did not build:\n{done.stdout}{done.stderr}")
    return folder / "tests/model/filch_models"


@dataclass(frozen=True)
class Catch:
    model: str
    seed: int
    verdict: str


class Models:
    """The built program, and a journal of what it has answered."""

    def __init__(self, program: Path, work: Path) -> None:
        self._program = program
        self._journal = work / f"{hashlib.sha256(program.read_bytes()).hexdigest()[:16]}.jsonl"
        self._journal.touch()
        lines = self._journal.read_text(encoding="utf-8").split("\n")[:-1]
        self._answers: dict[str, str] = dict(json.loads(line) for line in lines)
        listing = map(str.split, self._run(["--list"]).splitlines())
        self.executions = {name: int(n) for name, n in listing if not name.startswith(SELF_TESTS)}
        self._sound_below: Counter[str] = Counter()

    def _run(self, arguments: list[str]) -> str:
        key = " ".join(arguments)
        if key not in self._answers:
            command = [str(self._program), "--trace", "0", *arguments]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0 and not FAILURE.search(done.stdout):
                raise Error(f"{' '.join(command)} ended with {done.returncode}: {done.stderr}")
            self._answers[key] = done.stdout
            with self._journal.open("a", encoding="utf-8") as journal:
                journal.write(json.dumps([key, done.stdout]) + "\n")
        return self._answers[key]

    def seeds(self, model: str, from_percent: int, to_percent: int) -> range:
        return range(*(self.executions[model] * p // 100 for p in (from_percent, to_percent)))

    def _try(self, model: str, seeds: range, options: list[str]) -> str:
        bounds = ["--seed", str(seeds.start), "--executions", str(len(seeds))]
        return self._run([model, *bounds, *options])

    def _run_unweakened(self, model: str, seeds: range) -> str:
        output = self._try(model, seeds, ["--reached"])
        if FAILURE.search(output):
            raise Error(f"a model fails with nothing weakened: {output}")
        self._sound_below[model] = max(self._sound_below[model], seeds.stop)
        return output

    def reached(self, model: str) -> set[int]:
        """The sites that `model` reaches."""
        output = self._run_unweakened(model, self.seeds(model, 0, FIRST_ROUNDS[-1]))
        return {int(site) for site in output.partition("reached")[2].split()}

    def failure(self, model: str, seeds: range, changes: Sequence[Change]) -> Catch | None:
        weakenings = [word for change in changes for word in ("--weaken", change.argument())]
        found = FAILURE.search(self._try(model, seeds, weakenings))
        return Catch(model, int(found[1]), found[2]) if found else None

    def confirm(self, catch: Catch) -> None:
        """A failure counts only if the model passes as far with nothing weakened."""
        if untried := range(self._sound_below[catch.model], catch.seed + 1):
            self._run_unweakened(catch.model, untried)


def culprits(
    models: Models, model: str, seeds: range, changes: Sequence[Change]
) -> Iterator[tuple[Change, Catch]]:
    """The changes that fail `model` alone. If all pass together, one run clears them all."""
    if not changes or (catch := models.failure(model, seeds, changes)) is None:
        return
    if len(changes) == 1:
        models.confirm(catch)
        print(f"caught    {changes[0].name}  [{catch.verdict} in {model}, seed {catch.seed}]")
        yield changes[0], catch
    else:
        yield from culprits(models, model, seeds, changes[: len(changes) // 2])
        yield from culprits(models, model, seeds, changes[len(changes) // 2 :])


def compatible_groups(changes: list[Change], listed: set[str]) -> list[list[Change]]:
    """A site takes one weakening at a time, and listed changes keep apart from the others."""
    groups: dict[tuple[bool, int], list[Change]] = {}
    turns: Counter[int] = Counter()
    for change in changes:
        turns[change.site] += 1
        groups.setdefault((change.name in listed, turns[change.site]), []).append(change)
    return list(groups.values())


def hunt(
    models: Models, changes: list[Change], listed: set[str], effort: int
) -> dict[Change, Catch]:
    """Returns the changes that are caught. Most fall at once, so the rounds start small."""
    caught: dict[Change, Catch] = {}
    reach = {model: models.reached(model) for model in models.executions}
    catchers = read_catchers()
    for change in changes:
        if (model := catchers.get(change.name, "")) in reach and change.name not in listed:
            caught.update(
                culprits(models, model, models.seeds(model, 0, CATCHER_PERCENT), [change])
            )
    for start, end in pairwise([0, *FIRST_ROUNDS, *range(100, 100 * effort + 1, 100)]):
        for model in sorted(reach, key=lambda name: len(reach[name])):
            due = [
                change
                for change in changes
                if change.site in reach[model] and change not in caught
                if change.name not in listed or end in FIRST_ROUNDS
            ]
            for group in compatible_groups(due, listed):
                caught.update(culprits(models, model, models.seeds(model, start, end), group))
    return caught


def read_catchers() -> dict[str, str]:
    lines = CATCHERS.read_text(encoding="utf-8").splitlines()
    entries = (line.partition(" ") for line in lines if not line.startswith("#"))
    return {change: model for model, _, change in entries}


def write_catchers(caught: dict[Change, Catch], only: str) -> None:
    catchers = {name: model for name, model in read_catchers().items() if only not in name}
    catchers |= {change.name: catch.model for change, catch in caught.items()}
    heading = "# A model, and a change that it has caught. Written by `weaken.py --remember`.\n"
    lines = (f"{model} {name}\n" for name, model in sorted(catchers.items()))
    CATCHERS.write_text(heading + "".join(lines), encoding="utf-8")


def read_survivors() -> set[str]:
    with (HERE / "survivors.toml").open("rb") as file:
        entries = tomllib.load(file)["survivor"]
    if not all(entry.get("reason") for entry in entries):
        raise Error("an entry in survivors.toml has no reason")
    return {name for entry in entries for name in entry["changes"]}


def report(changes: list[Change], caught: Collection[Change], listed: set[str]) -> bool:
    survivors = [change for change in changes if change not in caught]
    unexplained = [change for change in survivors if change.name not in listed]
    stale = sorted(listed - {change.name for change in survivors})
    for change in survivors:
        label = "SURVIVED" if change in unexplained else "listed"
        print(f"{label:9} {change.name}  [line {change.line}]")
    for name in stale:
        print(f"STALE     {name}  [in survivors.toml, but caught or gone]")
    print(
        f"{len(changes)} changes: {len(caught)} caught, "
        f"{len(survivors) - len(unexplained)} listed, {len(unexplained)} survived"
    )
    return not unexplained and not stale


def main() -> int:
    root = HERE.parent.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=root / "build/weaken", help="work directory")
    parser.add_argument("--only", default="", help="try the changes whose names hold this text")
    parser.add_argument("--effort", type=int, default=2, help="most full runs of the models")
    parser.add_argument("--remember", action="store_true", help="update catchers.txt")
    parser.add_argument("--jobs", type=int, default=1, help="compilers at once")
    options = parser.parse_args()
    work: Path = options.work.resolve()
    if options.effort < 0:
        parser.error("--effort must not be negative")
    try:
        listed = {name for name in read_survivors() if options.only in name}
        changes = [c for c in copy_tree(root, work / "tree") if options.only in c.name]
        if not changes:
            raise Error(f"no change has {options.only!r} in its name")
        models = Models(build(work / "tree", work / "build", options.jobs), work)
        caught = hunt(models, changes, listed, options.effort)
        if options.remember:
            write_catchers(caught, options.only)
        return 0 if report(changes, caught, listed) else 1
    except (Error, OSError, subprocess.TimeoutExpired) as error:
        print(f"weaken.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
