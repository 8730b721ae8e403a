"""Files as they are saved, broken and mistaken, and the command line."""

import codecs
import json
import random
from collections.abc import Iterator
from typing import Any

from program import filch
from reporting import ReportTest
from traces import MS, Trace


def sample(name: str = "parse") -> Trace:
    trace = Trace()
    lock = trace.lock(name, hold=MS)
    first = trace.strand(9 * MS, zone=trace.site("zone", name), lock=lock, lock_hold=MS)
    trace.loop([MS, 3 * MS], first, "fixed", items=4)
    trace.events.append({"ph": "X", "cat": "zone", "name": name, "tid": 1, "ts": 0, "dur": 9000.5})
    trace.header["program"] = name
    return trace


def encoded(document: Any, **style: Any) -> bytes:
    return json.dumps(document, **style).encode()


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container inside `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


class Reading(ReportTest):
    def test_a_trace_that_was_saved_again_reads_the_same(self) -> None:
        document = sample("décodé").document()
        clean = encoded(document)
        expected = self.report(clean)
        pretty = encoded(document, indent="\t")
        for variant in (
            codecs.BOM_UTF8 + clean,
            pretty,
            pretty.replace(b"\n", b"\r\n") + b"\r\n",
            encoded(document, sort_keys=True, ensure_ascii=False),
            encoded(json.loads(clean, parse_int=float)),
        ):
            self.assertEqual(self.report(variant), expected)

    def test_what_later_releases_may_add_is_ignored(self) -> None:
        trace = sample()
        expected = self.report(trace)
        trace.header |= {"cache": {"version": 9, "levels": [[1], {"size": None}]}, "numa": True}
        trace.header["pages"] = {str(page): page for page in range(5000)}
        trace.tables["faults"] = [[1, "minor"], {"site": "none"}]
        for row in trace.tables["sites"] + trace.tables["locks"] + trace.tables["loops"]:
            row |= {"column": 3, "more": {"name": 7, "site": []}}
        trace.site("kernel", "of a later kind")
        trace.events.append({"ph": "C", "name": "memory", "tid": 99, "args": {"bytes": 1}})
        trace.events.append({"ph": "X", "cat": "page_fault", "args": {"stack": [["a"], {}]}})
        for row in trace.tables["strands"] + trace.tables["chunks"]:
            row += [7, "x", [1, 2]]
        self.assertEqual(self.report(trace, "--html", str(self.folder / "page.html")), expected)

    def test_truncated(self) -> None:
        whole = encoded(sample().document())
        for size in (*range(1, len(whole), 97), len(whole) - 1):
            self.assert_refused(whole[:size], f"is truncated: it breaks off after {size} byte")
        self.assert_refused(b"", "is empty")

    def test_a_large_truncated_file_is_not_read_to_its_end(self) -> None:
        whole = encoded(sample().document())
        padded = whole[:-1] + b" " * 2**20
        self.assertEqual(self.report(padded + b"}\r\n"), self.report(whole))
        self.assert_refused(padded + b"an error that is never reached", "is truncated")

    def test_foreign(self) -> None:
        chrome = {"traceEvents": [{"ph": "X", "name": "paint", "ts": 1, "dur": 2}]}
        for content in (
            *(encoded(document) for document in (chrome, chrome["traceEvents"], {}, 7)),
            encoded(self.report(sample())),
            b"\x89PNG\r\n\x1a\n" + bytes(100),
            b"name,time\nparse,1\n",
            b"[" * 10_000,
            json.dumps(sample().document()).encode("utf-16"),
        ):
            self.assert_refused(content, "is not a filch trace")

    def test_a_large_foreign_file_is_not_read_to_its_end(self) -> None:
        self.assert_refused(b'{"text": "' + b"a" * 2**21, "is not a filch trace")

    def test_a_newer_version_is_refused_at_its_first_event(self) -> None:
        trace = sample()
        trace.events[0]["args"]["version"] = 3
        self.assert_refused(encoded(trace.document())[:200], "format version 3")

    def test_sorted_keys_do_not_make_a_newer_version_look_damaged(self) -> None:
        trace = sample()
        trace.tables["chunks"] = ["of another form"]
        self.assert_refused(encoded(trace.document(), sort_keys=True), "in filch.chunks[0]")
        trace.header["version"] = 3
        self.assert_refused(encoded(trace.document(), sort_keys=True), "format version 3")

    def test_a_dash_is_standard_input(self) -> None:
        expected = self.text(sample())
        with self.path.open("rb") as given:
            self.assertEqual(filch("report", "-", stdin=given).stdout, expected)

    def test_oversized(self) -> None:
        with self.path.open("wb") as sparse:
            sparse.truncate(2**31 + 1)
        self.assert_refused(self.path, "too large: the limit is 2 GiB")

    def test_no_file(self) -> None:
        self.assert_refused(self.path, "No such file")
        self.assert_refused(self.folder, "Is a directory")

    def test_damaged(self) -> None:
        for column, value, cause in (
            (5, [1], "filch.strands[1], it follows a strand that is not an earlier one"),
            (3, -5, "out of range: -5"),
            (3, "long", "not a number"),
            (6, 99, "a row that filch.sites lacks"),
        ):
            trace = sample()
            trace.tables["strands"][1][column] = value
            self.assert_refused(encoded(trace.document()), cause)
        whole = encoded(sample().document())
        self.assert_refused(whole + whole, f"not valid UTF-8 JSON at byte {len(whole) + 1}")
        self.assert_refused(encoded({"traceEvents": sample().events}), 'no "filch" object')

    def test_any_wrong_value_gives_a_report_or_a_message(self) -> None:
        chance = random.Random(1)
        for _ in range(60):
            document = sample().document()
            container, key = chance.choice(list(places(document)))
            container[key] = chance.choice((-1, 0, 0.5, 3, 2**53, 2**64, "", None, [], {}))
            run = filch("report", self.saved(encoded(document)))
            self.assertIn(run.returncode, (0, 1), document)
            self.assertRegex(run.stderr, r"^filch: '.*run.json' .*\n$" if run.returncode else "^$")

    def test_names_stay_text(self) -> None:
        name = '\x1b[2J\x9b\u202e"</script>\n\\'
        self.assertEqual(self.report(sample(name))["findings"][0]["name"], name)
        self.assertTrue(self.text(sample(name), "--json").isascii())
        text = self.text(sample(name))
        self.assertEqual(text.count(r"\x1b[2J\xc2\x9b\xe2\x80\xae"), 3)
        self.assertTrue(text.replace("\n", "").isprintable())

    def test_a_long_name_is_cut_between_characters(self) -> None:
        text = self.text(sample("a" + "é" * 100_000))
        self.assertIn("é...", text)
        self.assertLess(len(text), 3000)

    def test_html_is_written_beside_the_report_and_never_over_the_trace(self) -> None:
        page = self.folder / "page.html"
        self.assertIn("serial stretch", self.text(sample("needle"), "--html", str(page)))
        self.assertIn("needle", page.read_text(encoding="utf-8"))
        before = self.path.read_bytes()
        run = filch("report", str(self.path), "--html", f"{self.folder}/./run.json")
        self.assertEqual((run.returncode, self.path.read_bytes()), (2, before))
        self.assertIn("would overwrite the trace", run.stderr)
        other = self.folder / "other.json"
        other.write_bytes(before)
        run = filch("report", "--html", str(other), str(self.path))  # as from --html *.json
        self.assertEqual((run.returncode, other.read_bytes()), (2, before))

    def test_a_bad_count_of_cores_is_a_usage_error(self) -> None:
        for cores in ("1", "many", "4097"):
            run = filch("report", self.saved(sample()), "--cores", cores)
            self.assertEqual(run.returncode, 2)
            self.assertIn("--cores", run.stderr)
