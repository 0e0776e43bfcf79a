"""The view Timeline in a real browser, against the report and against known runs."""

import json
import re
import urllib.error
import urllib.request
from urllib.parse import parse_qs

import numpy as np
import pytest
from conftest import ROOT
from pages import HOSTILE, drawn, go, part, part_bytes, viewing
from recordings import Recording
from stepped_programs import US, program

SYNCHRONISATION = ROOT / "tests/cli/h100-faults/synchronisation.data"
ORIGIN = 1_000_000


def state(page, after=None):
    """The state in the address, once the timeline has noted one, or another than `after`."""
    page.wait_for_function(
        "old => location.hash.includes('from=') && location.hash != old", arg=after and after["hash"]
    )
    fragment = page.evaluate("location.hash")
    values = {key: value for key, (value,) in parse_qs(fragment.partition("?")[2]).items()}
    start, end = int(values["from"]), int(values["to"])
    return values | {"hash": fragment, "from": start, "to": end, "length": end - start, "middle": (start + end) / 2}


def press(page, *keys):
    before = state(page)
    for key in keys:
        page.keyboard.press(key)
    return state(page, before)


def point(page, line, time):
    """Where a time is, on the first line whose label holds a text."""
    view, canvas = state(page), page.locator(".tracks canvas").bounding_box()
    label = page.locator(".line", has_text=line).first.bounding_box()
    return canvas["x"] + canvas["width"] * (time - view["from"]) / view["length"], label["y"] + label["height"] / 2


def colours(page, line, time):
    """The names in the palette of the pixels about such a point."""
    script = """([x, y]) => {
        const canvas = document.querySelector(".tracks canvas"), box = canvas.getBoundingClientRect();
        const copy = new OffscreenCanvas(8, 1).getContext("2d");
        copy.drawImage(canvas, Math.round(box.left - x) + 4, Math.round(box.top - y));
        const {data} = copy.getImageData(0, 0, 8, 1);
        const seen = [...new Uint32Array(data.buffer).keys()].map(
            i => "#" + [...data.slice(4 * i, 4 * i + 3)].map(part => part.toString(16).padStart(2, "0")).join(""));
        const style = getComputedStyle(document.documentElement);
        return ["compute", "copy", "fill-1", "unobserved"].filter(n => seen.includes(style.getPropertyValue("--" + n)));
    }"""
    return page.evaluate(script, point(page, line, time))


def facts(page):
    page.wait_for_selector(".pane dl")
    script = "all => all.map(each => [each.textContent, each.nextSibling.textContent])"
    return dict(page.eval_on_selector_all(".pane dt", script))


def selected(page, name):
    page.locator(".pane h2").get_by_text(name, exact=True).wait_for()
    return facts(page)


def assert_figures(page, warpsight, folder, start, end):
    """The pane of a range equals the report of that time, and gives the command for it."""
    shown = facts(page)
    times = re.search(r"--from \S+ --to \S+", page.locator(".pane code").inner_text())[0].split()
    assert [int(time.replace(".", "")[:-1]) for time in times[1::2]] == [start, end]
    summary, kernels = warpsight.summary(folder, *times), warpsight.table("kernels", folder, *times)
    report = " ".join(warpsight.run("report", folder, *times, "--table", "summary").stdout.split())
    assert summary["kernels"] > 0
    assert [shown[key] for key in ("kernels", "copies", "memsets")] == [
        f"{summary[key]:,}" for key in ("kernels", "copies", "memsets")
    ]
    assert f"kernel time {shown['kernel time']} " in report and f"busy {shown['GPU busy'].split(', ')[0]} " in report
    script = "all => all.map(cell => [cell.title, cell.nextSibling.textContent])"
    assert dict(page.eval_on_selector_all(".pane td[title]", script)) == {k["name"]: f"{k['count']:,}" for k in kernels}


