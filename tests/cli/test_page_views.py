"""The page's views Hotspots, Source, Stacks, Memory, Ranks and Diff, in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
from cubin_files import CUBINS, add_cubin, marked
from jobs import MS, Job, train
from pages import HOSTILE, drawn, go, grid, part
from recordings import Recording
from stepped_programs import US, program
from test_report_memory import MB, Program, leaking
from test_report_stacks import Launches, at

HERE = Path(__file__).parent
FAULTS = HERE / "h100-faults"
VIEWS = ["hotspots", "source", "stacks", "memory", "ranks", "diff"]


def text(page, selector):
    return " ".join(page.locator(f"{selector}:visible").first.inner_text().split())


def boxes(page, which=""):
    """The share of the graph's width that each box has, by its words."""
    script = """boxes => Object.fromEntries(boxes.map(
        box => [box.ariaLabel, Math.round(100 * (box.offsetWidth + 1) / box.parentNode.offsetWidth)]))"""
    return page.locator(f"[data-box]{which}:visible").evaluate_all(script)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose(page, words):
    """Presses a button that is a link to another state of the view."""
    page.evaluate("delete document.body.dataset.shown")
    page.get_by_role("button", name=words).click()
    drawn(page)


def shown_by_report(warpsight, table, folder):
    """The report's rows, as the words of each."""
    lines = warpsight.run("report", "-t", table, "-i", folder, env={"COLUMNS": 400}).stdout.splitlines()
    return [re.split(r"\s{2,}", line.strip()) for line in lines[1:]]


def test_the_icicle_zooms_and_searches_by_mouse_and_keys(browse, tmp_path):
    run = Launches(tmp_path / "run").add(5, "gemm", region=("step", "mlp.0")).add(3, "gemm", region=("step", "mlp.1"))
    run.add(1, HOSTILE, region=("step", "head.1")).add(1, "gemm").write()
    page = browse("run", at="hotspots")
    whole = {"all: 10.0 us": 100, "step: 9.00 us": 90, "mlp.*: 8.00 us": 80, "gemm: 8.00 us": 80, "gemm: 1.00 us": 10}
    assert boxes(page) == whole | {"head.1: 1.00 us": 10, f"{HOSTILE}: 1.00 us": 10}

    page.get_by_role("treeitem", name="head.1").click()
    assert boxes(page) == dict.fromkeys(
        ["all: 10.0 us", "step: 9.00 us", "head.1: 1.00 us", f"{HOSTILE}: 1.00 us"], 100
    )
    press(page, "ArrowDown")
    assert text(page, ".flame .detail").startswith(f"{HOSTILE} 1.00 us · 10.0% of all")
    assert page.locator("img").count() == 0
    press(page, "Escape", "ArrowDown", "ArrowDown", "Enter")
    zoomed = boxes(page)
    assert zoomed["gemm: 8.00 us"] == 100
    page.reload()
    drawn(page)
    assert boxes(page) == zoomed

    page.get_by_role("button", name="Zoom out").click()
    page.get_by_role("searchbox").fill("GEMM")
    assert text(page, ".flame [role=status]") == "2 matches: 9.00 us, 90.0%"
    assert boxes(page, ".match") == {"gemm: 8.00 us": 80, "gemm: 1.00 us": 10}
    page.get_by_role("searchbox").fill("m")  # in the region, and in the kernel within it
    assert text(page, ".flame [role=status]") == "4 matches: 10.0 us, 100.0%"
    choose(page, "Apart")
    assert boxes(page).items() >= {"mlp.0: 5.00 us": 50, "mlp.1: 3.00 us": 30}.items()

    flags = {"hotspots": "--counters", "source": "--pc", "stacks": "--stacks", "memory": "--memory"}
    for view, flag in (flags | {"ranks": "torchrun", "diff": "--baseline"}).items():
        go(page, view)
        assert flag in text(page, ".no-data code")


def test_kernels_stand_between_the_limits_where_the_report_puts_them(browse, warpsight):
    folder = FAULTS / "memory-bound.data"
    placed = [row for row in warpsight.table("kernels", folder) if row["dram_busy"] is not None]
    page = browse(folder, at="hotspots")
    assert [(row["verdict"], row["dram_busy"]) for row in grid(page, "limits")] == [
        (row["verdict"], f"{row['dram_busy']:.1f}%") for row in placed
    ]
    assert {row["verdict"] for row in placed} == {"memory-bound", "compute-bound"}
    memory, compute = page.locator(".limits .limit").first.get_attribute("d").split("M")[1:]
    right, up = float(memory.split()[0]), float(compute.split()[1].partition("H")[0])
    for number, row in enumerate(placed):
        circle = page.locator(f".limits g[data-row='{number}'] circle")
        place = float(circle.get_attribute("cx")) > right, float(circle.get_attribute("cy")) < up
        assert place == (row["verdict"] == "memory-bound", row["verdict"] == "compute-bound")


