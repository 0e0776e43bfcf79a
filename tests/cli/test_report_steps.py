"""Steps, found in programs whose true steps are known."""

import itertools
import random
import statistics

import numpy as np
import pytest
from kineto_traces import outside_trace
from recordings import Flag, Recording
from stepped_programs import US, Program, program


def column(rows, name):
    return [row[name] for row in rows]


@pytest.fixture
def folder(warpsight):
    return warpsight.folder / "warpsight.data"


def test_work_belongs_to_the_step_that_launched_it(warpsight, folder):
    with program(folder) as run:  # the host has launched everything before the GPU ends the first step
        run.loop(8, lambda index: run.model(layers=4 if index == 5 else 3))
    rows = warpsight.table("steps")
    assert column(rows, "step") == list(range(1, 9))
    assert column(rows, "kernels") == [11] * 5 + [14, 11, 11]
    assert column(rows, "busy_ns") == [1150 * US] * 5 + [1500 * US, 1150 * US, 1150 * US]
    assert column(rows, "duration_ns")[1:] == [b - a for a, b in itertools.pairwise(run.ends)]
    assert column(rows, "launching_ns") == [4 * US * kernels for kernels in column(rows, "kernels")]
    assert set(column(rows, "phase")) == {"steady"}
    assert set(column(rows, "found_by")) == {"region"}


def test_time_and_work_between_ranges_go_to_the_next_step(warpsight, folder):
    with program(folder) as run:
        for index in range(6):
            run.think(5000 * US if index == 4 else 0)
            run.copy("HtoD", 10 * US)
            run.loop(1, lambda _: (run.model(), run.synchronize()))
    rows = warpsight.table("steps")
    assert column(rows, "copies") == [0, 1, 1, 1, 1, 1]
    assert rows[4]["idle_ns"] - rows[3]["idle_ns"] == rows[4]["duration_ns"] - rows[3]["duration_ns"] == 5000 * US


@pytest.mark.parametrize("name", ["step", None], ids=["regions", "repetition"])
def test_warm_up_is_told_from_steady_steps(warpsight, folder, name):
    scales = [30, 3, 1, 2] + [1] * 10 + [4] + [1] * 10
    with program(folder) as run:
        run.loop(len(scales), lambda index: run.model(scale=scales[index]), name)
    assert column(warpsight.table("steps"), "phase") == ["warm-up"] * 4 + ["steady"] * 21


def test_the_step_is_chosen_among_the_ranges_around_and_within_it(warpsight, folder):
    with program(folder) as run, run.region("main"):
        for _ in range(3):
            with run.region("epoch"):
                run.loop(4, lambda _: run.model(), "update")
    assert column(warpsight.table("steps"), "kernels") == [11] * 12
    assert column(warpsight.table("steps", "--step", "epoch"), "kernels") == [44] * 3
    assert len(warpsight.table("steps", "--step", "update/layer")) == 36
    refusal = warpsight.run("report", "--table", "steps", "--step", "nothing", status=1).stderr
    assert "no region matches 'nothing'" in refusal and "main/epoch" in refusal


def test_numbered_ranges_and_payloads(warpsight, folder):
    recording = Recording(folder)
    numbered, torch = Program(recording.stream(rank=0)), Program(recording.stream(rank=1))
    for index in range(5):
        with numbered.region("warmup" if index < 2 else None), numbered.region(f"Iteration {index}"):
            numbered.model()
    with torch.region("ProfilerStep", 551):
        torch.loop(3, lambda _: torch.model(), "Optimizer.step")
    recording.write()
    assert column(warpsight.table("steps", "--process", "rank:0"), "phase") == ["warm-up"] * 2 + ["steady"] * 3
    (row,) = warpsight.table("steps", "--process", "rank:1")
    assert (row["rank"], row["label"], row["kernels"]) == (1, 551, 33)


def test_marks_that_the_user_names_divide_steps(warpsight, folder):
    with program(folder) as run:
        for layers in 1, 2, 3, 4:
            run.stream.mark("tick", run.host)
            run.model(layers)
    assert column(warpsight.table("steps", "--step", "tick"), "kernels") == [5, 8, 11]


@pytest.mark.parametrize(
    ("graphs", "kernels"), [([1] * 6, [4] * 6), ([1, 2, 3] * 6, [12] * 6), ([1, 1, 2, 1, 3, 3, 2], [4] * 7)]
)
def test_graph_replays(warpsight, folder, graphs, kernels):
    with program(folder) as run:
        run.kernel("initialise", 10 * US)
        for graph in graphs:
            run.replay(graph, [(f"k{graph}", 50 * US)] * 4)
    rows = warpsight.table("steps")
    assert column(rows, "kernels") == kernels
    assert column(rows, "duration_ns") == [50 * US * count for count in kernels]
    assert set(column(rows, "found_by")) == {"graph"}


