"""Runs the built filch program."""

import os
import subprocess
from typing import IO

PROGRAM = os.environ["FILCH_PROGRAM"]
TIMEOUT = 120


def environment(**changes: str) -> dict[str, str]:
    ours = ("FILCH_THREADS", "FILCH_TRACE", "NO_COLOR")
    kept = {name: value for name, value in os.environ.items() if name not in ours}
    return {**kept, "TERM": "xterm-256color", **changes}


def filch(
    *words: str, stdin: IO[bytes] | int = subprocess.DEVNULL, **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *words],
        stdin=stdin,
        env=environment(**variables),
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT,
    )
