"""How long the HTML of a large trace takes to open, to zoom and to select in, in headless Chromium.

Usage: zoom.py HEDDLE [SCREENSHOT.png]. The trace is of a Cholesky factorisation of a million tasks.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "trace"))
from browser import Browser  # noqa: E402

STEPS = 40


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def processor_seconds(browser: Browser) -> float:
    """Of the page's own thread, which is the one that would freeze."""
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def measure(browser: Browser, page: Path) -> None:
    browser.call("Performance.enable", timeDomain="threadTicks")
    seconds = timed(lambda: browser.open(page))
    opening = processor_seconds(browser)
    tasks = browser.value("page.chart.rec.summary.task_count")
    print(f"open     {seconds:.1f} s, {opening:.1f} s of processor time, for {tasks} tasks")
    if len(sys.argv) > 2:
        browser.screenshot(Path(sys.argv[2]))
    line, middle = browser.value("[page.chart.lines[0].name, (page.chart.from + page.chart.until) / 2e9]")
    place = browser.place(line, middle)
    # Each time runs from the input to two frames later, so 33 ms is the least at 60 frames a second.
    before = processor_seconds(browser)
    steps = [timed(partial(browser.wheel, place, -100 if i < STEPS else 100)) for i in range(2 * STEPS)]
    print(f"zoom     median {1e3 * statistics.median(steps):.0f} ms, worst {1e3 * max(steps):.0f} ms; "
          f"{1e3 * (processor_seconds(browser) - before) / len(steps):.0f} ms of processor time a step")
    print(f"select   {1e3 * timed(lambda: browser.value('page.select(1000)')):.0f} ms")
    if browser.problems:
        sys.exit("\n".join(browser.problems))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace, page = Path(folder) / "run.trace", Path(folder) / "run.html"
        subprocess.run([sys.argv[1], "run", "cholesky", "--size", "2896", "--tile", "16", "--cuda", "0",
                        "--opencl", "0", "--trace", trace], check=True, stdout=subprocess.DEVNULL)
        seconds = timed(lambda: subprocess.run([sys.argv[1], "trace", trace, "-o", page], check=True))
        print(f"convert  {seconds:.1f} s, {trace.stat().st_size / 1e6:.0f} MB to {page.stat().st_size / 1e6:.0f} MB")
        browser = Browser()
        try:
            measure(browser, page)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