def test_source_has_the_samples_of_annotate_and_its_text_stays_text(browse, warpsight, tmp_path):
    chase, sources = marked("stalls.cu", "chase"), tmp_path / "sources"
    sources.mkdir()
    (sources / "stalls.cu").write_text((CUBINS / "stalls.cu").read_text().replace("/* mark: chase */", HOSTILE))
    rec = Recording(tmp_path / "run")
    cubin, stream = add_cubin(rec.folder, "stalls"), rec.stream()
    stream.kernel("chase", 1000, 1300, region="a")
    stream.kernel("meet", 1400, 1900, region="a")
    stream.stall("chase", 0xD0, "long_scoreboard", 800, 500, cubin=cubin)
    stream.stall("chase", 0xD0, HOSTILE, 160, cubin=cubin)
    stream.stall("chase", 0, "imc_miss", 40, cubin=cubin)
    stream.stall("meet", 0xE0, "barrier", 200, cubin=cubin)
    rec.write()
    page = browse("run", "--source-dir", sources, at="hotspots")
    lines = {"chase: 1,000 samples": 83, f"stalls.cu:{chase}: 960 samples": 80, "long_scoreboard: 800 samples": 67}
    assert boxes(page).items() >= lines.items()
    page.get_by_role("treeitem", name=f"stalls.cu:{chase}:").click()
    page.locator(".flame .detail").get_by_role("link", name="Source").click()
    drawn(page, "source")

    chosen = page.locator(".source-view tr[aria-selected] td")
    share, samples, number, source, _, stall = chosen.all_inner_texts()
    assert (share, samples, number, stall) == ("96.0%", "960", str(chase), "long_scoreboard 83%")
    assert " ".join(source.split()) == f"at = next[at]; {HOSTILE}"
    assert "long_scoreboard 83.3% 800 Warps wait for data" in text(page, ".line-detail")
    assert f"{HOSTILE} 16.7% 160" in text(page, ".line-detail")
    assert page.locator("img").count() == 0
    annotated = warpsight.run("annotate", "-i", "run", "--no-sass", "--source-dir", sources).stdout
    assert text(page, ".advice") in " ".join(annotated.split())
    shades = "rows => rows.map(row => parseFloat(row.style.getPropertyValue('--shade')))"
    cold, hot = page.locator("tr.source.sampled").evaluate_all(shades)
    assert 0 < cold < hot
    press(page, "ArrowRight")
    assert chosen.all_inner_texts()[:2] == ["4.0%", "40"]

    press(page, "/", "m", "e", "e", "Enter")
    page.wait_for_selector(".source-view h2:text-is('meet')")
    assert text(page, ".source-view .figures").startswith("200 samples, 16.7% of all")
    go(page, "hotspots?by=time")
    assert boxes(page).keys() == {"all: 800 ns", "a: 800 ns", "meet: 500 ns", "chase: 300 ns"}


def test_stacks_fold_the_framework_and_list_operators(browse, warpsight, tmp_path):
    product = {"operator": "aten::mm", "shapes": "[[1000,500],[500,2000]]"}
    run = Launches(tmp_path / "run").add(6, ns=10_000, stack=at(12), **product)
    run.add(3, ns=10_000, stack=at(30), forward_stack=at(12), **product)
    run.add(1, "fill", 10_000, stack=at(7, HOSTILE), operator=HOSTILE, shapes=HOSTILE).write()
    page = browse("run", at="stacks")
    folded = boxes(page)
    assert folded.items() >= {"train.py:12  step: 90.0 us": 90, "(backward): 30.0 us": 30}.items()
    assert folded[f"train.py:7  {HOSTILE}: 10.0 us"] == 10
    assert not any("linear.py" in words for words in folded)
    assert [(row["operator"], row["shapes"], row["gpu_ns"], row["tflops"]) for row in grid(page, "operators")] == [
        ("aten::mm", "1000×500, 500×2000", "90.0 us", "200"),
        (HOSTILE, HOSTILE, "10.0 us", "-"),
    ]
    for row, reported in zip(grid(page, "lines"), shown_by_report(warpsight, "stacks", "run"), strict=False):
        assert {row["gpu_ns"], row["share_percent"], row["kernels"]} <= set(reported)
    page.locator("table[aria-label=lines] tr[data-row='0']").click()
    assert text(page, ".flame [role=status]") == "1 match: 90.0 us, 90.0%"
    choose(page, "All frames")
    assert boxes(page)["linear.py:130  Linear.forward: 90.0 us"] == 90
    assert page.locator("img").count() == 0


