"""The scripts that follow a full run."""

import os
from pathlib import Path

from harness.companions import COMPANIONS, Companion, run_companions


def test_every_script_can_be_run() -> None:
    assert all(os.access(one.script, os.X_OK) for one in COMPANIONS)


def test_a_failure_is_reported_and_the_rest_still_run(tmp_path: Path) -> None:
    def script(name: str, status: int) -> Path:
        path = tmp_path / name
        path.write_text(f'#!/bin/sh\ntouch "$0.ran"\nexit {status}\n')
        path.chmod(0o755)
        return path

    skipped = Companion(script("skipped", 1), tools=(str(tmp_path / "absent"),))
    faults = run_companions([Companion(script("bad", 3)), skipped, Companion(script("good", 0))])
    assert faults == [f"{tmp_path / 'bad'} ended with status 3"]
    assert {path.stem for path in tmp_path.glob("*.ran")} == {"bad", "good"}
