"""What all commands share: the flags and JSON that scripts rely on, and messages for slips."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from program import PROGRAM, TIMEOUT, environment, filch

TRACE = str(Path(__file__).parents[1] / "report" / "version1" / "every-kind.json")
SWEEP = ("sweep", "--threads", "1", "--runs", "1")


def members(value: Any, path: str = "") -> set[str]:
    """The dotted path of every member, at any depth."""
    if isinstance(value, list):
        return set().union(*(members(item, path) for item in value))
    if not isinstance(value, dict):
        return set()
    return set().union(
        *({path + key} | members(item, f"{path}{key}.") for key, item in value.items())
    )


def flags_of(command: str) -> set[str]:
    return set(re.findall(r"--?[a-z][a-z-]*", filch(command, "--help").stdout))


class RunInterface(unittest.TestCase):
    """Only a build that has the preloaded OpenMP runtime has this command."""

    def test_flags_stay(self) -> None:
        self.assertLessEqual({"--threads", "--trace"}, flags_of("run"))


class Interface(unittest.TestCase):
    """Releases may add to these lists, and never take from them."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def test_flags_stay(self) -> None:
        for command, flags in {
            "mandelbrot": "-o --output --size --iterations --region --threads --kernel "
            "--schedule --compare",
            "scan": "--top --by-extension --apparent-size --exclude -x --one-file-system "
            "--count-only --threads --portable --json",
            "report": "--json --html --cores",
            "sweep": "--threads --runs --warmup --show-output --json",
            "watch": "--threads --seconds",
            "info": "--json",
        }.items():
            self.assertLessEqual(set(flags.split()), flags_of(command), command)

    def assert_members(self, words: tuple[str, ...], top: str, **inner: str) -> None:
        expected = set(top.split())
        expected |= {f"{outer}.{name}" for outer, names in inner.items() for name in names.split()}
        self.assertEqual(expected - members(json.loads(filch(*words).stdout)), set())

    def test_json_members_stay(self) -> None:
        self.assert_members(("info", "--json"), "threads decided_by affinity quota environment")
        self.assert_members(
            (*SWEEP, "--json", "true"),
            "command cores best_threads partial",
            results="threads speedup efficiency wall_ns cpu_ns forced_switches "
            "runs.wall_ns runs.cpu_ns runs.forced_switches",
        )
        Path("a.\x1b").touch()
        self.assert_members(
            ("scan", "--json", "--top", "1", "--by-extension", ".", "absent"),
            "directories files symlinks other apparent_bytes disk_bytes errors partial seconds "
            "entries_per_second",
            unreadable="path error",
            largest_directories="path apparent_bytes disk_bytes",
            largest_files="path path_hex apparent_bytes disk_bytes",
            extensions="extension extension_hex files apparent_bytes disk_bytes",
        )
        cores = " ".join(str(2**power) for power in range(9))
        self.assert_members(
            ("report", "--json", TRACE),
            "program workers cpus wall_ns work_ns span_ns judged_cores notes",
            predicted_speedup=cores,
            predicted_ns=cores,
            findings="kind loss name site title evidence advice",
            threads="name working_ns lock_wait_ns searching_ns blocked_ns preempted_ns idle_ns "
            "cpu_ns steals voluntary_switches forced_switches",
            locks="name site wait_ns hold_ns acquisitions contended",
        )

    def test_a_slip_is_named_and_nothing_is_done(self) -> None:
        for words, cause in [
            (("reprot", "x"), "unknown command 'reprot': expected one of mandelbrot, scan, report"),
            (("help", "report"), "unknown command 'help'"),
            (("report", "--verbose"), "unknown flag '--verbose' (see filch report --help)"),
            (("report", TRACE, TRACE, "third"), "unexpected argument 'third'"),
            (("mandelbrot", "--iteration", "5"), "unknown flag '--iteration'"),
            (("sweep", "--run", "1", "--", "touch", "ran"), "unknown flag '--run'"),
            (("report", TRACE, "--html"), "FILE"),
            (("report", TRACE, "--html", "-"), "expected the name of a file"),
            (("report", TRACE, "--html", "--json"), "--html needs its FILE before '--json'"),
            (("scan", "--exclude", "--json"), "--exclude needs its GLOB before '--json'"),
        ]:
            run = filch(*words)
            self.assertEqual((run.returncode, run.stdout), (2, ""), words)
            self.assertIn(cause, run.stderr)
        self.assertEqual(list(Path().iterdir()), [])

    @unittest.skipUnless(Path("/dev/full").exists(), "this system has no /dev/full")
    def test_a_full_standard_output_is_an_error_with_its_cause(self) -> None:
        for words in [
            ("--help",),
            ("info",),
            ("scan",),
            ("report", TRACE),
            ("mandelbrot", "--size", "4x4"),
            ("watch", "--seconds", "0.01"),
            (*SWEEP, "true", "long" * 5000),
        ]:
            with Path("/dev/full").open("w") as full:
                run = subprocess.run(
                    [PROGRAM, *words],
                    stdin=subprocess.DEVNULL,
                    stdout=full,
                    stderr=subprocess.PIPE,
                    env=environment(),
                    timeout=TIMEOUT,
                )
            said = b"filch: cannot write to standard output: No space left on device\n"
            self.assertEqual((run.returncode, run.stderr), (1, said), words[0])
