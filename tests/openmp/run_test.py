"""`filch run`, on programs that were built for libgomp."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from program import PROGRAM, TIMEOUT, environment, filch

PROBE = Path(__file__).with_name("probe.c")
RUNTIME = Path(PROGRAM).parent / "compat" / "openmp" / "libgomp-filch.so"
CPUS = len(os.sched_getaffinity(0))


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, encoding="utf-8", timeout=TIMEOUT)


LIBGOMP = Path(output_of("gcc", "-print-file-name=libgomp.so.1").strip())


def versioned_functions(library: Path) -> set[str]:
    listing = output_of("nm", "--dynamic", "--defined-only", library)
    return set(re.findall(r" [TW] (\S+)", listing))


class Probing(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        for name in [name for name in os.environ if "OMP_" in name]:
            del os.environ[name]
        shutil.copy(self.built, "probe")

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.built = Path(folder.name, "probe")
        output_of("gcc", "-fopenmp", "-g", PROBE, "-o", cls.built)

    built: Path

    def printed(self, *command: str, **variables: str) -> list[str]:
        run = filch("run", *command, **variables)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout.split()

    def probe(self, steps: str, **variables: str) -> list[str]:
        return self.printed("./probe", *steps.split(), **{"OMP_NUM_THREADS": "4", **variables})


class Command(Probing):
    def test_the_runtime_has_every_function_of_libgomp(self) -> None:
        theirs = versioned_functions(LIBGOMP)
        self.assertGreater(len(theirs), 300)
        self.assertEqual(theirs - versioned_functions(RUNTIME), set())

    def test_the_runtime_brings_no_cpp_library(self) -> None:
        self.assertNotRegex(output_of("readelf", "--dynamic", RUNTIME), r"libstdc\+\+|libgcc_s")
        self.assertEqual({each for each in versioned_functions(RUNTIME) if "_Z" in each}, set())

    def test_children_get_the_runtime_and_the_threads(self) -> None:
        command = ("--threads", "5", "--", "sh", "-c", "cd /; $0 runtime team", str(self.built))
        self.assertEqual(self.printed(*command, OMP_NUM_THREADS="3"), [RUNTIME.name, "5"])

    def test_a_program_without_openmp_gets_no_thread_and_no_warning(self) -> None:
        status = self.printed("grep", "Threads", "/proc/self/status", OMP_NUM_THREADS="many")
        self.assertEqual(status, ["Threads:", "1"])

    def test_arguments_streams_and_status_pass(self) -> None:
        Path("input").write_text("typed\n")
        script = 'cat; printf "[%s]" "$@" >&2; exit 42'
        with Path("input").open("rb") as typed:
            run = filch("run", "sh", "-c", script, "sh", "--threads", "a b", "", "--", stdin=typed)
        self.assertEqual((run.returncode, run.stdout), (42, "typed\n"))
        self.assertEqual(run.stderr, "[--threads][a b][][--]")

    def test_signals_pass_and_none_is_ignored_or_blocked(self) -> None:
        masks = ("grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status")
        self.assertEqual(self.printed(*masks), output_of(*masks).split())
        command = [PROGRAM, "run", "sh", "-c", "echo; exec sleep 100"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as child:
            assert child.stdout
            child.stdout.readline()
            child.terminate()
            self.assertEqual(child.wait(TIMEOUT), -signal.SIGTERM)

    def test_a_command_that_cannot_run_is_named(self) -> None:
        Path("text").touch()
        for words, status, said in [
            (["absent\x1b"], 127, "cannot run 'absent"),
            (["probe"], 127, "try ./probe"),
            (["./text"], 126, "Permission denied"),
            ([], 2, "no command"),
            (["--threads", "0", "true"], 2, "--threads"),
            (["--trace", "absent/run.json", "true"], 1, "absent/run.json"),
        ]:
            run = filch("run", *words)
            self.assertEqual((run.returncode, run.stdout), (status, ""), words)
            self.assertIn(said, run.stderr)
            self.assertNotIn("\x1b", run.stderr)

    def assert_runs_without_filch(self, cause: str) -> None:
        run = filch("run", "--threads", "3", "./probe", "team")
        self.assertEqual((run.returncode, run.stdout), (0, "3\n"))
        self.assertEqual(run.stderr, f"filch: './probe' {cause}, so it runs without filch\n")

    def test_a_static_program_still_runs(self) -> None:
        output_of("gcc", "-fopenmp", "-static", "-Wl,--no-warnings", PROBE, "-o", "probe")
        self.assert_runs_without_filch("is linked statically")

    @unittest.skipUnless(Path("/usr/lib/llvm-19/lib/libomp.so").exists(), "no LLVM runtime")
    def test_a_program_for_llvms_runtime_still_runs(self) -> None:
        output_of("clang-19", "-fopenmp", "-Dacc_get_num_devices=abs", PROBE, "-o", "probe")
        self.assert_runs_without_filch("is built for LLVM's OpenMP runtime")

    def test_a_renamed_libgomp_is_replaced_and_binds_nothing(self) -> None:
        """As in a Python wheel."""
        name = b"libgomp-1234"
        Path(name.decode()).write_bytes(LIBGOMP.read_bytes().replace(b"libgomp.so.1", name))
        output_of("gcc", "-fopenmp", "-c", "-fPIC", PROBE)
        output_of("gcc", "-shared", "probe.o", "./libgomp-1234", "-Wl,-rpath,.", "-o", "wheel.so")
        script = (
            "import ctypes; words = (ctypes.c_char_p * 4)(b'', b'runtime', b'team', b'places');"
            "ctypes.CDLL('./wheel.so').main(4, words)"
        )
        alone = filch("info", "--json")
        expected = [RUNTIME.name, str(json.loads(alone.stdout)["threads"]), str(CPUS)]
        self.assertEqual(self.printed(sys.executable, "-c", script, OMP_PROC_BIND="true"), expected)

    def test_it_works_from_a_folder_with_blanks(self) -> None:
        home = Path("my tools").resolve()
        (home / "compat" / "openmp").mkdir(parents=True)
        shutil.copy(RUNTIME, home / "compat" / "openmp")
        shutil.copy(PROGRAM, home)
        self.assertEqual(
            output_of(home / "filch", "run", "./probe", "runtime"), f"{RUNTIME.name}\n"
        )

    def test_a_trace_explains_an_uneven_region(self) -> None:
        self.printed("--threads", "2", "--trace", "run.json", "sh", "-c", "exec ./probe uneven")
        report = json.loads(filch("report", "--json", "--cores", "2", "run.json").stdout)
        self.assertEqual(report["findings"][0]["kind"], "imbalance")


class Process(Probing):
    def test_a_forked_child_has_whole_teams(self) -> None:
        self.assertEqual(self.probe("team fork team fork team"), ["4"] * 7)
        self.assertEqual(self.probe("team fork-inside team"), ["4"] * 3)

    def test_the_holder_of_a_lock_reaches_a_buried_task(self) -> None:
        self.assertEqual(self.probe("buried", OMP_MAX_TASK_PRIORITY="2"), ["3"])

    def test_an_idle_team_never_runs(self) -> None:
        self.assertEqual(self.probe("team idle"), ["4", "0"])

    def test_a_team_is_smaller_if_threads_are_refused(self) -> None:
        sizes = self.probe("limit team team", OMP_NUM_THREADS="64", OMP_STACKSIZE="200M")
        # At most five such stacks fit in 1 GiB. Each region asks again, and `malloc` holds address
        # space for a moment as a thread starts.
        self.assertTrue(2 <= int(sizes[0]) <= int(sizes[1]) <= 6, sizes)

    def test_threads_are_pinned_only_when_asked(self) -> None:
        self.assertEqual(self.probe("members-cpus cpus"), [f"{CPUS}-{CPUS}", str(CPUS)])
        self.assertEqual(self.probe("members-cpus", OMP_PROC_BIND="close"), ["1-1"])

    def test_the_default_team_is_the_pools_size(self) -> None:
        self.assertEqual(self.printed("./probe", "team", FILCH_THREADS="3"), ["3"])

    def test_a_member_may_exit(self) -> None:
        self.assertEqual(filch("run", "--threads", "4", "./probe", "exit").returncode, 7)

    def test_what_is_unsupported_stops_with_its_name(self) -> None:
        run = filch("run", "./probe", "openacc")
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("acc_get_num_devices is not supported", run.stderr)


class Variables(Probing):
    def test_they_take_effect(self) -> None:
        self.assertEqual(self.probe("team", OMP_THREAD_LIMIT="3"), ["3"])
        self.assertEqual(self.probe("team", OMP_DYNAMIC="true", FILCH_THREADS="2"), ["2"])
        self.assertEqual(self.probe("frames", OMP_STACKSIZE="64M"), ["fits"])
        self.assertEqual(self.probe("priorities", OMP_MAX_TASK_PRIORITY="9"), ["3210"])
        self.assertEqual(self.probe("cancel team"), ["4", "4"])
        self.assertEqual(self.probe("cancel team", OMP_CANCELLATION="true"), ["0", "4"])

    def test_blanks_and_case_do_not_matter(self) -> None:
        for typed in ("guided,5", " GUIDED , 5 ", "Monotonic: Guided,5\r"):
            self.assertEqual(self.probe("schedule", OMP_SCHEDULE=typed), ["3,5"])
        for typed in (" 3 ", "+3", "3,2", "03\n"):
            self.assertEqual(self.probe("team", OMP_NUM_THREADS=typed), ["3"])

    def test_a_bad_one_gets_one_warning_and_its_default(self) -> None:
        for name, values in {
            "OMP_NUM_THREADS": ["0", "-1", "four", "2,", "2.5", "9" * 30],
            "OMP_SCHEDULE": ["fast", "dynamic,", "dynamic,-1", "monotonic"],
            "OMP_STACKSIZE": ["1T", "M", "9" * 19 + "G"],
            "OMP_PLACES": ["{", "{0:0}", "cores(0)", "{99999}", "{0}:99999999999"],
            "OMP_PROC_BIND": ["yes", "true,close"],
            "OMP_DYNAMIC": ["2"],
            "OMP_WAIT_POLICY": ["\x1b[2J"],
        }.items():
            for value in values:
                variables = {name: value, "FILCH_THREADS": "3"}
                run = filch("run", "./probe", "team", "team", "places", **variables)
                self.assertEqual((run.returncode, run.stdout), (0, "3\n3\n0\n"), variables)
                self.assertRegex(run.stderr, rf"\Afilch: ignoring {name}: it must be .*\n\Z")