def test_it_opens_on_steady_steps_and_zooms_and_pans(browse, warpsight):
    page = browse(SYNCHRONISATION, at="timeline")
    opening = state(page)
    steps = warpsight.table("steps", SYNCHRONISATION)
    whole = [s for s in steps if opening["from"] <= s["start_ns"] <= opening["to"] - s["duration_ns"]]
    assert [step["phase"] for step in whole] == ["steady"] * 3

    near = press(page, "w")
    assert (near["length"], near["middle"]) == pytest.approx((opening["length"] / 1.25, opening["middle"]), abs=2)
    right = press(page, "d")
    assert right["from"] > near["from"] and right["length"] == pytest.approx(near["length"], abs=2)
    assert press(page, "ArrowLeft")["from"] == pytest.approx(near["from"], abs=2)
    assert press(page, "]")["from"] == pytest.approx(near["from"] + whole[1]["duration_ns"], abs=2)
    assert press(page, "f")["length"] == warpsight.summary(SYNCHRONISATION)["recorded_ns"] + 1
    assert press(page, "Home")["hash"] == opening["hash"]

    x, y = point(page, "kernels", opening["from"] + opening["length"] / 4)
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    wheeled = state(page, opening)
    assert wheeled["length"] < 0.8 * opening["length"]
    assert point(page, "kernels", opening["from"] + opening["length"] / 4)[0] == pytest.approx(x, abs=1)
    page.mouse.down()
    page.mouse.move(x + 200, y)
    page.mouse.up()
    state(page, wheeled)
    assert point(page, "kernels", opening["from"] + opening["length"] / 4)[0] == pytest.approx(x + 200, abs=2)


def test_a_findings_link_and_a_dragged_range(browse, warpsight):
    page = browse(SYNCHRONISATION, at="overview")
    (finding,) = warpsight.table("findings", SYNCHRONISATION)
    page.locator(".finding").get_by_role("link", name="Show at").click()
    drawn(page, "timeline")
    view = state(page)
    assert view["middle"] == pytest.approx(finding["at_ns"], abs=1) and 1e6 < view["length"] < 4e6
    assert finding["evidence"] in page.locator(".pane").inner_text()

    wanted = [view["from"] + view["length"] * share for share in (0.13, 0.81)]
    page.mouse.move(*point(page, "kernels", wanted[0]))
    target = point(page, "kernels", wanted[1])
    page.keyboard.down("Shift")
    page.mouse.down()
    page.mouse.move(*target)
    page.mouse.up()
    page.wait_for_selector(".pane dl")
    dragged = [int(time) for time in state(page, view)["range"].split("-")]
    assert dragged == pytest.approx(wanted, abs=view["length"] / 500)
    assert_figures(page, warpsight, SYNCHRONISATION, *dragged)


def test_search_details_and_launches_with_hostile_names(browse, tmp_path):
    with program(tmp_path / "run", program=HOSTILE) as app:
        app.stream.thread(app.stream.pid, HOSTILE)
        app.stream.sample(HOSTILE, ORIGIN, 2 * ORIGIN, 5, unit=HOSTILE[:9])
        starts = []
        for _ in range(6):
            with app.region(HOSTILE):
                app.model()
                app.kernel("rare" + HOSTILE, 125 * US, grid=(4, 2, 1), stack=[("train.py", "step", 12)])
                starts.append(f"0.{app.gpu - 125 * US - ORIGIN:09}s")
    page = browse("run", at="timeline?from=0&to=3000000")
    page.keyboard.press("/")
    page.keyboard.type("RARE</")
    for key, number in ("Enter", 1), ("Enter", 2), ("Shift+Enter", 1), ("Shift+Enter", 6):
        page.keyboard.press(key)
        page.get_by_text(f"{number} of 6", exact=True).wait_for()
        assert selected(page, "rare" + HOSTILE)["start"] == starts[number - 1]
    shown = facts(page)
    assert (shown["duration"], shown["grid"], shown["region"]) == ("125 us", "4 × 2 × 1", HOSTILE)
    assert shown["launched by"] == "train.py:12"

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Its launch").wait_for()
    page.keyboard.press("l")
    assert selected(page, "cudaLaunchKernel")["start"] == f"0.{(6 * 12 - 1) * 4 * US:09}s"
    page.get_by_role("button", name="Its work").click()
    selected(page, "rare" + HOSTILE)
    page.keyboard.press(",")
    selected(page, "loss")

    go(page, "timeline?from=0&to=1000000")
    page.mouse.move(*point(page, "kernels", 150 * US))
    assert page.locator(".tooltip strong").inner_text() == "gemm"
    page.mouse.click(*point(page, "kernels", 270 * US))
    assert selected(page, "softmax")["duration"] == "50.0 us"
    page.get_by_role("button", name="1 counter").click()
    assert page.locator(".line", has_text=HOSTILE).count() == 3 and page.locator("img").count() == 0


