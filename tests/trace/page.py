"""The HTML of `heddle trace`, used in a browser. story.h tells what the samples hold.

Usage: page.py HEDDLE. With SCREENSHOTS=FOLDER in the environment, each test leaves a picture there.
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from browser import PROGRAM, Browser

SAMPLES = Path(__file__).parent / "samples"
SHIFT = 8


class PageTest(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def tearDown(self) -> None:
        if pictures := os.environ.get("SCREENSHOTS"):
            self.browser.screenshot(Path(pictures) / f"{self.id().split('.')[-1]}.png")
        self.assertEqual(self.browser.problems, [])

    def show(self, trace: Path = SAMPLES / "story-v1.trace", *flags: str) -> Browser:
        page = self.folder / "page.html"
        subprocess.run([sys.argv[1], "trace", trace, "-o", page, *flags], check=True, capture_output=True)
        self.browser.open(page)
        return self.browser

    def text(self, element_id: str) -> str:
        return " ".join(self.browser.value(f"byId('{element_id}').innerText").split())

    def colour(self, line: str, seconds: float) -> str:
        x, y = self.browser.place(line, seconds)
        return "#" + bytes(self.browser.value(f"""{{
            const box = byId('chart').getBoundingClientRect();
            [...byId('chart').getContext('2d').getImageData({x} - box.x, {y} - box.y + 8, 1, 1).data] }}""")[:3]).hex()

    def view(self) -> tuple[float, float]:
        first, last = self.browser.value("[page.chart.from / 1e9, page.chart.until / 1e9]")
        return round(first, 1), round(last, 1)

    def test_every_part_is_there(self) -> None:
        browser = self.show()
        self.assertEqual(browser.value("page.chart.lines.map(line => line.name)"),
                         ["cpu0", "cpu1", "gpu lane 0", "gpu lane 1", "host to gpu", "gpu to host", "gpu memory",
                          "ready tasks"])
        self.assertIn("critical path 6 s (60.0%)", self.text("facts"))
        self.assertIn("1 failed, 1 skipped", self.text("notices"))
        self.assertIn("busy 26.7%", self.text("idle"))
        self.assertIn("3 tasks have a prediction", self.text("scatter-note"))
        self.assertEqual([self.colour("cpu0", 2.5), self.colour("cpu0", 4.5), self.colour("cpu1", 9.5)],
                         ["#3b75af", "#e8852c", "#d1242f"])
        for line, seconds, tip in [("gpu lane 1", 4.4, "idle: transfer"), ("gpu memory", 6, "3 KiB"),
                                   ("host to gpu", 4.4, "A<1> 1 KiB in 750 ms"), ("ready tasks", 4, "tasks: 1")]:
            browser.mouse("mouseMoved", browser.place(line, seconds))
            self.assertIn(tip, self.text("tip"))

    def test_a_click_shows_dependencies_and_text_stays_text(self) -> None:
        browser = self.show()
        browser.click(browser.place("gpu lane 1", 6))
        for part in ["</script><script>document.title='run'</script> <!--", "transfer 750 ms", "load #1 2 s",
                     "join the end failed", "worker 2, early", "A<1> read 1 KiB"]:
            self.assertIn(part, self.text("details"))
        self.assertIn("Heddle trace", browser.value("document.title"))
        browser.press("p")
        self.assertTrue(self.text("details").startswith("load #1"))
        self.assertIn("SUCCESSORS (2)", self.text("details"))

    def test_zooming_and_moving(self) -> None:
        browser = self.show()
        browser.wheel(browser.place("cpu0", 4), -231)  # halves the view
        self.assertEqual(self.view(), (2, 7))
        browser.drag(browser.place("cpu0", 4), browser.place("cpu0", 3))
        self.assertEqual(self.view(), (3, 8))
        browser.drag(browser.place("cpu0", 4), browser.place("cpu0", 5), SHIFT)
        self.assertEqual(self.view(), (4, 5))
        browser.press("0")
        self.assertEqual(self.view(), (0, 10))

    def test_the_critical_path_and_a_search_dim_the_rest(self) -> None:
        browser = self.show()
        browser.click(browser.middle_of("show-critical"))
        self.assertEqual([self.colour("cpu0", 2.5), self.colour("cpu0", 4.5)], ["#3b75af", "#b4bcc6"])
        browser.click(browser.middle_of("show-critical"))
        browser.click(browser.middle_of("search"))
        browser.call("Input.insertText", text="LEFT")
        browser.press("Enter")
        self.assertEqual([self.colour("cpu0", 2.5), self.colour("cpu0", 4.5)], ["#b4bcc6", "#e8852c"])
        self.assertTrue(self.text("details").startswith("left #2"))

    def test_the_chart_saves_as_svg(self) -> None:
        picture = ElementTree.fromstring(self.show().value("page.chart.svg()"))
        self.assertIn("gpu lane 1", list(picture.itertext()))
        self.assertIn("#e8852c", [shape.get("fill") for shape in picture])

    def test_messages_join_the_ranks(self) -> None:
        browser = self.show(SAMPLES / "ranks-v1.trace")
        arrows = "(page.chart.svg().match(/<polyline/g) ?? []).length / 2"
        self.assertEqual(browser.value(arrows), 1)
        browser.click(browser.place("rank 1 messages", 3))
        self.assertIn("mpi_send 0>1 #0", self.text("details"))

    def test_members_are_busy_with_a_wide_task(self) -> None:
        graph, trace = self.folder / "wide.dot", self.folder / "wide.trace"
        graph.write_text("digraph { a [cost=2, cores=2]; b [cost=1]; a -> b }")
        subprocess.run([sys.argv[1], "simulate", graph, "--machine", "cpu=2", "--trace", trace], check=True,
                       capture_output=True)
        browser = self.show(trace)
        self.assertIn("busy 83.3%", self.text("idle"))
        for line in browser.value("page.chart.tracks.map(line => line.name)"):
            self.assertEqual(self.colour(line, 1), "#3b75af")
            browser.press("Escape")
            browser.click(browser.place(line, 1))
            self.assertRegex(self.text("details"), "cores 2 .* STOOD BY")

    def test_part_of_a_run(self) -> None:
        browser = self.show(SAMPLES / "story-v1.trace", "--from", "6", "--until", "9.5")
        self.assertEqual(self.view(), (6, 9.5))
        browser.mouse("mouseMoved", browser.place("gpu memory", 7))
        self.assertIn("3 KiB", self.text("tip"))
        browser.click(browser.place("cpu1", 9.2))
        self.assertIn("and 1 more", self.text("details"))

    def test_a_trace_cut_before_any_task(self) -> None:
        whole = (SAMPLES / "story-v1.trace").read_bytes()
        (self.folder / "cut").write_bytes(whole[:whole.index(b"load")])
        self.show(self.folder / "cut")
        self.assertIn("cut off", self.text("notices"))


if __name__ == "__main__":
    if not PROGRAM:
        print("skipped: Chromium is not installed")
        sys.exit(1 if "chromium" in os.environ.get("TEST_NEEDS", "").split() else 77)
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
