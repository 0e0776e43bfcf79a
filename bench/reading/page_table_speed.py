"""The CPU time of the page's thread for its table of kernels in headless Chromium, with 100 rows and with 100,000.

.deps/venv/bin/python bench/reading/page_table_speed.py
"""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests/cli"), str(ROOT / "tests/fakes")]

pages, conftest, recordings = map(importlib.import_module, ("pages", "conftest", "recordings"))

REPEATS = 9

# Each is timed up to the end of the layout that it causes.
ACTIONS = {
    "sort by a number": "view.querySelector('[data-column=mean_ns] button').click()",
    "sort by name": "view.querySelector('[data-column=name] button').click()",
    "filter": "search.value = search.value == 'l_1' ? 'l_2' : 'l_1'; search.dispatchEvent(new Event('input'))",
    "scroll": "scroller.scrollTop = scroller.scrollTop ? 0 : 1e9; scroller.dispatchEvent(new Event('scroll'))",
}
TIMED = """() => {
    const view = document.getElementById("view-kernels");
    const search = view.querySelector("[type=search]"), scroller = view.querySelector(".scroller");
    ACTION;
    scroller.getBoundingClientRect();
}"""


def write_page(folder: Path, rows: int) -> Path:
    recording = recordings.Recording(folder / f"{rows}.data")
    stream = recording.stream()
    for i in range(rows):
        stream.kernel(f"kernel_{i}", 1000 + i * 10**6, 2000 + i * 10**6 + i * 7919 % 100_003)
    path = folder / f"{rows}.html"
    subprocess.run([conftest.BUILD / "bin/warpsight", "export", recording.write(), "-o", path], check=True)
    return path


def measure(browsing: Any, path: Path) -> dict[str, float]:
    times = {}
    page = browsing.open(path.as_uri(), "kernels")
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent_ms() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(float(each["value"]) for each in metrics if each["name"] == "ThreadTime")

    for name, action in ACTIONS.items():
        pages.go(page, "kernels?filter=&sort=")
        before = spent_ms()
        for _ in range(REPEATS):
            page.evaluate(TIMED.replace("ACTION", action))
        times[name] = (spent_ms() - before) / REPEATS
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, pages.chromium() as browser, pages.Browsing(browser, None) as tabs:
        short, long = (measure(tabs, write_page(Path(folder), rows)) for rows in (100, 100_000))
    print("| action | 100 rows | 100,000 rows | ratio |\n|---|--:|--:|--:|")
    for name in ACTIONS:
        print(f"| {name} | {short[name]:.0f} ms | {long[name]:.0f} ms | {long[name] / short[name]:.1f} |")


if __name__ == "__main__":
    main()
