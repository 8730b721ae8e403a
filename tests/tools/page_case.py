"""What the tests of the page of filch report --html share: a browser, and ways to use the page."""

import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

from browser import CHROMIUM, Browser
from program import filch


@unittest.skipUnless(CHROMIUM, "chromium is not on PATH, and CHROMIUM names no other")
class PageCase(unittest.TestCase):
    folder: Path
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.resize(1280, 1000)

    def open(self, *traces: Path) -> None:
        self.traces = [str(trace) for trace in traces]
        page = self.folder / f"{self.id()}.html"
        self.report("--html", str(page))
        self.browser.open(page)

    def report(self, *options: str) -> str:
        run = filch("report", *self.traces, *options)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def tearDown(self) -> None:
        self.browser.value("0")
        self.assertEqual(self.browser.reported("Runtime.exceptionThrown"), [])
        logged = [each["entry"] for each in self.browser.reported("Log.entryAdded")]
        self.assertEqual([entry for entry in logged if entry["level"] == "error"], [])
        self.assertEqual(len(self.browser.reported("Network.requestWillBeSent")), 1)

    def texts(self, selector: str) -> Any:
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.value(f"{nodes}.map((node) => node.textContent.trimEnd())")

    def view(self) -> Any:
        """The time in view, in milliseconds."""
        return self.browser.value("[timeline.view.from / 1e6, timeline.view.to / 1e6]")

    def assert_view(self, start: float, end: float) -> None:
        for edge, expected in zip(self.view(), (start, end), strict=True):
            self.assertAlmostEqual(edge, expected, delta=(end - start) / 200)

    def point(self, share: float, thread: int = 0, depth: int | None = None) -> tuple[float, float]:
        """The place on the screen at that share of the plot's width, in a strip or a lane."""
        lane = f"timeline.laneTop(threads[{thread}], {depth}) + 8"
        y = f"threads[{thread}].top + 21" if depth is None else lane
        left, top = self.browser.value(f"""{{
            const box = find("#plot").getBoundingClientRect();
            const top = box.top - timeline.scroller.scrollTop;
            return [box.left + timeline.gutter + {share} * timeline.view.width, top + {y}];
        }}""")
        return left, top

    def colour(self, share: float, thread: int = 0, depth: int | None = None) -> Any:
        x, y = self.point(share, thread, depth)
        return self.browser.value(f"""{{
            const plot = find("#plot"), box = plot.getBoundingClientRect();
            const pixel = plot.getContext("2d").getImageData({x} - box.left, {y} - box.top, 1, 1);
            return [...pixel.data.slice(0, 3)];
        }}""")

    def click_on(self, selector: str) -> None:
        box = self.browser.value(f"""{{
            const node = find({json.dumps(selector)});
            node.scrollIntoView({{ block: "nearest" }});
            return node.getBoundingClientRect().toJSON();
        }}""")
        self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def search(self, query: str) -> None:
        self.browser.press("Escape")
        self.click_on("#search")
        self.browser.call("Input.insertText", text=query)

    def details(self) -> dict[str, str]:
        return dict(zip(self.texts("#details dt"), self.texts("#details dd"), strict=True))

    def tip(self, share: float, thread: int, depth: int | None) -> Any:
        self.browser.mouse("Moved", *self.point(share, thread, depth))
        return self.texts("#tip:not([hidden]) > *")