def test_unobserved_time_is_not_idle_and_overlap_counts_once(browse, warpsight, tmp_path):
    rec = Recording(tmp_path / "run")
    stream = rec.stream()
    at = lambda us: ORIGIN + us * US  # noqa: E731
    stream.window(at(0), at(400))
    stream.window(at(600), at(1000))
    stream.kernel("first", at(0), at(100))
    stream.kernel("dependent", at(50), at(200))
    stream.copy("HtoD", at(180), at(300), stream=8)
    stream.kernel("last", at(900), at(1000))
    stream.sample("gpu.busy", at(0), at(300), 0)
    stream.sample("gpu.busy", at(700), at(1000), 50)
    rec.write()
    page = browse("run", at="timeline?from=0&to=1000000&range=70000-950000")
    assert facts(page)["GPU busy"] == "280 us, 31.8%"
    assert_figures(page, warpsight, tmp_path / "run", 70000, 950000)
    page.keyboard.press("Escape")
    drawn(page)
    seen = {us: colours(page, "GPU 0", us * US) for us in (120, 250, 350, 500, 800)}
    assert seen == {120: ["compute"], 250: ["copy"], 350: ["fill-1"], 500: ["unobserved"], 800: ["fill-1"]}
    assert [colours(page, "gpu.busy", us * US) for us in (150, 500)] == [[], ["unobserved"]]
    page.mouse.click(*point(page, "overlapping", 150 * US))
    selected(page, "dependent")


