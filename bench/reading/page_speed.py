#!/usr/bin/env python3
"""Measures the page of a large made-up run: its size, the time until its timeline is drawn, and how fast that pans.

Run it with .deps/venv/bin/python. It fails if the page has 15 MB, takes over 2 s or pans at under 30 frames a second.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from speed import ROOT, WORKLOADS, generate

sys.path.insert(0, str(ROOT / "tests" / "cli"))
pages = importlib.import_module("pages")

FRAMES = 120
LOADS = 3

# A sideways turn of the wheel before every frame, to the right and half as far back.
PAN = """async ([frames, pixels]) => {
    const canvas = document.querySelector(".tracks canvas");
    const began = performance.now();
    for (let i = 0; i < frames; i++) {
        const deltaX = i < frames * 2 / 3 ? pixels : -pixels;
        if (pixels) canvas.dispatchEvent(new WheelEvent("wheel", {deltaX, cancelable: true}));
        await new Promise(requestAnimationFrame);
    }
    return 1000 * frames / (performance.now() - began);
}"""

COLOURS = """() => {
    const canvas = document.querySelector(".tracks canvas");
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
}"""


def export(build: Path, folder: str, path: Path) -> tuple[float, float]:
    """Seconds of CPU time, and the peak memory in MB."""
    process = subprocess.Popen([build / "bin/warpsight", "export", "-i", folder, "-o", path], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"export failed on {folder}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def cpu_seconds(session: Any) -> float:
    """Of all of the browser's processes."""
    return float(sum(process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"]))


def view_start(page: Any) -> int:
    page.wait_for_timeout(400)
    page.wait_for_function("() => location.hash.includes('from=')")
    return int(parse_qs(page.evaluate("location.hash").partition("?")[2])["from"][0])


def pan(page: Any, session: Any) -> tuple[float, float]:
    """Frames a second, and milliseconds of CPU time a frame."""
    before, cpu = view_start(page), cpu_seconds(session)
    rate = page.evaluate(PAN, [FRAMES, 4])
    cpu = cpu_seconds(session) - cpu
    if view_start(page) <= before or page.evaluate(COLOURS) < 10:
        sys.exit("the timeline did not move, or is blank")
    return rate, 1000 * cpu / FRAMES


def zooms(index: dict[str, Any]) -> list[str]:
    """As it opens, half of the run, and just within and beyond the finest summary, where a frame has most boxes."""
    process, length = index["processes"][0], index["time"][1]
    middle = sum(index["opening"]) // 2 or length // 2
    spans = [length // 2] + [
        min(grain * pixels, length // 2) for grain in process["grains"][:1] for pixels in (1300, 650)
    ]
    return ["timeline"] + [f"timeline?from={middle - span // 2}&to={middle + span // 2}" for span in spans]


def measure(build: Path, workload: str, kernels: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="warpsight-page-") as folder:
        path = Path(folder) / "page.html"
        (Path(folder) / "run").mkdir()
        generate(build, f"{folder}/run", workload, kernels)
        export_seconds, peak = export(build, f"{folder}/run", path)
        index, size = pages.part(path, "timeline"), path.stat().st_size / 1e6
        drawn = sum(row["count"] for each in index["processes"] for row in each["rows"] if row["role"] == "work")
        if drawn < kernels:
            sys.exit(f"wrote {kernels:,} kernels, but the timeline has {drawn:,} pieces of work")
        with pages.chromium() as browser, pages.Browsing(browser, None) as browsing:
            session = browser.new_browser_cdp_session()
            loads = []
            for _ in range(LOADS):
                for context in browser.contexts:
                    context.close()
                cpu = cpu_seconds(session)
                page = browsing.open(path.as_uri(), "timeline")
                loads.append((page.evaluate("performance.now()") / 1000, cpu_seconds(session) - cpu))
            floor = page.evaluate(PAN, [FRAMES, 0])
            pans = []
            for fragment in zooms(index):
                pages.go(page, fragment)
                pans.append(pan(page, session))
        if browsing.problems:
            sys.exit(str(browsing.problems))
    seconds, cpu = (statistics.median(figures) for figures in zip(*loads, strict=True))
    rate = min(rate for rate, _ in pans)
    cells = [
        workload,
        f"{kernels:,}",
        f"{export_seconds:.1f}",
        f"{peak:.0f}",
        f"{size:.1f}",
        f"{seconds:.2f} ({cpu:.2f})",
    ]
    cells += [f"{rate:.0f} ({floor:.0f})", f"{max(ms for _, ms in pans):.1f}", f"{os.getloadavg()[0]:.1f}"]
    print("|", " | ".join(cells), "|", flush=True)
    return bool(size < 15 and seconds <= 2 and rate >= 30)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--millions", type=float, nargs="+", default=[10], help="of kernels")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["graph", "eager"])
    args = parser.parse_args()
    if min(args.millions) < 0.01:
        parser.error("--millions must be at least 0.01")
    if not (args.build / "bench/reading/reading_generate").exists():
        parser.error(f"{args.build} holds no benchmark programs; run 'make' first")
    print("| workload | kernels | export, CPU s | peak MB | page MB | drawn after, s (CPU s) ", end="")
    print("| frames/s, slowest zoom (at rest) | CPU ms a frame | load |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    met = [measure(args.build, name, round(millions * 1e6)) for name in args.workloads for millions in args.millions]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
