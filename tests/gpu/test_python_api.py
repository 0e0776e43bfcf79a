"""The Python package on a GPU: against kernels of known length, and against the frameworks' own timers."""

import ctypes
import json
import os
import sys

import pytest
from recorder import HERE, need_modules

ROOT = HERE.parents[1]
TIMEOUT_S = 90
REPLAYS = 20
SPINS_NS = {"layer0/attention": 200_000, "layer0/mlp": 250_000, "layer1/attention": 300_000, "layer1/mlp": 350_000}


def run(recorder, program, *words, recorded=False, **variables):
    """A Recording; unless `recorded`, only its `printed` means anything."""
    environment = {
        "PYTHONPATH": ROOT / "python",
        "WARPSIGHT_BUILD": recorder.build,
        "CUPY_CACHE_DIR": recorder.folder / "cupy",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_FLAGS": "--xla_gpu_autotune_level=0",
        "OMP_NUM_THREADS": 1,
        **variables,
    }
    command = [sys.executable, HERE / "programs" / program, *words]
    process = recorder.spawn(recorder.record_command(*command) if recorded else command, environment)
    return recorder.collect(process, timeout_s=TIMEOUT_S)


@pytest.mark.serial
@pytest.mark.parametrize("recorded", [False, True], ids=["alone", "recorded"])
def test_every_node_of_a_pytorch_graph_has_its_path_and_length(recorder, recorded):
    need_modules("torch", "cupy")
    done = run(recorder, "api_torch_graph.py", recorded=recorded)
    named = done.printed["named"]
    assert (done.printed["total"], done.printed["lost"]) == (REPLAYS + 1, 0)
    eager = named.pop("step", {"node": []})["node"]  # Some versions of PyTorch seed their generator before a replay.
    assert not any(eager)
    assert set(named) == {*SPINS_NS, "count"}
    replays = sorted(set(named["count"]["replay"]))
    assert len(replays) == REPLAYS
    for spans in named.values():
        assert sorted(spans["replay"]) == replays
        assert len(set(spans["node"])) == 1
    for path, ns in SPINS_NS.items():
        print(path, min(named[path]["duration_ns"]), max(named[path]["duration_ns"]))
        assert named[path]["duration_ns"] == pytest.approx([ns] * REPLAYS, rel=0.02)
    if recorded:
        regions = {row["path"]: row for row in done.table("regions")}
        assert regions["step"]["kernels"] == REPLAYS * len(named) + len(eager)
        assert {regions[f"step/{path}"]["kernels"] for path in named} == {REPLAYS}
        for path, ns in SPINS_NS.items():
            assert regions[f"step/{path}"]["gpu_ns"] == pytest.approx(REPLAYS * ns, rel=0.02)
        done.assert_whole()


@pytest.mark.serial
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_measure_agrees_with_the_frameworks_timer_and_leaves_it_working(recorder, framework):
    need_modules(framework)
    # Two copies of CUPTI can't take turns, so it has to be the framework's own.
    printed = run(recorder, "api_peers.py", framework, WARPSIGHT_CUPTI="").printed
    print(json.dumps(printed))
    theirs = printed["theirs"]
    assert theirs["kernels"] > 0
    assert printed["ours"] == pytest.approx(theirs, rel=0.02)
    # torch.profiler keeps CUPTI for good. JAX gives it back.
    if framework == "jax" or "busy" not in printed["ours_again"]:
        assert printed["ours_again"] == pytest.approx(theirs, rel=0.05)


@pytest.mark.parametrize(
    ("wish", "turns", "wanted"),
    [
        ("", "measure several timer classic several", ["several", True, "several", True, False]),
        ("", "timer classic measure timer", ["several", True, "classic", "classic"]),
        ("", "classic timer measure classic", [True, "classic", "classic", True]),
        ("", "finalize several measure classic", ["classic", True, "classic", True]),
        ("classic", "timer classic measure", ["classic", True, "classic"]),
        ("classic", "several measure timer several", [True, "classic", "classic", False]),
    ],
)
def test_tools_take_turns_at_a_cupti_with_both_interfaces(recorder, wish, turns, wanted):
    need_modules("cupy")
    cupti = os.environ.get("WARPSIGHT_TEST_CUPTI")
    if not cupti or not hasattr(ctypes.CDLL(cupti), "cuptiGetTimestamp_v2"):
        pytest.skip("name a CUPTI 13.3 or later in WARPSIGHT_TEST_CUPTI")
    assert run(recorder, "api_turns.py", *turns.split(), WARPSIGHT_CUPTI_INTERFACE=wish).printed == wanted


@pytest.mark.parametrize("recorded", [False, True], ids=["alone", "recorded"])
def test_all_observers_run_at_once(recorder, recorded):
    need_modules("cupy")
    done = run(recorder, "api_timers.py", "all_at_once", recorded=recorded)
    printed = done.printed
    assert printed["measured"] == ["spin"] * 3
    assert printed["named"] == {"timed": 3, "paused": 1, "resumed": 1}
    assert printed["kinds"] == ["COPY", "MEMSET"]
    assert {path: count for path, count in printed["regions"].items() if count} == {"timed": 3, "resumed": 1}
    if recorded:
        assert done.kernels_by_region() == {"warmup": 1, "timed": 3, "paused": 1, "resumed": 1}
        done.assert_whole()


@pytest.mark.parametrize(("case", "timings"), [("in_a_row", 200), ("finalized", 6)])
def test_timings_in_a_row_each_get_their_own_kernels(recorder, case, timings):
    need_modules("cupy")
    printed = run(recorder, "api_timers.py", case).printed
    assert printed["counts"] == [1 + i % 3 for i in range(timings)]
    assert printed["interface"] in ("classic", "several")


@pytest.mark.serial
def test_work_that_outlives_the_last_timer_is_nothing_to_the_next(recorder):
    need_modules("cupy")
    clean = {"outlives": True, "named": {"ours": 1}, "lost": 0, "untimed": 0}
    assert run(recorder, "api_timers.py", "outlived").printed == {"before": clean, "under": clean}


@pytest.mark.serial
def test_bench_flushes_the_cache_and_does_not_count_that(recorder):
    need_modules("cupy")
    printed = run(recorder, "api_timers.py", "benched").printed
    for result in printed.values():
        kernels = result["kernels"]
        assert {name: kernel["launches"] for name, kernel in kernels.items()} == {"spin": 2, "chase": 1}
        assert kernels["spin"]["ns"] == pytest.approx(200_000, rel=0.02)
        assert result["total_ns"] == pytest.approx(400_000 + kernels["chase"]["ns"], rel=0.02)
    # Each of its loads waits for the one before, so it takes as long as the memory that answers.
    assert printed["flushed"]["kernels"]["chase"]["ns"] > 1.3 * printed["warm"]["kernels"]["chase"]["ns"]


@pytest.mark.parametrize(("example", "wanted"), [("graph_timer.py", "layer2/gelu"), ("bench_kernels.py", "scores: ")])
def test_the_examples_run(recorder, example, wanted):
    need_modules("torch")
    assert wanted in run(recorder, ROOT / "examples" / example).stdout


@pytest.mark.serial
def test_a_node_timers_weights_stand_for_all_launches(recorder):
    need_modules("cupy")
    printed = run(recorder, "api_timers.py", "budgeted").printed
    print(printed)
    assert printed["spans"] < 0.9 * printed["launches"]
    assert printed["weight"] == pytest.approx(printed["launches"], rel=0.1)
