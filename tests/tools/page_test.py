"""The page of filch report --html, on traces built by hand: exact places, and extremes."""

import json
from typing import Any

from browser import CTRL, SHIFT
from page_case import PageCase
from traces import MS, US, Trace

RED = [224, 36, 36]
BLUE = [74, 144, 217]
HOSTILE = [
    "</script><script>document.title='run'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='run'\">",
    "\"'`${1}&amp;\\u003c ]]> @script@ <!-- data -->",
    "__proto__",
    "日本語 😀",
    "long" * 5000,
]

Slice = tuple[str, str, int, int]  # Category, name, start and length.


def trace(threads: dict[str, list[Slice]], length: int, name: str = "cache") -> str:
    """A run in which each thread spends half its time waiting for the lock `name`."""
    half = length // 2
    made = Trace(workers=len(threads), cpus=len(threads))
    made.header["program"] = name
    columns = {"site": made.site("task", name, name, 7), "lock_wait": half, "lock_hold": half}
    lock = made.lock(name, hold=half * len(threads), wait=half * len(threads))
    for thread, slices in enumerate(threads.values()):
        made.strand(half, [], thread=thread, lock=lock, **columns)
        tid = thread + 1
        made.events += [
            {"ph": "X", "cat": kind, "name": text, "tid": tid, "ts": start / US, "dur": time / US}
            for kind, text, start, time in slices
        ]
        for phase, end in [("s", 1), ("f", tid)] if thread > 0 else []:
            made.events.append(
                {"ph": phase, "cat": "steal", "id": tid, "tid": end, "ts": length / US / 10}
            )
    document = made.document()
    for row, title in zip(document["filch"]["threads"], threads, strict=True):
        row.update(name=title, cpu_ns=half, voluntary_switches=12, forced_switches=34)
    return json.dumps(document)


def two_threads(name: str = "cache") -> str:
    """Each thread runs one task for 100 ms. One waits in its second half, one in its first."""
    task = ("task", "decode", 0, 100 * MS)
    waits = [("lock_wait", name, start * MS, 50 * MS) for start in (50, 0)]
    return trace({f"{name}-{i}": [wait, task] for i, wait in enumerate(waits)}, 100 * MS, name)


