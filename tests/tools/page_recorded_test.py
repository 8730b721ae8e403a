"""The page of filch report --html, on traces from the real recorder.

What a run does depends on the machine's load, so each page is checked against its own trace.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from browser import CTRL, SHIFT
from page_case import PageCase
from program import filch

ACTIVITIES = ("working", "lock_wait", "searching", "blocked", "preempted", "idle")
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}

# Whether the selected bar is where the eye can see it, and the panel with it.
IS_ON_SCREEN = """{
    const { thread, depth, begin, end } = timeline.selected.bar;
    const { view, gutter, scroller } = timeline;
    const plot = find("#plot"), box = plot.getBoundingClientRect();
    const x = box.left + gutter + xOf(view, (begin + end) / 2);
    const y = box.top + timeline.laneTop(thread, depth) + 8 - scroller.scrollTop;
    return thread.open && begin >= view.from && end <= view.to + 1 &&
        document.elementFromPoint(Math.min(x, box.right - 1), y) === plot &&
        find("#details").getBoundingClientRect().bottom <= innerHeight;
}"""

# The elements that hide, or make the reader scroll for, some of what they hold.
CLIPPED = """[...document.querySelectorAll("body, body :not(#scroller, svg *)")].filter((node) => {
    const hides = getComputedStyle(node).overflow !== "visible";
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = node;
    const excess = Math.max(scrollWidth - clientWidth, scrollHeight - clientHeight);
    return (hides && excess > 1 && !node.matches(".split")) ||
        node.getBoundingClientRect().right > document.documentElement.clientWidth;
}).map((node) => node.outerHTML.slice(0, 80))"""


def unwrapped(text: str) -> str:
    return " ".join(text.split())


class Recorded(PageCase):
    planted = "FILCH_PLANTED"

    def recording(self, program: str, threads: int = 2, **variables: str) -> Path:
        path = self.folder / f"{program}-{threads}{''.join(variables)}.json"
        if not path.exists():
            variables |= {"FILCH_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
            command = ["run", "--trace", str(path), "--", os.environ[self.planted], program]
            run = filch(*command, stdin=subprocess.DEVNULL, PLANTED_SECONDS="0.7", **variables)
            self.assertEqual(run.returncode, 0, run.stderr)
        return path

    def events(self, category: str) -> list[Any]:
        events = json.loads(Path(self.traces[-1]).read_text())["traceEvents"]
        return sorted((e for e in events if e.get("cat") == category), key=lambda e: e["ts"])

    def assert_time(self, shown: str, nanoseconds: float) -> None:
        """To the digits that are shown."""
        number, unit = shown.removeprefix("at ").split()
        step = UNITS[unit] / 10 ** len(number.partition(".")[2])
        self.assertAlmostEqual(float(number) * UNITS[unit], nanoseconds, delta=step / 2 + 1)

    def assert_percent(self, shown: str, share: float) -> None:
        self.assertAlmostEqual(int(shown.removesuffix("%")), 100 * share, delta=0.51)

    def selected(self) -> Any:
        return self.browser.value("""{
            const { thread, depth, begin, end } = timeline.selected.bar;
            return { thread: threads.indexOf(thread), depth, begin, end };
        }""")

    def show_finding(self, kind: str) -> Any:
        findings = json.loads(self.report("--json"))["findings"]
        index = [each["kind"] for each in findings].index(kind)
        self.click_on(f".finding:nth-child({index + 1}) button")
        return findings[index]

    def marked(self) -> Any:
        return self.browser.value("selection.marked.map(({ label }) => label.kind)")

    def assert_one_story(self) -> None:
        """The page, at 800 pixels, against the JSON, the text and itself."""
        self.browser.resize(800, 600)
        found = json.loads(self.report("--json"))
        text = unwrapped(self.report())
        self.assertEqual(self.texts("#caveats li"), [f"Note: {c}" for c in found["caveats"]])
        self.assertEqual(self.texts(f"#caveats + #verdict.{found['verdict']}"), [found["summary"]])
        self.assertEqual(self.texts("#findings:not(#verdict + *)"), [])
        self.assertIn(self.texts("#curve-note:has(+ #curve)")[0], text)
        curve = " ".join(self.texts("#curve-title, #curve .value"))
        self.assertIn(curve, text)

        wall, _, work, span, busy = self.texts("#figures dd")[:5]
        for shown, member in [(wall, "wall_ns"), (work, "work_ns"), (span, "span_ns")]:
            self.assert_time(shown, found[member])
        working = sum(thread["working_ns"] for thread in found["threads"])
        self.assertAlmostEqual(float(busy), working / found["wall_ns"], delta=0.006)

        for i, thread in enumerate(found["threads"]):
            row = self.texts(f"#threads tbody tr:nth-child({i + 1}) td")
            strip = self.browser.value(
                f"timeline.shares([threads[{i}]], {{...timeline.wholeView, width: 1}})"
            )
            for activity, cell in zip(ACTIVITIES, row[2:], strict=False):
                share = thread[f"{activity}_ns"] / found["wall_ns"]
                self.assert_percent(cell, share)
                if activity != "idle":
                    self.assertAlmostEqual(strip[activity]["0"], share, delta=0.02, msg=activity)

        self.assertEqual(len(self.texts(".finding")), len(found["findings"]))
        for i, finding in enumerate(found["findings"]):
            card = f".finding:nth-child({i + 1})"
            words = [finding["title"], finding["evidence"], f"Try: {finding['advice']}"]
            self.assertEqual(self.texts(f"{card} > div > *"), words)
            loss = self.texts(f"{card} .loss")[0].replace("of", " of")
            self.assertIn(f"{finding['title']}: {loss}", text)
            self.click_on(f"{card} button")
            self.assertTrue(self.browser.value(IS_ON_SCREEN), finding["title"])
        self.assertEqual(self.browser.value(CLIPPED), [])
        self.assertNotRegex(self.browser.value("document.body.innerText"), "NaN|Infinity|undefined")


class Native(Recorded):
    def test_every_kind_of_run_tells_one_story(self) -> None:
        programs = ["even-loop", "std-mutex", "condition", "serial", "sleeping-items", "tiny-joins"]
        for program in [*programs, "tiny-tasks", "long-uneven", "long-lock"]:
            with self.subTest(program):
                self.open(self.recording(program))
                self.assert_one_story()

    def test_a_partial_trace_says_so_first(self) -> None:
        self.open(self.recording("long-even", FILCH_TRACE_EVENTS="1000"))
        self.assertNotEqual(self.texts("#caveats li"), [])
        self.assertNotIn("No fault found", self.texts("#verdict")[0])
        self.assert_one_story()

    def test_more_threads_than_cores_are_not_all_working(self) -> None:
        cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cpus)})
        self.addCleanup(os.sched_setaffinity, 0, cpus)
        self.open(self.recording("crowd"))
        self.assertLessEqual(float(self.texts("#figures dd")[4]), 1.01)
        self.show_finding("oversubscription")
        self.assertIn("% preempted", self.details()["Its time"])
        bar = self.selected()
        start, end = self.view()
        middle = ((bar["begin"] + bar["end"]) / 2e6 - start) / (end - start)
        self.click_on("#arrows")
        self.browser.value(f"timeline.scrollTo(threads[{bar['thread']}].top)")
        self.assertIn("% preempted", " ".join(self.tip(middle, bar["thread"], None)))
        self.assert_one_story()

    def test_a_comparison_has_a_table(self) -> None:
        self.open(self.recording("dearer", 1), self.recording("dearer"))
        grown = json.loads(self.report("--json"))["work_growth"][0]
        name, few, many, growth = self.texts("#growth:not([hidden]) td")[:4]
        self.assertRegex(name, r"^dearer.*planted\.cpp:\d+$")
        self.assert_time(few, grown["few_ns"])
        self.assert_time(many, grown["many_ns"])
        self.assertEqual(growth, f"{grown['many_ns'] / grown['few_ns']:.2f}\N{MULTIPLICATION SIGN}")
        self.assert_one_story()

    def test_a_click_shows_a_bar_as_text(self) -> None:
        self.open(self.recording("serial"))
        (zone,) = self.events("zone")
        middle = (zone["ts"] + zone["dur"] / 2) / 1e3 / self.view()[1]
        plain = self.browser.value("find('#plot').toDataURL()")
        self.browser.click(*self.point(middle, 0, depth=1))
        self.browser.mouse("Moved", 1, 1)
        shown = self.details()
        words = [shown[term] for term in ("Name", "Kind", "Function", "Thread")]
        self.assertEqual(words, ["parse", "a zone", "serial_stretch", "main"])
        self.assertRegex(shown["Site"], r"tests/report/planted\.cpp:\d+$")
        self.assert_time(shown["Duration"], zone["dur"] * 1e3)
        self.assertNotEqual(self.browser.value("find('#plot').toDataURL()"), plain)

        self.browser.press("Enter")
        self.assertRegex(self.texts("#range")[0], r"In view: from \S+ \S+ to \S+ \S+ of the run$")
        self.browser.press("Escape")
        self.assertEqual(self.details(), {})

    def test_the_keyboard_reaches_every_bar(self) -> None:
        self.open(self.recording("serial"))
        for _ in range(12):
            if not self.browser.value("document.activeElement === timeline.scroller"):
                self.browser.press("Tab")
        self.browser.press("Enter")
        self.assertEqual(self.details()["Name"], "the thread's own code")
        lanes = self.browser.value("threads.flatMap((t) => t.lanes.map((l) => l.end.length))")
        seen = set()
        for count in lanes:
            for _ in range(count):
                self.browser.press("ArrowLeft")
            for _ in range(count):
                seen.add(tuple(self.selected().values()))
                self.browser.press("ArrowRight")
            self.browser.press("ArrowDown")
        self.assertEqual(len(seen), sum(lanes))

    def test_a_finding_leads_to_exactly_its_own_bars(self) -> None:
        self.open(self.recording("serial"))
        self.show_finding("serial")
        self.assertEqual(set(self.marked()), {"finding"})
        self.assertEqual(self.details()["Name"], "parse")

        # The loop and its lock are in one function, and on one thread nobody waits.
        self.open(self.recording("std-mutex", 1))
        site = self.show_finding("lock")["site"]
        self.assertEqual(set(self.marked()), {"finding"})
        self.assertEqual(self.details()["Site"], site)

        self.open(self.recording("uneven-slices"))
        self.show_finding("imbalance")
        self.assertEqual(self.marked(), ["chunk"] * len(self.events("chunk")))

    def test_jumps_land_on_screen_in_order(self) -> None:
        self.browser.resize(800, 500)
        self.open(self.recording("even-loop", 8))
        self.click_on("#fold")
        self.search("even_loop")
        count = len(self.events("chunk")) + 1
        self.assertEqual(self.texts("#matches"), [f"{count} bars"])
        starts = []
        for place in range(1, count + 1):
            self.browser.press("Enter")
            self.assertEqual(self.texts("#matches"), [f"{place} of {count} bars"])
            self.assertTrue(self.browser.value(IS_ON_SCREEN), place)
            starts.append(self.selected()["begin"])
        self.assertEqual(starts, sorted(starts))
        for button, place in [("#next", 1), ("#previous", count), ("#previous", count - 1)]:
            self.click_on(button)
            self.assertEqual(self.texts("#matches"), [f"{place} of {count} bars"])
        self.browser.press("n")
        self.assertEqual(self.selected()["begin"], starts[-1])

    def test_search_takes_a_name_a_function_or_what_a_finding_prints(self) -> None:
        self.open(self.recording("uneven-slices"))
        (place,) = re.findall(r" at (\S+:\d+)", " ".join(self.texts(".finding")))
        for query in ("ROWS", "uneven_slices", place):
            self.search(query)
            self.assertEqual(self.texts("#matches"), [f"{len(self.events('chunk')) + 1} bars"])

    def test_a_parked_thread_is_said_to_be_parked(self) -> None:
        self.open(self.recording("long-task", 4))
        self.search("parked")
        self.click_on("#longest")
        shown = self.details()
        self.assertEqual((shown["Name"], shown["Its time"]), ("parked", "100% parked"))
        self.assert_time(shown["Duration"], max(e["dur"] for e in self.events("park")) * 1e3)

        # A wait is not a search: it gives the share of it in which the thread was parked.
        def parked_in(wait: Any) -> float:
            parks = [park for park in self.events("park") if park["tid"] == wait["tid"]]
            inside = [p["dur"] for p in parks if wait["ts"] <= p["ts"] < wait["ts"] + wait["dur"]]
            return float(sum(inside) / wait["dur"])

        self.open(self.recording("uneven-slices", 4))
        self.search("waiting for others")
        self.click_on("#longest")
        if waits := self.events("wait"):
            share = re.search(r"(\d+%) parked", self.details()["Its time"].replace("under 1", "0"))
            expected = parked_in(max(waits, key=lambda wait: wait["dur"]))
            self.assertAlmostEqual(int(share[1][:-1]) if share else 0, 100 * expected, delta=1)

    def test_a_steal_can_be_selected(self) -> None:
        self.open(self.recording("sleeping-items"))
        names = self.texts("#threads td:first-child")
        ends = self.events("steal")
        taken = next(end for end in ends if end["ph"] == "f")
        made = next(end for end in ends if end["ph"] == "s" and end["id"] == taken["id"])
        self.browser.press("s")
        shown = self.details()
        self.assertRegex(shown["Name"], r"^a steal of planted\.cpp:\d+ in sleeping_items$")
        self.assertEqual([shown["From"], shown["To"]], [names[e["tid"] - 1] for e in (made, taken)])
        self.assert_time(shown["Made"], made["ts"] * 1e3)
        self.assert_time(shown["Taken"], taken["ts"] * 1e3)

        self.browser.press("s")
        self.browser.press("S", SHIFT)
        self.assertEqual(self.details(), shown)
        self.browser.press("Escape")
        self.browser.value(f"timeline.show({taken['ts'] * 1e3}, 0.5, 1000)")
        x, y = self.point(0.5, taken["tid"] - 1)
        self.browser.click(x, y - 10)
        self.assertEqual(self.details(), shown)

    def test_a_long_path_keeps_its_file_name(self) -> None:
        recorded = self.recording("std-mutex", 1).read_text()
        deep = self.folder / "deep.json"
        deep.write_text(recorded.replace("tests/report/", "a-long-folder/" * 20))
        self.browser.resize(800, 600)
        self.open(deep)
        site = self.show_finding("lock")["site"]
        self.assertEqual(self.details()["Site"], site)
        self.assertIn(Path(site).name, self.texts("#locks td")[0])
        painted = self.browser.value("""{
            const pen = find("#plot").getContext("2d"), texts = [];
            pen.fillText = (text) => texts.push(text);
            timeline.draw();
            return texts;
        }""")
        self.assertIn(Path(site).name, " ".join(painted))
        self.assertEqual(self.browser.value(CLIPPED), [])

    def test_the_wheel_is_the_same_both_ways(self) -> None:
        self.open(self.recording("serial"))
        self.browser.press("+")
        before = self.view()
        self.browser.value("""{
            window.taken = [];
            addEventListener("wheel", (event) => {
                taken.push(event.defaultPrevented);
                event.preventDefault();
            }, { passive: false });
        }""")
        for modifiers in (0, CTRL):
            for turn in (-100, 100):
                self.browser.mouse(
                    "Wheel", *self.point(0.5), deltaX=0, deltaY=turn, modifiers=modifiers
                )
                self.assertEqual(self.view()[0] > before[0] + 1, (modifiers, turn) == (CTRL, -100))
        self.assertEqual(self.browser.value("taken"), [False, False, True, True])
        self.assert_view(*before)

    def test_a_tooltip_follows_a_key_zoom(self) -> None:
        self.open(self.recording("serial"))
        (zone,) = self.events("zone")
        middle = (zone["ts"] + zone["dur"] / 2) / 1e3 / self.view()[1]
        self.assertEqual(self.tip(middle, 0, depth=1)[0], "parse")
        for key in ["+"] * 5 + ["ArrowRight"] * 100:
            self.browser.press(key)
        resting = self.texts("#tip:not([hidden]) > *")
        self.assertNotIn("parse", resting)
        self.assertEqual(resting, self.tip(middle, 0, depth=1))


class OpenMP(Recorded):
    planted = "FILCH_PLANTED_OPENMP"

    def test_an_imbalance_leads_to_the_shares_of_its_region(self) -> None:
        self.open(self.recording("uneven"))
        site = self.show_finding("imbalance")["site"]
        self.assertEqual(self.marked(), ["chunk", "chunk"])
        self.assertEqual((self.details()["Site"], self.details()["Function"]), (site, "uneven"))
        self.assert_one_story()

    def test_summed_regions_tell_one_story(self) -> None:
        self.open(self.recording("tiny-regions"))
        self.assert_one_story()

    def test_a_critical_section_tells_one_story(self) -> None:
        self.open(self.recording("critical"))
        self.assertIn("critical section at", self.texts("#locks td")[0])
        self.assert_one_story()