def test_memory_shows_what_was_live_at_the_peak_and_at_the_failure(browse, warpsight, tmp_path):
    run = leaking(tmp_path / "run", pool="tensors")
    run.row("refused", 900 * MB, 23, pool="tensors", region=HOSTILE)
    folder = run.write()
    page = browse(folder, at="memory")
    assert "A request for 900 MB of tensors on GPU 0 from train.py:23" in text(page, ".chart-lead")
    assert page.locator(".memory .mark").all_text_contents() == ["peak 613 MB", "a request for 900 MB failed"]
    assert text(page, ".memory .summary") == "100 MB train.py:10 20.0 MB train.py:21"
    page.get_by_role("button", name="At the peak", exact=True).click()
    assert [(row["place"], row["at_peak_bytes"]) for row in grid(page, "holders")] == [
        ("train.py:22", "500 MB"),
        ("train.py:10", "100 MB"),
        ("train.py:21", "8.00 MB"),
        ("train.py:20", "5.00 MB"),
    ]
    assert page.locator("img").count() == 0

    def stretch():
        return [int(ns) for ns in re.search(r"from=(\d+)&to=(\d+)", page.evaluate("location.hash")).groups()]

    page.get_by_role("button", name="Steps at the peak").click()
    start, end = stretch()
    assert start < warpsight.table("pools", folder)[0]["peak_at_ns"] < end < start + 3.1 * MS
    assert page.locator(".memory .mark").all_text_contents() == ["peak 613 MB"]
    press(page, "w")
    assert abs(stretch()[1] - stretch()[0] - (end - start) / 2) <= 1
    press(page, "0")
    chart = page.locator(".memory .chart").bounding_box()
    page.mouse.move(chart["x"] + 0.8 * chart["width"], chart["y"] + 100)
    page.mouse.down()
    page.mouse.move(chart["x"] + 0.9 * chart["width"], chart["y"] + 100)
    assert re.search(r"used 1[12]\d MB reserved 614 MB", text(page, ".tooltip"))
    page.mouse.up()
    assert stretch()[0] > end
    assert page.locator(".memory .mark").count() == 0


def test_a_long_memory_curve_keeps_its_extremes_and_is_served_in_full(browse, warpsight, tmp_path):
    run = Program(tmp_path / "run")
    for turn in range(10_000):
        run.allocate(777 * MB if turn == 4321 else MB + turn)()
    folder = run.write()
    warpsight.run("export", "-o", "page.html", folder)
    (curve,) = [pool["curve"] for pool in part(warpsight.folder / "page.html", "memory")]
    used = curve["levels"][1::3]
    assert (curve["changes"], min(used), max(used), used[-1]) == (20_000, 0, 777 * MB, 0)
    assert len(used) < 15_000
    page = browse(folder, at="memory", served=True)
    assert text(page, ".curve .chart-note").startswith("Of 20,000 changes")
    peak_ns = warpsight.table("pools", folder)[0]["peak_at_ns"]
    go(page, f"memory?from={peak_ns - MS}&to={peak_ns + MS}")
    assert page.locator(".curve .chart-note").text_content() == ""
    assert page.locator(".memory .mark").all_text_contents() == ["peak 777 MB"]


def test_the_heat_map_shows_the_straggler_of_two_real_ranks(browse, warpsight):
    folder = HERE / "h100-nccl.data"
    page = browse(folder, at="ranks")
    assert text(page, ".chart-lead").startswith("Rank 1 on vm keeps the others waiting: waits for data.")
    page.locator(".heat canvas").focus()
    press(page, "ArrowUp", "ArrowRight")
    (step,) = [row for row in warpsight.table("rank_steps", folder) if (row["rank"], row["step"]) == (0, 3)]
    duration, own, wait = (f"{step[name] / MS:.1f} ms" for name in ("duration_ns", "own_ns", "wait_ns"))
    assert (
        text(page, ".heat .detail") == f"Rank 0, step 3 {duration}: {own} its own, {wait} waiting for others Timeline"
    )
    link = page.locator(".heat .detail a").get_attribute("href")
    assert link == f"#timeline?from={step['start_ns']}&to={step['start_ns'] + step['duration_ns']}&rank={step['rank']}"
    warmth = """canvas => [0.35, 0.7].map(y => {
        const pen = new OffscreenCanvas(1, 1).getContext("2d");
        pen.drawImage(canvas, 20 - canvas.width, -Math.round(y * canvas.height));
        const [red, , blue] = pen.getImageData(0, 0, 1, 1).data;
        return Math.sign(red - blue);
    })"""
    assert page.locator(".heat canvas").evaluate(warmth) == [-1, 1]
    page.get_by_role("button", name="Waiting for others").click()
    assert page.locator(".heat canvas").evaluate(warmth) == [1, -1]


