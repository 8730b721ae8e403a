"""filch sweep, watch and info, run as a person would run them."""

import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import unittest
from pathlib import Path

from program import PROGRAM, TIMEOUT, environment, filch

ONCE = ("--runs", "1", "--warmup", "0")


class Sweep(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.log = Path(folder.name, "log")

    def logging(self, script: str) -> tuple[str, ...]:
        return ("--", "sh", "-c", f'{script} >>"$0"', str(self.log))

    def test_warms_up_then_tries_every_count_in_each_round(self) -> None:
        command = self.logging("echo out; echo err >&2; env | grep ^FILCH_THREADS=")
        run = filch("sweep", "--threads", "5,1-2", "--runs", "2", *command, FILCH_THREADS="9")
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        self.assertEqual(self.log.read_text().split(), [f"FILCH_THREADS={n}" for n in "1125125"])
        self.assertEqual(run.stdout.count("<- best"), 2)
        self.assertNotIn("out", run.stdout.splitlines())

    def test_sets_and_names_the_variable_of_openmp_or_rayon(self) -> None:
        for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
            self.log.write_text("")
            run = filch("sweep", "--threads", "1,3", *ONCE, *self.logging(f"echo ${name}"))
            self.assertEqual(self.log.read_text().split(), ["1", "3"])
            self.assertIn(f"Best: {name}=", run.stdout)

    def test_says_when_the_setting_had_no_effect(self) -> None:
        command = (
            "--threads",
            "1,2,4",
            "--",
            "sh",
            "-c",
            "i=0; while [ $i -lt 9999 ]; do i=$((i+1)); done",
        )
        run = filch("sweep", *command)
        self.assertIn("The setting had no effect", run.stdout)
        self.assertNotIn("est", run.stdout)
        self.assertFalse(json.loads(filch("sweep", "--json", *command).stdout)["had_effect"])

    def test_json_counts_the_cpu_time_of_the_command_and_its_children(self) -> None:
        busy = "import time\nwhile time.process_time() < 0.1: pass"
        script = '[ "$FILCH_THREADS" = 1 ] || python3 -c "$0"; echo shown'
        flags = ("--json", "--show-output", "--threads", "1,2", *ONCE)
        run = filch("sweep", *flags, "--", "sh", "-c", script, busy)
        self.assertEqual(run.stderr, "shown\nshown\n")
        found = json.loads(run.stdout)
        self.assertEqual(found["command"], ["sh", "-c", script, busy])
        one, two = found["results"]
        self.assertEqual((one["threads"], two["threads"], len(two["runs"])), (1, 2, 1))
        self.assertGreater(two["cpu_ns"], 0.09e9)
        self.assertLess(one["cpu_ns"], two["cpu_ns"])
        self.assertAlmostEqual(two["speedup"], one["wall_ns"] / two["wall_ns"], places=3)

    def test_arguments_arrive_untouched(self) -> None:
        words = ["a b", "$(echo no)", "*", "", "[x,y]", "--json", "--", "++", "info", "-h", "é"]
        run = filch("sweep", "--threads", "1", *ONCE, *self.logging(r'printf "%s\n" "$@"'), *words)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(self.log.read_text("utf-8").splitlines(), words)

    def test_flags_after_the_program_are_its_own_even_with_no_dashes_before_it(self) -> None:
        words = ["--threads", "0", "--", "--json", "-h"]
        command = self.logging(r'printf "%s\n" "$@"')[1:]
        run = filch("sweep", "--threads", "1", *ONCE, *command, *words)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(self.log.read_text().splitlines(), words)

    def interrupted_in_run(self, number: int, ending: str) -> subprocess.CompletedProcess[str]:
        """Two runs make a round. The script signals the sweep, as a terminal would, and ends."""
        self.log.write_text("")
        script = f'echo >>"$0"; [ $(wc -l <"$0") -ne {number} ] || {{ kill -INT $PPID; {ending}; }}'
        flags = ("--json", "--threads", "1,2", "--runs", "9", "--warmup", "0")
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # It may be ignored.
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        run = filch("sweep", *flags, "--", "sh", "-c", script, str(self.log))
        self.assertEqual((run.returncode, self.log.read_text()), (-signal.SIGINT, "\n" * number))
        return run

    def test_ctrl_c_keeps_the_whole_rounds(self) -> None:
        for ending in ("kill -INT $$", "exit 0"):
            run = self.interrupted_in_run(6, ending)
            found = json.loads(run.stdout)
            self.assertEqual([len(result["runs"]) for result in found["results"]], [2, 2])
            self.assertTrue(found["partial"])
            self.assertEqual(run.stderr, "filch: interrupted after 2 whole rounds\n")
        self.assertEqual(self.interrupted_in_run(2, "exit 1").stdout, "")

    def test_each_run_reads_the_whole_input_file(self) -> None:
        with tempfile.TemporaryFile(buffering=0) as given:
            given.write(b"line\n")
            given.seek(0)
            filch("sweep", "--threads", "1-3", *ONCE, *self.logging("cat"), stdin=given)
        self.assertEqual(self.log.read_text(), "line\n" * 3)

    def test_says_that_piped_input_was_not_passed_on(self) -> None:
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, b"line\n")
        run = filch("sweep", "--threads", "1", *ONCE, *self.logging("cat"), stdin=reader)
        self.assertIn("use < FILE", run.stderr)
        self.assertEqual(self.log.read_text(), "")

    def test_a_failure_names_the_count_and_shows_the_last_errors(self) -> None:
        script = r'[ "$FILCH_THREADS" = 1 ] || { seq 99999; printf "\033[2Jbad\n"; exit 3; } >&2'
        run = filch("sweep", "--threads", "1-3", *ONCE, "--", "sh", "-c", script)
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        end = "| 99999\n| \\x1b[2Jbad\nfilch: 'sh' exited with status 3 at FILCH_THREADS=2\n"
        self.assertEqual(run.stderr[-len(end) :], end)
        self.assertLess(len(run.stderr), 4000)

    def test_a_command_that_cannot_run_is_reported(self) -> None:
        self.log.write_text("not a program")
        for words, cause in [
            (["sh", "-c", "kill -KILL $$"], "was ended by signal 9"),
            ([f"{self.log}-missing"], "-missing': No such file"),
            ([str(self.log)], "Permission denied"),
            (["echo hello"], "there is no shell"),
        ]:
            run = filch("sweep", "--", *words)
            self.assertEqual((run.returncode, run.stdout), (1, ""))
            self.assertIn(cause, run.stderr)

    def test_bad_flags_run_nothing(self) -> None:
        for flag, value in [("--threads", "0"), ("--runs", "0"), ("--warmup", "x")]:
            run = filch("sweep", flag, value, *self.logging("echo"))
            self.assertEqual(run.returncode, 2)
            self.assertIn(f"{flag} '{value}'", run.stderr)
        self.assertFalse(self.log.exists())
        self.assertIn("no command", filch("sweep", "--").stderr)


