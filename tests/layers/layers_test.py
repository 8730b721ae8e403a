"""tools/check-layers, on the real sources and on small trees with one planted line."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "tools/check-layers"
HEADERS = [
    "c/boundary.hpp",
    "loops/loop.hpp",
    "platform/platform.hpp",
    "scheduler/hooks.hpp",
    "scheduler/interface.hpp",
    "scheduler/worker.hpp",
    "sleep/coordinator.hpp",
    "trace/recorder.hpp",
]

ALLOWED = [
    ("flow/a.cpp", '#include "scheduler/interface.hpp"'),
    ("loops/a.cpp", '#include "scheduler/hooks.hpp"'),
    ("loops/a.cpp", '#include "loop.hpp"'),
    ("loops/a.cpp", '// #include "scheduler/worker.hpp"'),
    ("scheduler/a.cpp", '#include "sleep/coordinator.hpp"'),
    ("sleep/a.cpp", '#include "filch/detail/trace.hpp"'),
    ("queues/a.cpp", "#include <string_view>"),
    ("platform/a.cpp", "#include <sys/syscall.h>"),
    ("trace/a.cpp", "#include <tracy/TracyC.h>"),
    ("c/a.cpp", '#include "filch/filch.hpp"'),
]

REFUSED = [
    ("queues/a.cpp", '#include "sleep/coordinator.hpp"', "sleep/ is not below queues/"),
    ("tasks/a.cpp", '#include "loops/loop.hpp"', "loops/ is not below tasks/"),
    ("flow/a.cpp", '#include "c/boundary.hpp"', "c/ is not below flow/"),
    ("loops/a.cpp", '#include "scheduler/worker.hpp"', "hidden behind"),
    ("loops/a.cpp", "#include <scheduler/worker.hpp>", "hidden behind"),
    ("tasks/a.cpp", '#include "../scheduler/worker.hpp"', "hidden behind"),
    ("futures/a.cpp", '#  include "sleep/coordinator.hpp"', "hidden behind"),
    ("scheduler/interface.hpp", '#include "worker.hpp"', "hidden behind"),
    ("scheduler/a.cpp", '#include "trace/recorder.hpp"', "only through its hooks"),
    ("flow/a.cpp", '#include "filch/zone.hpp"', "only through its hooks"),
    ("sleep/a.cpp", "#include <linux/futex.h>", "only platform/"),
    ("common/a.cpp", '#include "unistd.h"', "only platform/"),
    ("loops/a.cpp", "#include <tracy/TracyC.h>", "only trace/"),
    ("c/a.cpp", '#include "scheduler/interface.hpp"', "only the public headers"),
    ("loops/a.cpp", "#include HEADER", "must spell out"),
]


def check(*arguments: Path) -> tuple[int, str]:
    result = subprocess.run([sys.executable, CHECK, *arguments], capture_output=True, text=True)
    return result.returncode, result.stderr


def check_planted(file: str, line: str) -> tuple[int, str]:
    """The line is the second of its file."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "src")
        for name, text in {**dict.fromkeys(HEADERS, ""), file: f"\n{line}\n"}.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        return check(tree)


class Layers(unittest.TestCase):
    def assert_one_fault(self, result: tuple[int, str], where: str, reason: str) -> None:
        status, message = result
        self.assertEqual(status, 1)
        self.assertRegex(message, rf"\Asrc/{where}: .*{reason}.*\n\Z")

    def test_the_sources_pass(self) -> None:
        self.assertEqual(check(), (0, ""))

    def test_what_the_layers_allow_passes(self) -> None:
        for file, line in ALLOWED:
            with self.subTest(file=file, line=line):
                self.assertEqual(check_planted(file, line), (0, ""))

    def test_a_violation_fails_with_its_line(self) -> None:
        for file, line, reason in REFUSED:
            with self.subTest(file=file, line=line):
                self.assert_one_fault(check_planted(file, line), f"{file}:2", reason)

    def test_a_source_in_no_layer_fails(self) -> None:
        for file in ("fibers/a.cpp", "a.cpp"):
            with self.subTest(file=file):
                self.assert_one_fault(check_planted(file, ""), f"{file}:1", "no layer")

    def test_a_tree_with_no_sources_fails(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(check(Path(folder))[0], 1)