PERIODS = {
    "layers": ["embed", *["gemm", "softmax", "gemm", "norm"] * 12, "head", "loss"],
    "no kernel comes once": ["a"] * 12 + ["b"] * 12,
    "every kernel comes twice": [*"aabcbc"],
    "one kernel": ["a"],
}


@pytest.mark.parametrize("names", PERIODS.values(), ids=PERIODS)
def test_repetition_finds_the_whole_period(warpsight, folder, names):
    with program(folder) as run:
        for index in range(30):
            run.kernel(f"tune{index % 7}{index % 4}", 5 * US)
        run.loop(40, lambda _: [run.kernel(name, 20 * US) for name in names], None)
        run.kernel("save", 900 * US)
    rows = warpsight.table("steps")
    steady = [row for row in rows if row["phase"] == "steady"]
    assert len(steady) >= 37 and len(rows) <= 40 and rows[-1]["phase"] == "cut"
    assert {(row["kernels"], row["duration_ns"]) for row in steady} == {(len(names), 20 * US * len(names))}


def test_rare_logging_does_not_lengthen_the_period_and_a_pause_begins_it(warpsight, folder):
    with program(folder) as run:
        run.kernel("loss", US)
        for index in range(60):
            run.think(10_000 * US)
            run.model(layers=20)
            if index % 10 == 5:
                run.kernel("log", US)
    assert column(warpsight.table("steps"), "kernels") == [62 + (index % 10 == 5) for index in range(60)]


def test_repetition_on_two_streams_and_without_launch_times(warpsight, folder):
    rng = random.Random(1)
    recording = Recording(folder)
    raced, bare = recording.stream(), recording.stream()
    for index in range(12):
        at = 1000 * (index + 1)
        for place, name in enumerate("abcd"):
            start = at + 100 * place + rng.randrange(150) * (place % 2)
            raced.kernel(name, start + 50, start + 90, launched=at + place, stream=place % 2)
            bare.kernel(name, at + 100 * place, at + 100 * place + 40)
    recording.write()
    assert column(warpsight.table("steps"), "kernels") == [4] * 24


@pytest.mark.parametrize("names", [5, 40])
def test_random_kernels_have_no_steps(warpsight, folder, names):
    rng = random.Random(names)
    with program(folder) as run:
        for _ in range(3000):
            with run.region("aten::add"):
                run.kernel(f"k{rng.randrange(names)}", US)
    assert warpsight.table("steps") == []
    assert "No steps" in warpsight.run("report", "--table", "steps").stdout


def test_filters_narrow_the_figures_and_do_not_move_the_steps(warpsight, folder):
    with program(folder) as run:
        run.loop(10, lambda _: run.model(), None)
    whole, narrowed = warpsight.table("steps"), warpsight.table("steps", "--name", "softmax")
    assert column(narrowed, "duration_ns") == column(whole, "duration_ns")
    assert {(row["kernels"], row["busy_ns"], row["idle_ns"]) for row in narrowed} == {(3, 150 * US, 0)}
    rows = warpsight.table("steps", "--from", "3ms", "--to", "6ms")
    assert [(row["step"], row["phase"]) for row in rows] == [(3, "cut"), (4, "steady"), (5, "steady"), (6, "cut")]


def test_an_unfinished_step_is_cut(warpsight, folder):
    with program(folder) as run:
        run.loop(4, lambda _: run.model())
        run.stream.range("step", run.host, run.gpu + US, flags=Flag.UNFINISHED)
    assert column(warpsight.table("steps"), "phase") == ["steady"] * 4 + ["cut"]


@pytest.mark.parametrize("name", ["step", None], ids=["regions", "repetition"])
def test_no_step_reaches_across_a_pause_in_tracing(warpsight, folder, name):
    with program(folder) as run:
        for _ in range(2):
            start = run.host
            run.loop(5, lambda _: (run.model(), run.synchronize()), name)
            run.stream.window(start, run.host)
            run.think(10**9)
    rows = warpsight.table("steps")
    assert column(rows, "kernels") == [11] * 10
    assert max(row["duration_ns"] or 0 for row in rows) == 1156 * US
    assert (rows[5]["duration_ns"] is None) == (name is None)


def test_a_budget_leaves_the_work_of_undrawn_steps_unknown(warpsight, folder):
    with program(folder, budget=0.01) as run:
        for index in range(12):
            run.traced = index in (3, 8)
            run.columns = run.stream.draw(run.host, run.host + 1156 * US, 6) if run.traced else {}
            run.loop(1, lambda _: (run.model(), run.synchronize()))
    rows = warpsight.table("steps")
    assert column(rows, "duration_ns") == [1156 * US] * 12
    assert column(rows, "busy_ns") == [1150 * US if index in (3, 8) else None for index in range(12)]
    assert column(rows, "unseen") == [index not in (3, 8) for index in range(12)]