class Terminal:
    """filch watch on a pseudo-terminal of its own, in which Ctrl-C works."""

    TAKE_OVER = "\x1b[?1049h\x1b[?25l\x1b[?7l"
    PUT_BACK = "\x1b[?7h\x1b[?25h\x1b[?1049l"

    def __init__(self, *flags: str, rows: int = 24, columns: int = 80, **variables: str) -> None:
        self.keyboard, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process = subprocess.Popen(
            [PROGRAM, "watch", *flags],
            stdin=device,
            stdout=device,
            stderr=device,
            env=environment(**variables),
            preexec_fn=self.take_control,
        )
        os.close(device)
        self.shown = ""

    @staticmethod
    def take_control() -> None:
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def read(self) -> bool:
        if not select.select([self.keyboard], [], [], TIMEOUT)[0]:
            raise TimeoutError(self.shown[-2000:])
        try:
            data = os.read(self.keyboard, 1 << 16)
        except OSError:  # Linux says so when the other end has closed.
            data = b""
        self.shown += data.decode("ascii")
        return bool(data)

    def wait_for(self, pattern: str) -> None:
        while not re.search(pattern, self.shown):
            if not self.read():
                raise EOFError(f"no {pattern} in {self.shown[-2000:]!r}")

    def finish(self) -> int:
        while self.read():
            pass
        return self.process.wait(TIMEOUT)


def worker_rows(summary: str) -> list[list[int]]:
    """Dealt, ran, stolen, steals, and the two shares of the work."""
    rows = re.findall(r"^ +\w +(\d+) +(\d+) +(\d+) +(\d+) +(\d+)% +(\d+)%", summary, re.MULTILINE)
    return [[int(cell) for cell in row] for row in rows]