class Page(PageCase):
    def show(self, recorded: str) -> None:
        path = self.folder / "run.json"
        path.write_text(recorded)
        self.open(path)

    def test_shows_what_the_json_says(self) -> None:
        self.show(two_threads())
        found = json.loads(self.report("--json"))
        speedups = [f"{speedup:.1f}" for speedup in found["predicted_speedup"].values()]
        self.assertEqual(self.texts("#curve .value"), speedups)
        figures = ["100.0 ms", "2 on 2 cores", "100.0 ms", "50.0 ms", "1.00"]
        self.assertEqual(self.texts("#figures dd"), figures)
        self.assertEqual(self.texts("#locks td")[2:], ["100.0 ms", "100.0 ms", "100", "50%"])
        second = ["cache-1", "", "50%", "50%", "0%", "0%", "0%", "0%", "1", "50.0 ms", "12 / 34"]
        self.assertEqual(self.texts("#threads tr:nth-child(2) td"), second)
        self.assertIn("cache", self.texts(".finding")[0])
        self.assertIn("memory bandwidth", self.texts("#curve-note")[0])

    def test_lock_waits_are_red(self) -> None:
        self.show(two_threads())
        strips = [[self.colour(share, thread) for share in (0.25, 0.75)] for thread in (0, 1)]
        self.assertEqual(strips, [[BLUE, RED], [RED, BLUE]])
        self.assertEqual(self.colour(0.75, 0, depth=1), RED)
        self.assertIn("Its time: 100% waiting for a lock", self.tip(0.75, 0, depth=1))
        self.assertEqual(self.tip(0.25, 0, depth=None), ["cache-0", "100% working"])

    def test_a_steal_is_an_arrow_that_can_be_hidden(self) -> None:
        self.show(two_threads())
        self.assertNotEqual(self.colour(0.1, 0), BLUE)
        self.click_on("#arrows")
        self.assertEqual(self.colour(0.1, 0), BLUE)

    def test_zooms_and_moves(self) -> None:
        self.show(two_threads())
        self.browser.mouse("Wheel", *self.point(0.75), deltaX=0, deltaY=-300, modifiers=CTRL)
        start, end = self.view()
        self.assertLess(end - start, 50)
        self.assertAlmostEqual(start + 0.75 * (end - start), 75, delta=0.2)
        self.assertEqual(self.colour(0.25), RED)

        self.click_on("#zoom-all")
        self.browser.press("+")
        self.assert_view(25, 75)
        self.browser.drag(*self.point(0.5), self.point(0.7)[0])
        self.assert_view(15, 65)
        for _ in range(3):
            self.browser.press("ArrowLeft")
        self.assert_view(0, 50)

        overview = self.browser.value("find('#overview').getBoundingClientRect().top + 9")
        self.browser.drag(self.point(0.8)[0], overview, self.point(0.4)[0])
        self.assert_view(40, 80)
        self.browser.click(*self.point(0.1, 1, depth=1), count=2)
        self.assert_view(0, 62.5)
        self.browser.press("ArrowRight", SHIFT)
        self.assert_view(12.5, 75)

    def test_a_finding_leads_to_its_bars(self) -> None:
        self.show(two_threads())
        self.click_on("#fold")
        self.click_on(".finding button")
        self.assertEqual(self.texts("#matches"), ["A contended lock: 1 of 2 bars"])
        self.assertEqual(self.details()["Starts"], "at 0.0 ms")
        self.click_on("#next")
        self.assert_view(37.5, 100)
        self.assertEqual(self.colour(0.5, 0, depth=1), RED)

    def test_tasks_that_were_all_summed_lead_to_the_code_that_made_them(self) -> None:
        made = Trace(workers=2)
        site = made.site("task", "tiny")
        made.tables["sites"][site]["summed_calls"] = 50_000
        spawning = made.strand(5 * MS, fork_site=site)
        made.tables["strands"][spawning] += [0, 50_000, 0]  # idle_ns, calls, role
        made.header["version"] = made.events[0]["args"]["version"] = 2
        self.show(json.dumps(made.document()))
        self.click_on(".finding button")
        self.assertEqual(self.texts("#matches"), ["Tasks too small: 1 of 1 bar"])

    def test_a_line_number_is_matched_whole(self) -> None:
        lines: list[Slice] = [("task", f"a.cpp:{n}", n * MS, MS) for n in (12, 125)]
        self.show(trace({"main": lines}, 200 * MS))
        for query, found in [("a.cpp", "2 bars"), ("a.cpp:12", "1 bar"), ("a.cpp:1", "0 bars")]:
            self.search(query)
            self.assertEqual(self.texts("#matches"), [found])

    def test_a_finding_leaves_out_bars_of_a_like_name(self) -> None:
        zones: list[Slice] = [("zone", "warm cache", 0, 60 * MS), ("zone", "cache", 60 * MS, MS)]
        wait = ("lock_wait", "cache", 70 * MS, 10 * MS)
        self.show(trace({"main": zones, "other": [wait]}, 100 * MS))
        self.click_on(".finding button")
        self.assertEqual(self.texts("#matches"), ["A contended lock: 1 of 1 bar"])
        self.assertEqual(self.details()["Kind"], "a wait for a lock")

    def test_names_stay_text(self) -> None:
        self.show(two_threads())
        tags = "[...document.querySelectorAll('*')].map((node) => node.tagName)"
        plain = self.browser.value(tags)
        for name in HOSTILE:
            self.show(two_threads(name))
            self.assertEqual(self.browser.value(tags), plain, name)
            self.assertEqual(self.texts("#threads td:first-child"), [f"{name}-0", f"{name}-1"])
            self.browser.value("find('#timeline').scrollIntoView()")
            self.assertEqual(self.tip(0.75, 0, depth=1)[0], name)
            self.browser.click(*self.point(0.75, 0, depth=1))
            self.assertEqual(self.details()["Name"], name)
            self.assertEqual(self.texts("#details dd :not(span)"), [])
            self.assertTrue(self.texts("#locks td")[0].startswith(name))
            self.assertEqual(self.texts("#program"), [name])
            self.assertNotEqual(self.browser.value("document.title"), "run")
            self.assertTrue(self.browser.value("document.body.scrollWidth <= innerWidth"), name)
            self.tearDown()
        self.show(two_threads("\u202egnp\0\n"))
        self.assertEqual(self.texts("#program"), [r"\xe2\x80\xaegnp\x00\x0a"])

    def test_a_trace_of_nothing_shows_no_nonsense(self) -> None:
        self.show(trace({"main": []}, 0))
        self.browser.value("timeline.scroller.focus()")
        for key in ("+", "Enter", "ArrowDown", "ArrowRight", "n", "s"):
            self.browser.press(key)
        self.assertNotRegex(self.browser.value("document.body.innerText"), "NaN|Infinity|undefined")

    def fills_in_a_frame(self) -> Any:
        return self.browser.value("""{
            const pen = find("#plot").getContext("2d");
            let fills = 0;
            pen.fillRect = () => fills++;
            timeline.draw();
            delete pen.fillRect;
            timeline.draw();
            return fills;
        }""")

    def test_a_million_events_cost_no_more_than_the_pixels(self) -> None:
        tasks: list[Slice] = [("task", f"step {i % 7}", i * 4000, 3000) for i in range(250_000)]
        threads = {f"filch-{i}": list(tasks) for i in range(4)}
        threads["filch-2"].append(("lock_wait", "needle", 500 * MS + 500, 2000))
        self.show(trace(threads, 1000 * MS))
        bars = "threads.flatMap((t) => t.lanes).reduce((sum, lane) => sum + lane.end.length, 0)"
        self.assertGreater(self.browser.value(bars), 1_000_000)

        # One wait in a million is seen from afar.
        width = self.browser.value("timeline.view.width")
        self.assertEqual(self.colour((int(0.500001 * width) + 0.5) / width, 2), RED)
        for _ in range(8):
            self.assertLess(self.fills_in_a_frame(), 3 * len(threads) * width)
            self.browser.mouse("Wheel", *self.point(0.3), deltaX=0, deltaY=-400, modifiers=CTRL)

        self.search("NEEDLE")
        self.browser.press("Enter")
        self.assertEqual(self.details()["Duration"], "2.0 µs")

    def test_many_threads_and_deep_nesting_draw_only_what_is_in_view(self) -> None:
        nested: list[Slice] = [("fork", "fib", i, MS - 2 * i) for i in range(300)]
        self.show(trace({f"filch-{i}": nested for i in range(256)}, MS))
        self.assertEqual(self.texts("#fold"), ["Unfold all"])
        self.click_on("#fold")
        self.browser.value("timeline.scroller.scrollTop = 1e9")
        self.assertLess(self.fills_in_a_frame(), 100)
        self.assertEqual(self.browser.value("timeline.at(500, 300).thread.name"), "filch-255")
