#!/usr/bin/env python3
"""Compares the time to compile with <filch/parallel_for.hpp> and with oneTBB's header.

It needs oneTBB's headers (in Debian, libtbb-dev), and prints the table in
docs/getting-started/install.md.
"""

import argparse
import resource
import statistics
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"

# Header, namespace and standard. oneTBB also works as C++17, whose standard headers are smaller.
CONTENDERS = (
    ("filch/parallel_for.hpp", "filch", "c++20"),
    ("oneapi/tbb/parallel_for.h", "tbb", "c++20"),
    ("oneapi/tbb/parallel_for.h", "tbb", "c++17"),
)
PROGRAMS = {
    "the header alone": "",
    "one loop": "void f(float* v, int n) { LIB::parallel_for(0, n, [=](int i) { v[i] *= 2; }); }",
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_once(compiler: str, contender: tuple[str, str, str], program: str) -> float:
    header, namespace, standard = contender
    source = f"#include <{header}>\n{program.replace('LIB', namespace)}\n"
    flags = [f"-std={standard}", "-O2", f"-I{INCLUDE}", "-c", "-o", "/dev/null", "-xc++", "-"]
    before = cpu_seconds()
    subprocess.run([compiler, *flags], input=source, text=True, check=True)
    return cpu_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=["c++"])
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="1..99")
    arguments = parser.parse_args()

    print("| Compiler | Source | filch | oneTBB | oneTBB as C++17 |\n|---|---|---|---|---|")
    for compiler in arguments.compilers:
        for name, program in PROGRAMS.items():
            rounds = [
                [compile_once(compiler, contender, program) for contender in CONTENDERS]
                for _ in range(arguments.rounds)
            ]
            own, *peers = map(statistics.median, zip(*rounds, strict=True))
            cells = " | ".join(f"{peer:.2f} s ({peer / own:.1f}×)" for peer in peers)
            print(f"| `{compiler}` | {name} | {own:.2f} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
