"""Runs tools/filch-gdb.py in gdb, on stolen_work.cpp."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/filch-gdb.py"


def gdb(*commands: str) -> str:
    """What gdb prints for these commands, with its errors."""
    options = [f"--eval-command={command}" for command in commands]
    return subprocess.run(
        ["gdb", "--batch", "--nx", *options, os.environ["FILCH_PROGRAM"]],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout


class Origin(unittest.TestCase):
    def setUp(self) -> None:
        if not shutil.which("gdb"):
            self.skipTest("gdb is not installed")
        if "42" not in gdb("starti", "python print(6 * 7 if gdb.selected_thread() else 0)").split():
            self.skipTest("gdb has no Python, or may not trace a process here")

    def test_it_follows_a_chain_of_steals_and_then_says_that_it_has_ended(self) -> None:
        output = gdb(f"source {SCRIPT}", "break reached", "run", *["filch-origin"] * 3)
        callers = re.findall(r"This work came from thread .*\n#\d+ .*?::(\w+) \(", output)
        self.assertEqual(callers, ["forks", "loops"], output)
        self.assertEqual(output.count("No join or loop of another thread"), 1, output)

    def test_it_needs_a_running_program(self) -> None:
        self.assertIn("The program is not running.", gdb(f"source {SCRIPT}", "filch-origin"))