STEPS, STEP_KERNELS, STEP_NS, SLOW_STEP = 900, 1000, 10_000_000, 100


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More kernels than a page holds, each 6 us long and 10 us after the last. One step ends 3 ms late."""
    rec = Recording(tmp_path_factory.mktemp("large") / "run")
    stream = rec.stream()
    steps = ORIGIN + np.arange(STEPS + 1) * STEP_NS + (np.arange(STEPS + 1) > SLOW_STEP) * 3_000_000
    stream.many("range", start=steps[:-1], end=steps[1:], region=stream.region("step"), thread=stream.pid)
    starts = (steps[:-1, None] + np.arange(STEP_KERNELS) * 10 * US).ravel()
    names = np.resize([stream.string(name) for name in ("even", "odd")], len(starts))
    columns = {
        "name": names,
        "device": stream.device(),
        "stream": 7,
        "launched": starts,
        "region": stream.region("step"),
    }
    stream.many("work", start=starts, end=starts + 6 * US, **columns)
    return rec.write()


def test_a_large_run_says_where_it_is_summarised(browse, warpsight, large):
    page = browse(large, at="timeline")
    (process,) = part(warpsight.folder / "page-1.html", "timeline")["processes"]
    windows = process["windows"]
    assert process["slowest"][0] == [SLOW_STEP * STEP_NS, (SLOW_STEP + 1) * STEP_NS + 3_000_000]
    for start, end in process["slowest"][0], (state(page)["from"], state(page)["to"]):
        assert any(first <= start and end <= last for first, last in windows)
    assert page.locator(".notice").is_hidden()
    start, end = process["slowest"][0]
    go(page, f"timeline?from={start}&to={end}&range={start}-{end}")
    assert facts(page)["kernels"] == "1,000"
    assert_figures(page, warpsight, large, start, end)

    edges = [0, *(time for window in windows for time in window), STEPS * STEP_NS]
    first, last = max(zip(edges[::2], edges[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
    start = (first + last) // 2
    end = start + 2 * STEP_NS
    go(page, f"timeline?from={start}&to={end}&range={start}-{end}&search=odd")
    assert "Summarised here" in page.locator(".notice").inner_text()
    assert "partial" in page.locator(".toolbar .tally").inner_text()
    assert "Approximate" in page.locator(".pane").inner_text()
    assert int(facts(page)["pieces of work"].removeprefix("~").replace(",", "")) == pytest.approx(2000, abs=3)
    page.get_by_role("button", name="Nearest full detail").click()
    page.wait_for_selector(".notice", state="hidden")

    page = browse(large, served=True, at=f"timeline?from={start}&to={end}&range={start}-{end}")
    assert facts(page)["kernels"] == "2,000"
    assert_figures(page, warpsight, large, start, end)
    page.wait_for_selector(".notice", state="hidden")
    page.mouse.click(*point(page, "kernels", start + STEP_NS))
    page.locator(".pane h2").get_by_text(re.compile("^(even|odd)$")).wait_for()
    assert facts(page)["duration"] == "6.00 us"


def test_slices_that_all_differ_get_less_room(warpsight, tmp_path):
    rec = Recording(tmp_path / "run")
    stream = rec.stream()
    number = np.arange(150_000)
    starts = ORIGIN + number * US
    stream.many(
        "work", start=starts, end=starts + 600, name=stream.string("k"), device=stream.device(), grid_x=number + 1
    )
    warpsight.run("export", rec.write(), "-o", "page.html")
    (process,) = part(warpsight.folder / "page.html", "timeline")["processes"]
    detail = json.loads(part_bytes(warpsight.folder / "page.html", "timeline/0/0").partition(b"\0")[0])
    within = number[np.any([(number * US + 600 >= a) & (number * US <= b) for a, b in process["windows"]], axis=0)]
    assert 10_000 < len(within) < 100_000 and process["rows"][0]["count"] == len(number)
    grids = [arguments["grid"] for category, _, _, arguments in detail["kinds"] if category == "kernel"]
    assert grids == [f"{n + 1} × 0 × 0" for n in within]


def test_many_ranks_are_folded_and_a_search_unfolds_one(browse, tmp_path):
    rec = Recording(tmp_path / "run")
    for rank in range(12):
        stream = rec.stream(rank=rank, host=f"node{rank}")
        stream.kernel("gemm", ORIGIN, ORIGIN + 100 * US)
        stream.kernel("odd_one" if rank == 9 else "gemm", ORIGIN + 200 * US, ORIGIN + 300 * US)
    rec.write()
    page = browse("run", at="timeline")
    unfolded = page.locator(".line.process[aria-expanded=true]")
    assert page.locator(".line.process").count() == 12 and unfolded.count() == 1
    assert [colours(page, "rank 5", us * US) for us in (50, 150)] == [["compute"], ["fill-1"]]
    go(page, "timeline?search=odd_one")
    selected(page, "odd_one")
    assert "rank 9" in unfolded.last.inner_text()
    unfolded.last.press("Enter")
    assert unfolded.count() == 1
    go(page, "timeline?at=150000&rank=11")
    assert unfolded.last.inner_text() == "rank 11: app"


def test_an_imported_trace(browse, warpsight):
    trace = ROOT / "tests/cli/h100-nccl-kineto"
    page = browse(trace, at="timeline")
    view = state(page)
    page.keyboard.press("m")
    assert_figures(page, warpsight, trace, view["from"], view["to"])


def test_bad_requests_are_refused(warpsight):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with viewing(warpsight, SYNCHRONISATION) as address:
        for query, cause in [("to=5", "'from'"), ("from=5&to=5", "below 'to'"), ("from=0&to=5&stream=99", "'stream'")]:
            with pytest.raises(urllib.error.HTTPError) as refusal:
                opener.open(f"{address}timeline?{query}")
            assert refusal.value.code == 400 and cause in refusal.value.read().decode()
