"""Every node of every replay is put under the ranges open at the replay, followed by those open at its capture."""

import os
import re
from collections import Counter
from statistics import median

import pytest
from recorder import duration_ns

CUPTIS = [path for path in os.environ.get("WARPSIGHT_TEST_CUPTIS", "").split(":") if path]
LAYERS = {1: "layer0/attention", 2: "layer0/mlp", 3: "layer1/attention", 4: "layer1/mlp"}


def tags(recording):
    """Counts kernels by their path and their tag, which is their number of blocks."""
    recording.assert_whole()
    return Counter(("/".join(row["region"]), row["grid_x"]) for row in recording.kernels())


def pair(path, base, count=1):
    return {(f"{path}/first", base + 1): count, (f"{path}/second", base + 2): count}


@pytest.mark.serial
def test_nodes_have_their_paths_and_their_known_lengths(recorder):
    recording = recorder.scenario("graph-layers")
    replays = {"step": 10 + 1, "serve/step": 5}
    assert tags(recording) == {(f"{top}/{path}", tag): n for top, n in replays.items() for tag, path in LAYERS.items()}
    kernels = recording.kernels()
    assert list(Counter(row["call"] for row in kernels).values()) == [4] * 16
    errors = [duration_ns(row) / ((row["grid_x"] + 1) * 200_000) - 1 for row in kernels]
    print(f"lengths are off by {min(errors):+.2%} to {max(errors):+.2%}")
    assert max(map(abs, errors)) <= 0.02
    gpu_ns = {row["path"]: row["gpu_ns"] for row in recording.table("regions")}
    assert gpu_ns["step/layer1"] == pytest.approx(11 * (800_000 + 1_000_000), rel=0.02)


def test_names_survive_any_order_of_instantiation_cloning_and_destruction(recorder):
    steps = pair("step/A", 10) | pair("step/B", 20) | pair("step/C", 30)
    assert tags(recorder.scenario("graph-shuffled")) == steps | pair("again/A", 10) | pair("clone/B", 20)


@pytest.mark.parametrize("cupti", [None, *CUPTIS])
def test_an_update_renames_nodes_where_cupti_tells_of_it(recorder, cupti):
    recording = recorder.scenario("graph-updated", options=["--cupti", os.path.realpath(cupti)] if cupti else [])
    (tracer,) = (row["tracer"] for row in recording.table("processes") if row["kernels"])
    name = "old" if re.match(r"CUPTI 12\b", tracer) else "new"
    assert tags(recording) == pair("before/old", 10) | pair(f"renamed/{name}", 20) | pair(f"unnamed/{name}", 30), tracer


def test_child_graphs_keep_their_names(recorder):
    wanted = pair("step/grandchild", 10, 3) | pair("step/child", 20, 3) | pair("step/parent", 30, 3)
    assert tags(recorder.scenario("graph-child")) == wanted


def test_only_the_branch_that_is_taken_shows(recorder):
    recording = recorder.scenario("graph-conditional")
    assert recording.printed == {"skipped": 0, "taken": 3}
    assert tags(recording) == pair("step/outer", 10, 3) | {("step/taken", 21): 3}


@pytest.mark.parametrize("trigger", ["cuda", "window"])
def test_a_graph_captured_before_the_window_has_its_names(recorder, trigger):
    recording = recorder.scenario("graph-early", trigger, options=["--capture-range", trigger])
    assert tags(recording) == pair("window/step/early", 10, 2)


def test_flushes_do_not_break_a_long_capture(recorder):
    assert tags(recorder.scenario("graph-slow")) == {("eager", 1): 1} | pair("step", 10)


def test_threads_and_forked_streams_capture_under_their_own_ranges(recorder):
    parts = {"trunk": 1, "fork": 2}
    wanted = {(f"step/thread{n}/{part}", 10 * n + tag): 200 for n in range(4) for part, tag in parts.items()}
    assert tags(recorder.scenario("graph-threads")) == wanted


def assert_flat(recording):
    """Medians, since buffers come and go. Keeping 16 bytes for each of the 600,000 in between would fail."""
    resident = recording.printed["resident_bytes"]
    early, late = median(resident[20:40]), median(resident[80:])
    print(f"resident: {early / 2**20:.1f} MiB early, {late / 2**20:.1f} MiB late")
    assert late - early < 8 << 20, resident


@pytest.mark.serial
def test_a_million_replays_take_flat_memory(recorder):
    recording = recorder.scenario("million", "replays")
    assert recording.kernels_by_region() == {"step": 10**6, "step/only": 10**6}
    recording.assert_whole()
    assert_flat(recording)


def test_a_million_empty_regions_take_flat_memory(recorder):
    recording = recorder.scenario("million", "regions")
    assert int(re.search(r"([\d,]+) events kept", recording.stderr)[1].replace(",", "")) >= 10**6
    recording.assert_whole()
    assert_flat(recording)


@pytest.mark.serial
def test_three_million_nodes_without_a_pause_are_all_kept(recorder):
    recording = recorder.scenario("graph-torrent")
    assert recording.kernels_by_region() == {"step": 3_000_000, "step/front": 1_500_000, "step/back": 1_500_000}
    recording.assert_whole()