class Watch(unittest.TestCase):
    SHORT = ("--threads", "3", "--seconds", "0.1")
    LONG = ("--threads", "3", "--seconds", "600")

    def test_a_limit_on_cpu_time_does_not_lengthen_it(self) -> None:
        """The system kills it if it takes that long."""
        script = 'ulimit -t 3 && exec "$0" watch --seconds 0.01'
        run = subprocess.run(["sh", "-c", script, PROGRAM], capture_output=True, timeout=TIMEOUT)
        self.assertEqual(run.returncode, 0)

    def test_without_a_terminal_prints_a_plain_summary(self) -> None:
        run = filch("watch", "--seconds", "0.1", FILCH_THREADS="4")
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        self.assertNotIn("\x1b", run.stdout)
        dealt, ran, stolen, steals, work_dealt, _ = zip(*worker_rows(run.stdout), strict=True)
        self.assertEqual(dealt, (480,) * 4)
        self.assertEqual(sum(ran), 1920)
        self.assertGreater(max(work_dealt), 10 * min(work_dealt))
        for tiles, times in zip(stolen, steals, strict=True):
            self.assertTrue(times > 0 or tiles == 0, run.stdout)

    def test_one_worker_steals_nothing(self) -> None:
        run = filch("watch", "--threads", "1", "--seconds", "0.01")
        self.assertEqual(worker_rows(run.stdout), [[1920, 1920, 0, 0, 100, 100]])

    def test_a_limit_on_cpu_time_does_not_lengthen_the_job(self) -> None:
        # Any limit makes the process's CPU clock coarse. This one also ends a job that runs long.
        script = 'ulimit -t 5 && exec "$0" watch --seconds 0.01'
        run = subprocess.run(["sh", "-c", script, PROGRAM], capture_output=True, timeout=TIMEOUT)
        self.assertEqual((run.returncode, run.stderr), (0, b""))

    def test_each_worker_has_a_colour_and_the_terminal_is_put_back(self) -> None:
        with Terminal("--threads", "32", "--seconds", "0.1", rows=80) as terminal:
            self.assertEqual(terminal.finish(), 0)
        live, after = terminal.shown.split(Terminal.PUT_BACK)
        self.assertTrue(live.startswith(Terminal.TAKE_OVER))
        self.assertEqual(len(set(re.findall(r"48;5;(\d+)m", live))), 32)
        self.assertIn("tiles of the Mandelbrot set on 32 workers", after)

    def test_no_color_shows_who_ran_what_by_letter(self) -> None:
        with Terminal(*self.SHORT, NO_COLOR="1") as terminal:
            self.assertEqual(terminal.finish(), 0)
        self.assertNotRegex(terminal.shown, r"\x1b\[[\d;]*m")
        tiles, summary = terminal.shown.split(Terminal.PUT_BACK)[1].split("Ran ")
        self.assertEqual([tiles.count(c) for c in "012"], [row[1] for row in worker_rows(summary)])

    def test_queues_show_while_it_runs_and_ctrl_c_ends_it(self) -> None:
        with Terminal(*self.LONG, NO_COLOR="1") as terminal:
            terminal.wait_for(r" [1-9]\d* #+")
            os.write(terminal.keyboard, b"\x03")
            self.assertEqual(terminal.finish(), -signal.SIGINT)
        self.assertIn("Stopped after", terminal.shown.split(Terminal.PUT_BACK)[1])

    def test_other_signals_put_the_terminal_back_too(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            with Terminal(*self.LONG) as terminal:
                terminal.wait_for("queue")
                terminal.process.send_signal(number)
                self.assertEqual(terminal.finish(), -number)
            self.assertIn(Terminal.PUT_BACK, terminal.shown)

    def test_ctrl_z_puts_it_back_and_then_takes_it_again(self) -> None:
        with Terminal(*self.LONG) as terminal:
            terminal.wait_for("queue")
            os.write(terminal.keyboard, b"\x1a")
            # With no shell in its session, the system lets the program go straight on.
            terminal.wait_for(re.escape(Terminal.PUT_BACK) + ".*" + re.escape(Terminal.TAKE_OVER))

    def test_stays_inside_a_small_terminal(self) -> None:
        with Terminal(*self.SHORT, rows=5, columns=10) as terminal:
            self.assertEqual(terminal.finish(), 0)
        self.assertEqual(max(map(int, re.findall(r"\x1b\[(\d+);1H", terminal.shown))), 5)

    def test_a_dumb_terminal_gets_the_plain_summary(self) -> None:
        with Terminal(*self.SHORT, TERM="dumb") as terminal:
            self.assertEqual(terminal.finish(), 0)
        self.assertNotIn("\x1b", terminal.shown)
        self.assertEqual(len(worker_rows(terminal.shown)), 3)

    def test_bad_flags_are_refused(self) -> None:
        for flag, value in [("--threads", "33"), ("--seconds", "0"), ("--seconds", "nan")]:
            run = filch("watch", flag, value)
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertIn(f"{flag} '{value}'", run.stderr)


class Info(unittest.TestCase):
    def test_the_variable_decides(self) -> None:
        self.assertIn("FILCH_THREADS  7  <- decides", filch("info", FILCH_THREADS=" 7").stdout)
        found = json.loads(filch("info", "--json", FILCH_THREADS="7").stdout)
        self.assertEqual((found["threads"], found["decided_by"]), (7, "environment"))

    def test_nonsense_in_the_variable_is_shown_as_ignored(self) -> None:
        run = filch("info", FILCH_THREADS="\x1b[2Jfour")
        self.assertIn(r"'\x1b[2Jfour', ignored", run.stdout)
        self.assertNotIn("\x1b", run.stdout + run.stderr)
        self.assertEqual(run.stdout.splitlines()[0], filch("info").stdout.splitlines()[0])

    @unittest.skipUnless(hasattr(os, "sched_setaffinity"), "this system has no affinity masks")
    def test_the_affinity_mask_decides(self) -> None:
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        found = json.loads(filch("info", "--json").stdout)
        self.assertEqual((found["threads"], found["affinity"], found["environment"]), (1, 1, None))
        self.assertIn("affinity mask  1 CPU  <- decides", filch("info").stdout)
