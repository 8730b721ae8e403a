"""A test case that runs `filch report`."""

import json
import tempfile
import unittest
from pathlib import Path

from expected import Report
from program import filch
from traces import Trace


class ReportTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "run.json"

    def saved(self, source: Trace | Path | bytes) -> str:
        if isinstance(source, Path):
            return str(source)
        if isinstance(source, Trace):
            source = json.dumps(source.document()).encode()
        self.path.write_bytes(source)
        return str(self.path)

    def text(self, source: Trace | Path | bytes, *flags: str) -> str:
        run = filch("report", self.saved(source), *flags)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout

    def report(self, source: Trace | Path | bytes, *flags: str) -> Report:
        report: Report = json.loads(self.text(source, "--json", *flags))
        return report

    def assert_refused(self, source: Trace | Path | bytes, cause: str) -> None:
        path = self.saved(source)
        run = filch("report", path)
        self.assertEqual((run.returncode, run.stdout), (1, ""), run.stderr)
        self.assertIn(f"'{path}'", run.stderr)
        self.assertIn(cause, run.stderr)