def test_the_spread_is_of_steady_steps_and_says_how_they_were_found(warpsight, folder):
    scales = [20, *(1 + 0.01 * (index % 5) for index in range(30))]
    recording = Recording(folder)
    stepped, stepless = Program(recording.stream()), Program(recording.stream())
    stepped.loop(len(scales), lambda index: stepped.model(scale=scales[index]))
    stepless.kernel("once", US)
    recording.write()
    times = [b - a for a, b in itertools.pairwise(stepped.ends)]
    row, other = warpsight.table("spread")
    assert [row[name] for name in ("found_by", "marker", "steps", "warm_up", "steady")] == ["region", "step", 31, 1, 30]
    assert (row["mean_ns"], row["deviation_ns"]) == (round(statistics.mean(times)), round(statistics.stdev(times)))
    assert (row["min_ns"], row["p50_ns"], row["max_ns"]) == (min(times), statistics.median_low(times), max(times))
    assert (row["slowest_step"], row["busy_percent"]) == (6, 100)
    assert (other["found_by"], other["steps"], other["mean_ns"]) == ("none", 0, None)


def test_the_slowest_step_is_explained(warpsight, folder):
    def step(index):
        with run.region("input"), run.region("load"):
            run.think(3100 * US if index == 7 else 100 * US)
        if index == 7:
            run.call("cudaMalloc", "allocate", 2000 * US)
            run.kernel("rescale", 500 * US)
        run.model()
        run.synchronize()

    with program(folder) as run:
        run.loop(12, step)
    rows = warpsight.table("slowest")
    assert set(column(rows, "step")) == {8}
    found = {(row["kind"], row["name"]): (row["excess_ns"], row["count"], row["typical_count"]) for row in rows}
    assert next(iter(found)) == ("total", "time") and found["total", "time"][0] == 5500 * US
    assert found["total", "GPU idle"][0] == 5000 * US
    assert found["host", "step/input/load"] == (3000 * US, 1, 1)
    assert found["call", "cudaMalloc"] == (2000 * US, 1, 0)
    assert found["kernel", "rescale"] == (500 * US, 1, 0)
    assert not {("kernel", "gemm"), ("region", "step/layer"), ("host", "step/input")} & set(found)


def test_more_steps_than_are_held(warpsight, folder):
    recording = Recording(folder)
    stream, start = recording.stream(), np.arange(1, 1_400_001, dtype=np.uint64) * 1000
    stream.many("range", start=start, end=start + 1000, region=stream.region("step"))
    recording.write()
    (row,) = warpsight.table("spread")
    assert (row["steps"], row["truncated"], row["mean_ns"]) == (2**20, True, 1000)
    assert column(warpsight.table("steps", "--from", "1399998us"), "step") == [1_399_999, 1_400_000]


def test_a_budget_lists_only_the_replays_that_were_drawn(warpsight, folder):
    with program(folder, budget=0.01) as run:
        for _ in range(4):
            run.think(10**7)
            run.columns = run.stream.draw(run.host, run.host + 12 * US, 50)
            run.loop(3, lambda _: run.replay(1, [("k", 100 * US)] * 2), None)
    rows = warpsight.table("steps")
    assert column(rows, "duration_ns") == [None, 200 * US, 200 * US] * 4
    assert set(column(rows, "kernels")) == {2}


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("kineto/resnet50_2021.json.gz", [("region", 6)]),
        ("hta/two_ranks", [("region", 2)] * 2),
        ("hta/cpu_only.json.gz", [("region", 1)]),
        ("tracelens/vllm_graph.json.gz", [("none", 0)]),  # one replay, whose layers are no steps
    ],
)
def test_other_tools_traces(warpsight, name, found):
    assert [(row["found_by"], row["steps"]) for row in warpsight.table("spread", outside_trace(name))] == found


@pytest.mark.parametrize("seed", range(4))
def test_disorderly_events_give_steps_that_never_overlap(warpsight, folder, seed):
    rng, recording = random.Random(seed), Recording(folder)
    stream = recording.stream(ended=seed % 2)
    for index in range(600):
        start = 10_000 + 100 * index + rng.randrange(-300, 300)
        end = rng.choice([start + rng.randrange(200)] * 20 + [0, 2**63])
        region = ("step",) * rng.randrange(3) if seed < 2 else ()
        launched = rng.choice([start - rng.randrange(900)] * 8 + [0, start + 500])
        stream.kernel("k", start, end, launched=launched, region=region, graph=seed == 3, stream=index % 3)
        if region and index % 5 == 0:
            stream.range(region, start, start + rng.randrange(900), thread=index % 3)
    stream.loss(5, start=30_000, end=31_000)
    recording.write()
    rows = [row for row in warpsight.table("steps") if row["duration_ns"] is not None]
    assert len(rows) > 20
    assert all(a["start_ns"] + a["duration_ns"] <= b["start_ns"] for a, b in itertools.pairwise(rows))
    assert warpsight.table("slowest")[0]["time_ns"] == warpsight.table("spread")[0]["max_ns"]
    assert warpsight.run("diff", folder, folder).stdout.startswith("No change beyond noise")