def test_many_steps_share_columns_of_the_heat_map(warpsight, tmp_path):
    folder = train(Job(2), steps=600, slow={1: 1.5}).write(tmp_path / "job")
    warpsight.run("export", "-o", "page.html", folder)
    steps = part(warpsight.folder / "page.html", "ranks")
    assert (steps["stride"], [len(lane["cells"]) for lane in steps["lanes"]]) == (2, [300, 300])
    own = {(row["rank"], row["label"]): row["own_ns"] for row in warpsight.table("rank_steps", folder)}
    for lane in steps["lanes"]:
        for column, cell in enumerate(lane["cells"]):
            assert abs(2 * cell[5] - own[lane["rank"], 2 * column] - own[lane["rank"], 2 * column + 1]) <= 1


def test_the_heat_map_has_every_rank_of_a_table_too_long_for_the_page(warpsight, tmp_path):
    rec = Recording(tmp_path / "job")
    for rank in range(8):
        stream, step_ns = rec.stream(rank=rank, pid=100 + rank), (100 + rank) * US
        starts = MS + np.arange(13_000) * step_ns
        step, device = stream.region("step"), stream.device(uuid=f"GPU-{rank}")
        stream.many("range", start=starts, end=starts + step_ns - 1, region=step, thread=stream.pid)
        shared = {"name": stream.string("gemm"), "device": device, "region": step}
        stream.many("work", start=starts + US, end=starts + 90 * US, launched=starts + 10, **shared)
    warpsight.run("export", "-o", "page.html", rec.write())
    assert part(warpsight.folder / "page.html", "table/rank_steps")["left_out"] > 4000
    lanes = part(warpsight.folder / "page.html", "ranks")["lanes"]
    assert [lane["rank"] for lane in lanes] == list(range(8))
    for lane in lanes:
        assert len(lane["cells"]) <= 512
        assert sum(cell[2] for cell in lane["cells"]) == 13_000
        assert {cell[4] for cell in lane["cells"][1:-1]} == {(100 + lane["rank"]) * US}


def test_a_tree_of_many_boxes_keeps_its_sum_and_says_what_it_left_out(browse, tmp_path):
    run = Launches(tmp_path / "run").add(1, "large", 75 * MS)
    for number in range(25_000):
        run.add(1, f"k{number}")
    run.write()
    page = browse("run", at="hotspots")
    assert boxes(page) == {"all: 100 ms": 100, "large: 75.0 ms": 75, "(5,002 smaller, left out): 5.00 ms": 5}
    assert "The 5,002 smallest boxes are not in this page" in text(page, ".flame .chart-note")


def test_diff_has_the_figures_of_the_verb_and_shows_noise_as_noise(browse, warpsight):
    for name, us in ("a", 100), ("b", 200):
        with program(warpsight.folder / name) as run:
            run.loop(
                20,
                lambda _, run=run, us=us: [run.kernel(HOSTILE, us * US), run.kernel("same", (300 + us // 100) * US)],
                "step",
            )
    tables = json.loads(warpsight.run("diff", "-f", "json", "a", "b").stdout)
    page = browse("b", "--baseline", "a", at="diff")
    assert text(page, ".diff h1") == tables["verdict"][0]["text"]
    assert [(row["name"], row["verdict"]) for row in grid(page, "totals")] == [
        (row["name"], row["verdict"]) for row in tables["totals"]
    ]
    columns = ("name", "a_ns", "b_ns", "change_percent", "verdict")
    assert [[row[name] for name in columns] for row in grid(page, "kernels")] == [
        [HOSTILE, "100 us", "200 us", "+100.0%", "slower"],
        ["same", "301 us", "302 us", "+0.3%", "noise"],
    ]
    within = """bars => bars.map(({children: [band, change]}) =>
        [change.className, change.getBoundingClientRect().right <= band.getBoundingClientRect().right])"""
    bars = page.locator("table[aria-label=kernels] .against-noise")
    assert bars.evaluate_all(within) == [["bad", False], ["muted", True]]
    assert page.locator("img").count() == 0


def test_every_view_draws_an_imported_job_in_the_dark(browse):
    traces = HERE / "h100-nccl-kineto"
    page = browse(traces, "--baseline", traces, dark=True)
    for view in VIEWS:
        go(page, view)
    assert text(page, ".diff .columns").endswith("Nothing changed by more than noise.")
    go(page, "ranks")
    assert text(page, ".chart-lead").startswith("Rank 1 keeps the others waiting")
    go(page, "memory")
    assert "profile_memory=True" in text(page, ".no-data")
