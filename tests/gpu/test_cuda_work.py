"""Kernels, copies and graphs of a CUDA C program, against what it is known to run."""

import json
import statistics
from collections import Counter

import pytest
from recorder import MS, duration_ns

ROUTES = {
    "runtime": ("cudaLaunchKernel", "cudaGraphLaunch"),
    "runtime-per-thread": ("cudaLaunchKernel", "cudaGraphLaunch"),
    "driver": ("cuLaunchKernel", "cuGraphLaunch"),
    "driver-per-thread": ("cuLaunchKernel", "cuGraphLaunch"),
    "extended": ("cudaLaunchKernelExC", None),
    "cooperative": ("cudaLaunchCooperativeKernel", None),
}


@pytest.mark.parametrize("threads", [1, 8])
def test_every_kernel_is_counted(recorder, threads):
    recording = recorder.scenario("count", 12345, threads)
    assert recording.kernel_counts() == {"tick": 12345 * threads}
    recording.assert_whole()


@pytest.mark.serial
def test_a_millisecond_kernel_is_timed_within_one_percent(recorder):
    durations = [duration_ns(row) for row in recorder.scenario("spin", 1, 50).kernels("spin")]
    print("shortest, median and longest, ns:", min(durations), statistics.median(durations), max(durations))
    assert len(durations) == 50
    assert min(durations) == pytest.approx(MS, rel=0.01)
    assert statistics.fmean(durations) == pytest.approx(MS, rel=0.01)


def test_a_kernel_that_outlasts_many_flushes_appears_once_with_its_length(recorder):
    recording = recorder.scenario("long")
    assert recording.kernel_counts() == {"spin": 1, "tick": 300001}
    assert recording.kernels_by_region() == {"quick": 300000}
    assert recording.table("kernels")[0]["max_ns"] == pytest.approx(3000 * MS, rel=0.02)
    recording.assert_whole()


def test_a_kernel_has_its_name_shape_and_device(recorder):
    recording = recorder.scenario("shape")
    truth = recording.printed
    assert recording.kernel_counts() == {"void shapes::staged<float, 256>(float*)": 1}
    (kernel,) = recording.kernels()
    assert [kernel[f"{what}_{axis}"] for what in ("grid", "block") for axis in "xyz"] == [3, 5, 7, 8, 4, 2]
    assert (kernel["static_shared_bytes"], kernel["dynamic_shared_bytes"]) == (1024, 2048)
    # CUPTI gives the registers allotted, which come in eights and from sixteen.
    assert truth["registers"] <= kernel["registers"] <= max(16, truth["registers"] + 7)
    device = recording.contents["devices"][kernel["device"]]
    assert device["uuid"].replace("-", "").endswith(truth["uuid"])
    assert (device["name"], device["multiprocessors"]) == (truth["name"], truth["multiprocessors"])


def test_copies_have_their_size_direction_and_memory(recorder):
    recording = recorder.scenario("copies")
    work = recording.rows("work")
    copies = [row for row in work if row["type"] != "memset"]
    assert Counter((row["type"], row["bytes"], row["source_memory"], row["target_memory"]) for row in copies) == {
        ("HtoD", 100000, "pageable", "device"): 3,
        ("DtoH", 200000, "device", "pinned"): 2,
        ("DtoD", 300000, "device", "device"): 1,
    }
    assert [row["bytes"] for row in work if row["type"] == "memset"] == [400000]
    assert {row["direction"]: row["bytes"] for row in recording.table("copies")} == {
        "HtoD": 300000,
        "DtoH": 400000,
        "DtoD": 300000,
        "memset": 400000,
    }
    calls = {row["name"]: row["count"] for row in recording.table("calls")}
    wanted = {"cudaMemcpy": 3, "cudaMemcpyAsync": 3, "cudaMemsetAsync": 1, "cudaMalloc": 2, "cudaFree": 1}
    assert {name: calls.get(name) for name in wanted} == wanted
    recording.assert_whole()


def test_a_wait_between_streams_names_both(recorder):
    recording = recorder.scenario("wait")
    producer, consumer = recording.kernels()
    assert (producer["name"], consumer["name"]) == ("spin", "tick")
    assert producer["stream"] != consumer["stream"]
    (wait,) = (row for row in recording.rows("wait") if row["type"] == "stream_event")
    assert (wait["stream"], wait["event_stream"]) == (consumer["stream"], producer["stream"])


@pytest.mark.parametrize("route", ROUTES)
def test_a_kernel_is_tied_to_the_call_that_launched_it(recorder, route):
    recording = recorder.scenario("launch", route)
    calls = {row["id"]: row for row in recording.rows("call")}
    kernels = recording.kernels("tick")
    assert len({kernel["call"] for kernel in kernels}) == len(kernels) == 25
    assert {calls[kernel["call"]]["name"] for kernel in kernels} == {ROUTES[route][0]}
    assert all(kernel["launched"] == calls[kernel["call"]]["start"] for kernel in kernels)
    # The two are on one clock.
    assert all(-MS < kernel["start"] - kernel["launched"] < 5000 * MS for kernel in kernels)
    assert recording.kernels_by_region() == {"launching": 25}
    recording.assert_whole()


@pytest.mark.parametrize("route", [route for route, (_, graph_call) in ROUTES.items() if graph_call])
def test_every_node_of_every_replay_is_there(recorder, route):
    recording = recorder.scenario("graph", route)
    work, nodes = recording.rows("work"), recording.kernels("node")
    # The driver may run the memset or the copy as a kernel of its own.
    assert list(Counter(row["node"] for row in work).values()) == [20] * 9
    assert Counter(row["grid_x"] for row in nodes) == dict.fromkeys(range(1, 8), 20)
    assert len({(row["node"], row["grid_x"]) for row in nodes}) == 7
    replays = [row["id"] for row in recording.rows("call") if row["name"] == ROUTES[route][1]]
    assert len(replays) == 20
    assert Counter(row["call"] for row in work) == dict.fromkeys(replays, 9)
    assert recording.kernels_by_region() == {"replay": recording.summary["kernels"]}
    recording.assert_whole()


@pytest.mark.serial
def test_kernels_that_overlap_in_a_stream_both_show_and_count_once_as_busy(recorder):
    recording = recorder.scenario("overlap")
    assert recording.printed["overlap_ns"] > MS, "by their own clocks, the kernels did not overlap"
    first, second = recording.kernels()
    assert first["stream"] == second["stream"]
    assert second["start"] < first["end"]
    assert recording.summary["kernel_ns"] == duration_ns(first) + duration_ns(second)
    assert recording.summary["busy_ns"] == second["end"] - first["start"]
    assert recording.summary["busy_ns"] == pytest.approx(recording.printed["union_ns"], rel=0.02)

    recorder.run("export", "-i", recording.path, "--format", "chrome", "-o", "trace.json")
    events = json.loads((recorder.folder / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and event["name"] == "overlapping"]
    assert len({(event["pid"], event["tid"]) for event in slices}) == 2, "a viewer hides one of two on the same track"


def test_the_example_records_whole(recorder):
    recording = recorder.record(recorder.build / "examples/demo")
    regions = recording.kernels_by_region()
    assert (regions["frame"], regions["frame/denoise"], regions["frame/analyse"]) == (48 * 19, 48 * 17, 48 * 2)
    assert regions["frame/denoise/smooth/coarse"] == regions["frame/denoise/smooth/fine"] == 48 * 8
    assert "histogram" in recorder.run("report", "-i", recording.path).stdout
    recording.assert_whole()
