"""Runs the simulator and its real counterpart, and reads what they print."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

Results = dict[str, float]


def _results(*command: str | Path) -> Results:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300)
    return {name: float(value) for name, value, *_ in map(str.split, output.stdout.splitlines())}


@dataclass(frozen=True)
class Programs:
    build: Path

    def simulated(self, scenario: str, scheduler: str, cores: int, *options: str) -> Results:
        program = self.build / "tests" / "simulator" / "filch_simulator"
        return _results(program, scenario, "--on", scheduler, "--cores", str(cores), *options)

    def real(self, *arguments: str) -> Results:
        return _results(self.build / "tests" / "simulator" / "filch_unsimulated", *arguments)


def markdown(rows: list[list[str]], text_columns: int = 1) -> str:
    """The first row is the heading. The columns after the first few are aligned as numbers."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))
