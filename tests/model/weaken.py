#!/usr/bin/env python3
"""Weakens each ordering and removes each fence of the library, and checks that a model notices.

A copy of the tree is built once; each run then chooses its weakenings on the command line. The
script fails if a change survives that survivors.toml does not explain, or if that file is stale.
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
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sites import Change, rewrite

HERE = Path(__file__).resolve().parent
COPIED = ("CMakeLists.txt", "cmake", "include", "src", "tests/model")
MODELLED = "include|src/(memory|topology|queues|sleep|scheduler|loops|tasks|futures|flow)"
WEAKENED = re.compile(rf"({MODELLED})/(?!.*seam\.hpp).*\.[ch]pp")
SELF_TESTS = ("litmus.", "checker.")
LISTED_ROUND = 2  # changes that should survive are tried only in the first full round
FAILURE = re.compile(r"FAILED \S+ with --seed \d+: ([^:]+):")


class Error(Exception):
    """The run could not be made."""


def copy_tree(root: Path, copy: Path) -> list[Change]:
    """Writes only the files that differ, so that a second build is quick."""
    changes: list[Change] = []
    files = {
        "tests/CMakeLists.txt": "add_subdirectory(model)\n",
        "examples/CMakeLists.txt": "",
        "mpi/CMakeLists.txt": "",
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
    for name, text in files.items():
        target = copy / name
        if not target.exists() or target.read_text(encoding="utf-8") != text:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, encoding="utf-8")
    return changes


def build(copy: Path, folder: Path, jobs: int) -> Path:
    flags = f'-DCMAKE_CXX_FLAGS=-include "{copy}/tests/model/checker/weakening.hpp"'
    for arguments in (
        ["-S", str(copy), "-B", str(folder), "-DFILCH_BUILD_CLI=OFF", "-DFILCH_INSTALL=OFF", flags],
        ["--build", str(folder), "--target", "filch_models", "--parallel", str(jobs)],
    ):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Error(f"the copy did not build:\n{done.stdout}{done.stderr}")
    return folder / "tests/model/filch_models"


@dataclass(frozen=True)
class Round:
    """A share of each model's executions. No two rounds have a seed in common."""

    number: int
    percent: int

    def arguments(self) -> list[str]:
        return ["--seed", str(self.number * 10**7), "--percent", str(self.percent)]


class Models:
    """The built program, and a journal of what it has answered."""

    def __init__(self, program: Path, work: Path) -> None:
        self._program = program
        self._journal = work / f"{hashlib.sha256(program.read_bytes()).hexdigest()[:16]}.jsonl"
        self._journal.touch()
        lines = self._journal.read_text(encoding="utf-8").split("\n")[:-1]
        self._answers: dict[str, str] = dict(json.loads(line) for line in lines)
        self.names = [m for m in self._run(["--list"]).split() if not m.startswith(SELF_TESTS)]

    def _run(self, arguments: list[str]) -> str:
        key = " ".join(arguments)
        if key not in self._answers:
            command = [str(self._program), "--trace", "0", *arguments]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
            if done.returncode != 0 and not FAILURE.search(done.stdout):
                raise Error(f"{' '.join(command)} ended with {done.returncode}: {done.stderr}")
            self._answers[key] = done.stdout
            with self._journal.open("a", encoding="utf-8") as journal:
                journal.write(json.dumps([key, done.stdout]) + "\n")
        return self._answers[key]

    def reached(self, model: str, share: Round) -> set[int]:
        """The sites that `model` reaches. It must pass with nothing weakened."""
        output = self._run([model, "--reached", *share.arguments()])
        if FAILURE.search(output):
            raise Error(f"a model fails with nothing weakened: {output}")
        return {int(site) for site in output.partition("reached")[2].split()}

    def failure(self, model: str, share: Round, changes: Sequence[Change]) -> str | None:
        weakenings = [word for change in changes for word in ("--weaken", change.argument())]
        found = FAILURE.search(self._run([model, *share.arguments(), *weakenings]))
        return found[1] if found else None


def culprits(
    models: Models, model: str, share: Round, changes: Sequence[Change]
) -> Iterator[tuple[Change, str]]:
    """The changes that fail `model` alone. If all pass together, one run clears them all."""
    if not changes or (failure := models.failure(model, share, changes)) is None:
        return
    if len(changes) == 1:
        models.reached(model, share)
        yield changes[0], failure
    else:
        yield from culprits(models, model, share, changes[: len(changes) // 2])
        yield from culprits(models, model, share, changes[len(changes) // 2 :])


def compatible_groups(changes: list[Change], listed: set[str]) -> list[list[Change]]:
    """A site takes one weakening at a time, and listed changes keep apart from the others."""
    groups: dict[tuple[bool, int], list[Change]] = {}
    turns: Counter[int] = Counter()
    for change in changes:
        turns[change.site] += 1
        groups.setdefault((change.name in listed, turns[change.site]), []).append(change)
    return list(groups.values())


def hunt(models: Models, changes: list[Change], listed: set[str], effort: int) -> set[Change]:
    """Returns the changes that are caught. Most fall at once, so the rounds start small."""
    caught: set[Change] = set()
    rounds = [Round(*each) for each in enumerate([1, 10, *[100] * effort])]
    reach = {model: models.reached(model, rounds[1]) for model in models.names}
    for share in rounds:
        for model in sorted(reach, key=lambda name: len(reach[name])):
            due = [
                change
                for change in changes
                if change.site in reach[model] and change not in caught
                if change.name not in listed or share.number == LISTED_ROUND
            ]
            for group in compatible_groups(due, listed):
                for change, failure in culprits(models, model, share, group):
                    caught.add(change)
                    print(f"caught    {change.name}  [{failure} in {model}, round {share.number}]")
    return caught


def read_survivors() -> set[str]:
    with (HERE / "survivors.toml").open("rb") as file:
        entries = tomllib.load(file)["survivor"]
    if not all(entry.get("reason") for entry in entries):
        raise Error("an entry in survivors.toml has no reason")
    return {name for entry in entries for name in entry["changes"]}


def report(changes: list[Change], caught: set[Change], listed: set[str]) -> bool:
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
    parser.add_argument("--effort", type=int, default=20, help="most full runs of the models")
    parser.add_argument("--jobs", type=int, default=1, help="compilers at once")
    options = parser.parse_args()
    work: Path = options.work.resolve()
    if options.effort < 1:
        parser.error("--effort must be at least 1")
    try:
        listed = {name for name in read_survivors() if options.only in name}
        changes = [c for c in copy_tree(root, work / "tree") if options.only in c.name]
        if not changes:
            raise Error(f"no change has {options.only!r} in its name")
        models = Models(build(work / "tree", work / "build", options.jobs), work)
        return 0 if report(changes, hunt(models, changes, listed, options.effort), listed) else 1
    except (Error, OSError, subprocess.TimeoutExpired) as error:
        print(f"weaken.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
