"""Runs libstdc++'s tests of its parallel algorithms on filch. Each must pass, or fail on oneTBB."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gcc_source

ROOT = Path(__file__).resolve().parents[2]
THREADS = [1, 2, 8]
TIMEOUT = 600


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libfilch.a")
    parser.add_argument("--folder", type=Path, default=Path("build/conformance"))
    parser.add_argument("--only", default="", help="the tests whose names match this pattern")
    parser.add_argument("--quick", action="store_true", help="only one test in 20")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser.parse_args()


def fault_of(suite: Path, test: Path, flags: list[str], thread_counts: list[int]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/program"
        steps = [["g++-12", "-O1", "-w", f"-I{suite}/util", str(test), *flags, "-o", program]]
        steps += [["env", f"FILCH_THREADS={count}", program] for count in thread_counts]
        if "dg-do preprocess" in test.read_text():  # it has no `main`
            steps = [[*steps[0], "-E"]]
        for step in steps:
            run = subprocess.run(["timeout", str(TIMEOUT), *step], capture_output=True, text=True)
            if run.returncode != 0:
                return f"{' '.join(step[:2])}: status {run.returncode}: {run.stderr[:2000]}"
    return None


def main() -> None:
    arguments = parse_arguments()
    suite = gcc_source.fetch("libstdc++-v3/testsuite", arguments.folder.resolve())
    on_filch = [f"-I{ROOT}/compat/pstl/include", f"-I{ROOT}/include", str(arguments.library)]

    def passes(test: Path, standard: str) -> bool:
        fault = fault_of(suite, test, [standard, *on_filch], THREADS)
        is_excused = fault is not None and fault_of(suite, test, [standard, "-ltbb"], [1])
        verdict = "fails on oneTBB too" if is_excused else f"FAILED: {fault}" if fault else "passed"
        print(test.relative_to(suite), standard, verdict, flush=True)
        return fault is None or bool(is_excused)

    tests = [t for t in sorted(suite.glob("**/pstl/**/*.cc")) if re.search(arguments.only, str(t))]
    cases = [(test, "-std=gnu++17") for test in tests]
    cases += [(test, "-std=gnu++20") for test in tests if test.name == "sort.cc"]  # filch's sorts
    cases = cases[::20] if arguments.quick else cases
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(lambda case: passes(*case), cases))
    print(f"{outcomes.count(False)} of {len(outcomes)} failed on filch alone")
    sys.exit(0 if outcomes and all(outcomes) else 1)


if __name__ == "__main__":
    main()
