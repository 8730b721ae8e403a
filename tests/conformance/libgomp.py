"""Runs GCC's tests of libgomp on filch. Each that passes on libgomp must pass, or be listed."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import dejagnu
import gcc_source

EXCEPTIONS = Path(__file__).with_name("libgomp_exceptions.toml")
COMPILERS = {"c": "gcc-12", "c++": "g++-12", "fortran": "gfortran-12"}
FOLDERS = {
    "c": [("libgomp.c", "*.c"), ("libgomp.c-c++-common", "*.c"), ("libgomp.graphite", "*.c")],
    "c++": [("libgomp.c++", "*.C"), ("libgomp.c-c++-common", "*.c")],
    "fortran": [("libgomp.fortran", "*.[fF]"), ("libgomp.fortran", "*.[fF][09][0358]")],
}
GRAPHITE = ["-ftree-parallelize-loops=4", "-floop-parallelize-all", "-fno-loop-strip-mine"]
# What libgomp's own build would have written, for the tests that include it.
CONFIG = "#define HAVE_PTHREAD_AFFINITY_NP 1\n#define HAVE_UNISTD_H 1\n"
THREADS = [1, 2, 8]
LEAST_SHARE = 0.99
QUICK_STRIDE = 12
TIMEOUT = 60


@dataclass
class Verdict:
    name: str
    language: str
    threads: int
    fault: str | None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filch", type=Path, help="the filch program")
    parser.add_argument("--folder", type=Path, default=Path("build/conformance"))
    parser.add_argument("--quick", action="store_true", help=f"one test in {QUICK_STRIDE}")
    parser.add_argument("--only", default="", help="the tests whose names match this pattern")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser.parse_args()


class Suite:
    def __init__(self, folder: Path, filch: Path) -> None:
        self.folder = folder.resolve()
        self.filch = filch.resolve()
        self.library = gcc_source.fetch("libgomp", self.folder)
        self.tests = self.library / "testsuite"
        (self.folder / "config.h").write_text(CONFIG)

    def name_of(self, case: dejagnu.Case) -> str:
        return str(case.source.relative_to(self.tests))

    def cases(self) -> Iterator[dejagnu.Case]:
        for language, places in FOLDERS.items():
            for folder, pattern in places:
                for source in sorted((self.tests / folder).rglob(pattern)):
                    if (case := dejagnu.read(source, language)).runs:
                        yield case

    def build(self, case: dejagnu.Case) -> Path | None:
        """Each test is compiled once, for libgomp, and kept."""
        program = self.folder / "programs" / case.language / self.name_of(case)
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            command = [COMPILERS[case.language], "-fopenmp", "-w", *case.options]
            command += case.more_options + (
                GRAPHITE if "graphite" in case.source.parent.name else []
            )
            command += [f"-I{each}" for each in (self.folder, self.library)]
            command += map(str, [case.source, *case.more_sources, "-lm", "-o", "program"])
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                if subprocess.run(command, cwd=scratch, capture_output=True).returncode != 0:
                    return None
                Path(scratch, "program").rename(program)
        return program

    def fault_of(self, case: dejagnu.Case, command: list[str], threads: int) -> str | None:
        variables = {name: value for name, value in os.environ.items() if "OMP_" not in name}
        variables |= {"OMP_NUM_THREADS": str(threads), **case.variables}
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            try:
                run = subprocess.run(
                    command,
                    cwd=scratch,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    timeout=TIMEOUT,
                )
            except subprocess.TimeoutExpired:
                return "timed out"
        output = run.stdout.decode(errors="replace")
        if (run.returncode != 0) != case.should_fail:
            return f"status {run.returncode}: {output[-200:]!r}"
        return None if re.search(case.output, output, re.DOTALL) else f"output {output[-200:]!r}"

    def judge(self, case: dejagnu.Case) -> list[Verdict]:
        """One verdict for each number of threads with which it passes on libgomp."""
        program = self.build(case)
        if program is None:
            return []
        on_filch = [str(self.filch), "run", "--", str(program)]
        # So that its spinning does not starve the tests beside it.
        on_libgomp = ["env", "OMP_WAIT_POLICY=passive", str(program)]
        return [
            Verdict(self.name_of(case), case.language, count, self.fault_of(case, on_filch, count))
            for count in THREADS
            if self.fault_of(case, on_libgomp, count) is None
        ]


def report(verdicts: list[Verdict], is_whole: bool) -> bool:
    """Prints the outcome, and returns whether it is good enough."""
    reasons: dict[str, str] = tomllib.loads(EXCEPTIONS.read_text())
    failed = [each for each in verdicts if each.fault]
    for each in failed:
        label = "listed" if each.name in reasons else "FAILED"
        cause = reasons.get(each.name, each.fault)
        print(f"{label}: {each.name} ({each.language}, {each.threads} threads): {cause}")
    stale = set(reasons) - {each.name for each in failed} if is_whole else set()
    for name in sorted(stale):
        print(f"FAILED: {name} is listed, and did not fail")

    print("\n| Language | " + " | ".join(f"Threads: {count}" for count in THREADS) + " |")
    print("|---|" + "--:|" * len(THREADS))
    tried = Counter((each.language, each.threads) for each in verdicts)
    passed = tried - Counter((each.language, each.threads) for each in failed)
    for language in COMPILERS:
        cells = [f"{passed[language, count]} of {tried[language, count]}" for count in THREADS]
        print(f"| {language} | " + " | ".join(cells) + " |")
    is_enough = not is_whole or passed.total() >= LEAST_SHARE * tried.total()
    return bool(verdicts) and is_enough and not stale and all(f.name in reasons for f in failed)


def main() -> None:
    arguments = parse_arguments()
    suite = Suite(arguments.folder, arguments.filch)
    cases = [case for case in suite.cases() if re.search(arguments.only, suite.name_of(case))]
    if arguments.quick:
        cases = cases[::QUICK_STRIDE]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        judged = list(pool.map(suite.judge, cases))
    unjudged = [suite.name_of(case) for case, found in zip(cases, judged, strict=True) if not found]
    print(f"Of {len(cases)} tests, these do not build or pass on libgomp: {' '.join(unjudged)}")
    verdicts = [verdict for found in judged for verdict in found]
    sys.exit(0 if report(verdicts, not arguments.quick and not arguments.only) else 1)


if __name__ == "__main__":
    main()
