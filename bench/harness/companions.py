"""The benchmarks that have scripts of their own, and that a full run ends with."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.build import SOURCE, fetch_apt


@dataclass(frozen=True)
class Companion:
    script: Path
    tools: tuple[str, ...] = ()
    """It is skipped without these."""
    packages: tuple[str, ...] = ()


COMPANIONS = (
    Companion(SOURCE / "scan" / "compare.py", packages=("time", "libhwy-dev", "libpng-dev")),
    Companion(SOURCE / "openmp" / "compare.py", tools=("apt-get",)),
    Companion(SOURCE / "pstl" / "compare.py", tools=("apt-get",)),
    Companion(SOURCE / "rayon" / "compare.py", tools=("cargo",), packages=("time",)),
)


def run_companions(companions: Iterable[Companion]) -> list[str]:
    """Runs each, printing as it goes, and returns what went wrong."""
    faults = []
    for one in companions:
        if missing := [tool for tool in one.tools if not shutil.which(tool)]:
            print(f"warning: skipping {one.script}: no {', '.join(missing)}", file=sys.stderr)
            continue
        fetch_apt(list(one.packages))
        sys.stdout.flush()
        if status := subprocess.run([one.script], check=False).returncode:
            faults.append(f"{one.script} ended with status {status}")
    return faults
