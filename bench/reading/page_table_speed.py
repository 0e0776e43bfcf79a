"""Times the page's table of kernels in headless Chromium, with 100 rows and with 100,000.

.deps/venv/bin/python bench/reading/page_table_speed.py
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests/cli"), str(ROOT / "tests/fakes")]

import pages  # noqa: E402
from conftest import BUILD  # noqa: E402
from recordings import Recording  # noqa: E402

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
    const start = performance.now();
    ACTION;
    scroller.getBoundingClientRect();
    return performance.now() - start;
}"""


def write_page(folder: Path, rows: int) -> Path:
    recording = Recording(folder / f"{rows}.data")
    stream = recording.stream()
    for i in range(rows):
        stream.kernel(f"kernel_{i}", 1000 + i * 10**6, 2000 + i * 10**6 + i * 7919 % 100_003)
    path = folder / f"{rows}.html"
    subprocess.run([BUILD / "bin/warpsight", "export", recording.write(), "-o", path], check=True)
    return path


def measure(browsing: Any, path: Path) -> dict[str, float]:
    times = {}
    page = browsing.open(path.as_uri(), "kernels")
    for name, action in ACTIONS.items():
        pages.go(page, "kernels?filter=&sort=")
        times[name] = statistics.median(page.evaluate(TIMED.replace("ACTION", action)) for _ in range(9))
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, pages.chromium() as browser, pages.Browsing(browser, None) as tabs:
        short, long = (measure(tabs, write_page(Path(folder), rows)) for rows in (100, 100_000))
    print("| action | 100 rows | 100,000 rows | ratio |\n|---|--:|--:|--:|")
    for name in ACTIONS:
        print(f"| {name} | {short[name]:.0f} ms | {long[name]:.0f} ms | {long[name] / short[name]:.1f} |")


if __name__ == "__main__":
    main()
