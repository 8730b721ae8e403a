"""`filch scan` as a person runs it, against GNU find and du. FILCH_PROGRAM names the program."""

import json
import os
import pty
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ["FILCH_PROGRAM"]).resolve()
NOBODY = 65534
# A disk can take a minute to remove ten thousand directories.
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
COUNTS = ("directories", "files", "symlinks", "other")
SIZES = ("apparent_bytes", "disk_bytes")


def write(path: str, size: int = 1) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"x" * size)


def make_comb(root: str, levels: int, name: str = "d") -> None:
    """Each level holds the next and a leaf, made first or last by turns."""
    Path(root).mkdir()
    at = os.open(root, os.O_RDONLY)
    for level in range(levels):
        for each in (name, "leaf") if level % 2 else ("leaf", name):
            os.mkdir(each, dir_fd=at)
        below = os.open(name, os.O_RDONLY, dir_fd=at)
        os.close(at)
        at = below
    os.close(os.open("bottom", os.O_CREAT, dir_fd=at))
    os.close(at)


class Tuned(unittest.TestCase):
    back_end: Sequence[str] = ()

    def enter_scratch(self, parent: str | None = None) -> None:
        scratch = tempfile.mkdtemp(prefix="filch-test-", dir=parent)
        self.addCleanup(subprocess.run, ["rm", "-rf", scratch], check=True)
        self.addCleanup(os.chdir, "/")
        os.chdir(scratch)

    def setUp(self) -> None:
        self.enter_scratch()
        os.umask(0o022)
        self.program = PROGRAM
        self.user: int | None = None
        self.wrapper: Sequence[str] = ()

    def run_as_user(self, *words: str | Path) -> subprocess.CompletedProcess[bytes]:
        command = [*self.wrapper, *words]
        return subprocess.run(
            command, capture_output=True, user=self.user, group=self.user, check=False, timeout=150
        )

    def filch(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        return self.run_as_user(self.program, "scan", *self.back_end, *words)

    def scan(self, *words: str, status: int = 0, with_tree: bool = False) -> dict[str, Any]:
        done = self.filch("--json", *words)
        self.assertEqual(done.returncode, status, done.stderr)
        found: dict[str, Any] = json.loads(done.stdout.decode("ascii"))
        self.assertGreater(found.pop("seconds"), 0)
        del found["entries_per_second"]
        if not with_tree:
            found.pop("tree", None)
        return found

    def du(self, *words: str) -> int:
        return int(self.run_as_user("du", "-scB1", *words).stdout.split()[-2])

    def expected(self, root: str, find: Sequence[str] = (), du: Sequence[str] = ()) -> list[int]:
        listing = self.run_as_user("find", root, *find, "-printf", r"%y %s %D\n").stdout
        entries = [line.split() for line in listing.splitlines()]
        counts = [sum(entry[0] == kind for entry in entries) for kind in (b"d", b"f", b"l")]
        apparent = self.du("--apparent-size", *du, root)
        # From version 9.2 on, du leaves out the apparent size of directories.
        if self.du("--apparent-size", "--exclude=?*/*", ".") == 0:
            apparent += sum(int(e[1]) for e in entries if e[0] == b"d" and e[2] == entries[0][2])
        return [*counts, len(entries) - sum(counts), apparent, self.du(*du, root)]

    def assert_totals(self, found: dict[str, Any], expected: list[int]) -> None:
        self.assertEqual([found[key] for key in COUNTS + SIZES], expected)

    def du_lines(self, *words: str) -> dict[str, int]:
        lines = self.run_as_user("du", "-B1", *words).stdout.decode().splitlines()
        return {path: int(size) for size, path in (line.split("\t") for line in lines)}

    def test_a_tree_has_the_sizes_of_du_with_the_largest_first(self) -> None:
        for number in range(40):
            write(f"t/{number % 3}/{number % 7}/deep/{number}", number * 5000)
        for depth in ("0", "1", "2", "9"):
            for others in ((), ("--top", "3")):
                tree = self.scan("--depth", depth, *others, "t", with_tree=True)["tree"]
                found = {line["path"]: line["disk_bytes"] for line in tree}
                self.assertEqual(found, self.du_lines("-d", depth, "t"))
                self.assertEqual([it["depth"] for it in tree], [it.count("/") for it in found])

        def from_the_root(path: str) -> list[tuple[int, str]]:
            above = [str(each) for each in (*reversed(Path(path).parents[:-1]), path)]
            return [(-apparent[each], each) for each in above]

        tree = self.scan("--depth", "2", "--apparent-size", "t", with_tree=True)["tree"]
        apparent = {line["path"]: line["apparent_bytes"] for line in tree}
        sizes = [[size for size, _ in from_the_root(path)] for path in apparent]
        self.assertEqual(sizes, sorted(sizes))
        self.assertRegex(self.filch("-d", "1", "t").stdout.decode(), r"#{20}  t\n.*#+ +0\n")

    def test_each_of_several_paths_has_its_line(self) -> None:
        write("a/x/big", 90_000)
        write("b/small", 5000)
        write("file", 20_000)
        tree = self.scan("b", "file", "a", with_tree=True)["tree"]
        self.assertEqual([line["path"] for line in tree], ["a", "file", "b"])
        found = {line["path"]: line["disk_bytes"] for line in tree}
        self.assertEqual(found, self.du_lines("-s", "b", "file", "a"))
        self.assertNotIn("tree", self.scan("a", with_tree=True))
        self.assertEqual(self.filch("--count-only", "--depth", "1", "a").returncode, 2)

    def make_zoo(self) -> None:
        for number in range(40):
            write(f"t/{number % 3}/{number % 7}/{number}.{'co'[number % 2]}", number * 1500)
        for number in range(400):
            write(f"t/wide/{number:0200}")
        os.link("t/0/4/39.o", "t/2/same")
        os.mkfifo("t/pipe")
        os.link("t/pipe", "t/same-pipe")
        for name, target in {"loop": "loop", "up": "..", "top": "/", "lost": "x" * 200}.items():
            Path("t", name).symlink_to(target)
        write("t/sparse")
        os.truncate("t/sparse", 1 << 36)

    def test_agrees_with_find_and_du_at_every_thread_count(self) -> None:
        self.make_zoo()
        first = self.scan("t", "--top", "5", "--by-extension", "--threads", "1")
        self.assert_totals(first, self.expected("t"))
        self.assertEqual((first["errors"], first["partial"]), (0, False))
        self.assertEqual(first["largest_files"][0]["path"], "t/0/4/39.o")
        wide = {entry["path"]: entry for entry in first["largest_directories"]}["t/wide"]
        self.assertEqual(wide["disk_bytes"], self.du("t/wide"))
        for threads in ("2", "7", "64"):
            self.assertEqual(
                self.scan("t", "--top=5", "--by-extension", "--threads", threads), first
            )

        by_length = self.scan("t", "--top", "1", "--apparent-size")
        self.assertEqual(by_length["largest_files"][0]["path"], "t/sparse")
        counted = self.scan("t", "--count-only")
        self.assertEqual([counted[key] for key in COUNTS], [first[key] for key in COUNTS])
        self.assertEqual([counted[key] for key in SIZES], [None, None])

    def test_takes_any_kind_of_root(self) -> None:
        self.make_zoo()
        Path("link").symlink_to("t")
        for root in (".", "t/", "t/pipe", "t/loop", "t/sparse", "link", "link/"):
            self.assert_totals(self.scan(root), self.expected(root))
        self.assertEqual(self.scan(), self.scan("."))
        self.assertEqual(self.scan("link/1", "t/pipe", "t", "link/", "t/top"), self.scan("t"))
        for root in ("[a,b]", "mandelbrot", "-x", " "):
            write(f"{root}/f")
            self.assertEqual(self.scan("--", root)["files"], 1)

    def test_excludes_as_du_does(self) -> None:
        self.make_zoo()
        for pattern, test in {"*.o": "-name", "[12]": "-name", "t/1/*.c": "-path"}.items():
            expected = self.expected("t", [test, pattern, "-prune", "-o"], ["--exclude", pattern])
            self.assert_totals(self.scan("--exclude", pattern, "t"), expected)
        self.assertEqual(self.scan("--exclude=*.o", "--exclude=*.c", "t/1")["files"], 0)

    def test_excludes_a_path_20000_deep(self) -> None:
        # Matching each whole path against each of these patterns would take minutes.
        self.enter_scratch(IN_MEMORY)
        make_comb("t", 20_000)
        patterns = [f"--exclude=d/{number}" for number in range(10)]
        found = self.scan("t", *patterns, "--exclude=d/leaf", "--exclude=t/*/bottom")
        self.assertEqual([found[key] for key in COUNTS], [20_002, 0, 0, 0])

    def mount_for_each_command(self, mounts: str) -> None:
        script = f'{mounts} && exec "$@"'
        self.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
        if not shutil.which("unshare") or self.run_as_user("true").returncode != 0:
            self.skipTest("this system gives no private mounts")

    def test_skips_and_names_a_bind_mount_of_an_ancestor(self) -> None:
        write("t/f", 90_000)
        write("t/a/b/g", 9000)
        Path("t/a/b/up").mkdir()
        self.mount_for_each_command("mount --bind t t/a/b/up")
        self.assert_totals(self.scan("t"), self.expected("t"))
        for flags in ("--threads=1", "--threads=16", "-x", "--count-only", "--top=9", "t/a"):
            found = self.scan("t", flags)
            self.assertEqual([found[key] for key in COUNTS], [3, 2, 0, 0], flags)
            self.assertEqual(found["loops"], [{"path": "t/a/b/up", "ancestor": "t"}], flags)
        self.assertIn(b"'t/a/b/up' is the same directory as 't'", self.filch("t").stderr)
        # From below, the mount first leads to directories that are new.
        self.assertEqual(self.scan("t/a")["loops"], [{"path": "t/a/b/up/a", "ancestor": "t/a"}])

    def test_stays_on_one_file_system(self) -> None:
        write("t/f", 9000)
        Path("t/mount").mkdir()
        self.mount_for_each_command("mount -t tmpfs none t/mount && echo text >t/mount/g")
        self.assert_totals(self.scan("t", "-x"), self.expected("t", ["-xdev"], ["-x"]))
        self.assertEqual(self.scan("t", "--one-file-system", "--count-only")["files"], 1)
        self.assert_totals(self.scan("t"), self.expected("t"))
        self.assertEqual(self.scan("t", "t/mount", "-x"), self.scan("t"))

    def test_goes_5000_deep_with_32_descriptors_and_a_small_stack(self) -> None:
        self.enter_scratch(IN_MEMORY)
        make_comb("t", 5000)
        expected = self.expected("t")
        self.assertEqual(expected[:2], [10001, 1])
        self.wrapper = ["sh", "-c", 'ulimit -n 32 && ulimit -s 256 && exec "$@"', "sh"]
        for threads in ("1", "2", "64"):
            found = self.scan("t", "--threads", threads, "--top", "1")
            self.assert_totals(found, expected)
        self.assertEqual(self.scan("t", "--count-only")["directories"], 10001)
        bottom = found["largest_files"][0]["path"]
        self.assertEqual(bottom, "t" + "/d" * 5000 + "/bottom")
        self.assertEqual(self.scan(bottom, bottom.removesuffix("/d/bottom"))["directories"], 3)

    def test_reads_nested_large_directories_with_few_descriptors(self) -> None:
        write("file")
        for level in range(30):
            Path("t" + "/d" * level).mkdir()
            for number in range(160):
                os.link("file", "t" + "/d" * level + f"/{number:0250}")
        expected = self.expected("t")
        for limit in (8, 16, 32):
            self.wrapper = ["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh"]
            self.assert_totals(self.scan("t", "--threads", "8"), expected)

    def test_shows_any_name_safely(self) -> None:
        names = [b"\xff\xfe.\xc3", b"new\nline", b"\x1b[31m.\x07", "\u202e\u009b".encode(), b'"\\']
        for name in names:
            write("t/" + os.fsdecode(name))
        listed = self.scan("t", "--top", "9", "--by-extension")["largest_files"]
        exact = [
            bytes.fromhex(each.get("path_hex", "")) or each["path"].encode() for each in listed
        ]
        self.assertEqual(exact, sorted(b"t/" + name for name in names))

        done = self.filch("t", "--top", "9", "--by-extension", "lost\x1b[0m")
        text = (done.stdout + done.stderr).decode()
        self.assertTrue(text.replace("\n", "").isprintable(), text)
        for shown in (r"t/new\x0aline", r"t/\xff\xfe.\xc3", r"cannot read 'lost\x1b[0m': No such"):
            self.assertIn(shown, text)

    def test_reports_what_it_may_not_read_and_counts_the_rest(self) -> None:
        for file in ("open/f", "shut/f", "listed/f", "listed/below/f", "passed/inner/f"):
            write(f"t/{file}", 5000)
        for folder, mode in {"t/shut": 0, "t/listed": 0o444, "t/passed": 0o111}.items():
            Path(folder).chmod(mode)
            self.addCleanup(Path(folder).chmod, 0o755)
        if os.geteuid() == 0:
            Path().chmod(0o755)
            self.program = Path(shutil.copy(PROGRAM, Path.cwd()))
            self.user = NOBODY

        found = self.scan("t", status=1)
        self.assertEqual([found[key] for key in COUNTS], [6, 2, 0, 0])
        self.assertEqual(found["disk_bytes"], self.du("t"))
        self.assertEqual(found["errors"], 4)
        paths = ["t/listed/below", "t/listed/f", "t/passed", "t/shut"]
        self.assertEqual(
            found["unreadable"], [{"path": p, "error": "Permission denied"} for p in paths]
        )
        self.assertEqual(
            self.filch("t").stderr.decode().splitlines(),
            [f"filch: cannot read '{path}': Permission denied" for path in paths],
        )
        self.assertEqual(self.scan("t/shut", "t/listed", "t", status=1), found)
        self.assertEqual(self.scan("t", "t/passed/inner", status=1)["files"], 3)

    def test_shows_progress_on_a_terminal_and_stops_at_ctrl_c(self) -> None:
        # Matching these against such long paths would take many minutes.
        self.enter_scratch(IN_MEMORY)
        make_comb("t", 1000, "d" * 250)
        patterns = [f"--exclude=*/*{number}x" for number in range(2000)]
        for flags in ([], ["--json"]):
            screen, terminal = pty.openpty()
            with subprocess.Popen(
                [PROGRAM, "scan", *self.back_end, *flags, *patterns, "t"],
                stdout=subprocess.PIPE,
                stderr=terminal,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as child:
                os.close(terminal)
                shown = b""
                while b" entries, " not in shown:
                    shown += os.read(screen, 1000)
                child.send_signal(signal.SIGINT)
                out = child.communicate()[0]
            os.close(screen)
            self.assertEqual(child.returncode, -signal.SIGINT)
            if flags:
                self.assertTrue(json.loads(out)["partial"])
                self.assertLess(json.loads(out)["directories"], 2001)
            else:
                self.assertIn(b"totals are partial", out)

    def test_prints_a_summary(self) -> None:
        write("t/f.txt", 1234567)
        done = self.filch("t/f.txt", "--top", "2", "--by-extension")
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        text = " ".join(done.stdout.decode().split())
        for part in (
            "Directories 0 Files 1 Symlinks 0 Other 0 Apparent size 1.2 MiB (1,234,567 bytes)",
            "Errors 0",
            "entries a second",
            "1.2 MiB t/f.txt",
            "1.2 MiB 1 .txt",
        ):
            self.assertIn(part, text)

    def test_refuses_bad_flags(self) -> None:
        for flags in ("--top 0", "--top many", "--threads 4097", "--top 1 --count-only", "--tpo"):
            done = self.filch(*flags.split())
            self.assertEqual((done.returncode, done.stdout), (2, b""), flags)
            self.assertIn(flags.split()[0], done.stderr.decode())


class Portable(Tuned):
    back_end = ("--portable",)


if __name__ == "__main__":
    unittest.main()
