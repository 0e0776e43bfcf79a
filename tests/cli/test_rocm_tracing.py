"""Kernels, copies, graphs and ROCTx ranges of a HIP program, through `record` and `report`."""

import json
import time

import pytest
from recordings import Flag
from rocm import UUIDS, on_each_plugin, record
from simulation import forks_beside_threads, length

pytestmark = [on_each_plugin, pytest.mark.threaded]

CAPTURE = "stream 3 capture push a kernel k1 1000 pop memset push b kernel k2 2000 pop end-capture 1"


def device(run, row, column="device"):
    return run.contents["devices"][row[column]]


def test_a_kernel_has_its_shape_its_gpu_and_its_launch_on_the_one_clock(warpsight, plugin):
    before = time.monotonic_ns()
    run = record(warpsight, plugin, "malloc get-device gpu 2 push step kernel _Z4axpyPfi 12345 pop sync")
    (kernel,) = run.kernels
    shape = "grid_x grid_y grid_z block_x block_y registers static_shared_bytes dynamic_shared_bytes local_bytes"
    assert [kernel[column] for column in shape.split()] == [4, 3, 1, 256, 2, 32, 1024, 3072, 16]
    calls = run.rows("call")
    assert [call["name"] for call in calls] == ["hipMalloc", "hipLaunchKernel", "hipDeviceSynchronize"]
    assert kernel["call"] == calls[1]["id"] and length(kernel) == 12345
    assert before < calls[1]["start"] < kernel["start"] < calls[1]["end"] + 100_000
    gpu = device(run, kernel)
    assert (gpu["uuid"], gpu["name"], gpu["architecture"]) == (UUIDS[2], "AMD Radeon RX 9070 XT", "gfx1201")
    assert (gpu["multiprocessors"], gpu["memory_bytes"]) == (64, 16 << 30)
    assert [(row["name"], row["total_ns"]) for row in warpsight.table("kernels")] == [("axpy(float*, int)", 12345)]
    assert [(row["path"], row["gpu_ns"]) for row in warpsight.table("regions")] == [("step", 12345)]
    assert run.programs[0]["facts"]["tracer"].startswith("rocprofiler-sdk")
    warpsight.run("export", "--format", "chrome", "-o", "trace.json")
    events = json.loads((warpsight.folder / "trace.json").read_text())["traceEvents"]
    start, end = ([event["bind_id"] for event in events if side in event] for side in ("flow_out", "flow_in"))
    assert len(start) == 1 and start == end
    run.assert_whole()


def test_copies_have_their_direction_and_the_runtimes_kernels_take_no_launch(warpsight, plugin):
    copies = "blocking-copy -1 0 10 copy 0 -1 20 copy 1 1 30 copy 1 0 40"
    run = record(warpsight, plugin, f"push r {copies} memset first-kernel k 1000 bare-kernel bare 1000 pop sync")
    rows = [row for row in run.work if row["type"] != "kernel" and row["call"]]
    assert [(row["type"], row["bytes"]) for row in rows] == [("HtoD", 10), ("DtoH", 20), ("DtoD", 30), ("PtoP", 40)]
    assert [device(run, rows[3], side)["uuid"] for side in ("source_device", "target_device")] == UUIDS[1::-1]
    assert set(run.places()) == {"r/__amd_rocclr_fillBufferAligned", "__amd_rocclr_initHeap", "r/k", "bare"}
    run.assert_whole()


def test_streams_are_told_apart_and_waits_name_them(warpsight, plugin):
    script = "kernel a 1000 blocking-copy -1 0 1 per-thread-kernel b 1000 stream 1 module-kernel c 1000 record 1"
    run = record(warpsight, plugin, f"{script} stream 2 wait 1 kernel d 1000 stream-sync event-sync 1 failed-kernel")
    a, copy, b, c, d = (row["stream"] for row in sorted(run.work, key=lambda row: row["call"]))
    assert a == copy and len({a, b, c, d}) == 4
    assert [(row["stream"], row["event_stream"]) for row in run.rows("wait")] == [(d, c), (d, 0), (0, c)]
    run.assert_whole()


@pytest.mark.parametrize(
    ("env", "ordinal"),
    [
        ({"HIP_VISIBLE_DEVICES": "1,0", "CUDA_VISIBLE_DEVICES": "0,1"}, 0),
        ({"ROCR_VISIBLE_DEVICES": f"{UUIDS[1]},2,0", "CUDA_VISIBLE_DEVICES": "2,1,0"}, 2),
    ],
)
def test_gpus_are_numbered_as_hip_numbers_them(warpsight, plugin, env, ordinal):
    run = record(warpsight, plugin, "gpu 1 time kernel k 1000 timed", **env)
    assert run.printed[f"k@{ordinal}"] == 1000 and device(run, run.kernels[0])["uuid"] == UUIDS[1]


def test_ranges_marks_and_thread_names(warpsight, plugin):
    run = record(warpsight, plugin, "name loader push a push b kernel k 1000 pop pop mark m start s stop stop sync")
    assert sorted(row["region"] for row in run.rows("range")) == [("a",), ("a", "b"), ("m",), ("s",)]
    assert not any(Flag.UNFINISHED in row["flags"] for row in run.rows("range"))
    assert run.places() == {"a/b/k": 1} and run.rows("call")[0]["thread_name"] == "loader"
    run.assert_whole()


def test_the_kernels_of_a_replay_keep_the_regions_of_their_capture(warpsight, plugin):
    other = "capture push c kernel k1 1000 kernel k2 1000 pop end-capture 3 update 3 2"
    run = record(
        warpsight,
        plugin,
        f"{CAPTURE} instantiate 1 2 destroy 1 push step replay 2 replay 2 pop {other} replay 2 destroy-exec 2 sync",
    )
    fill = "step/__amd_rocclr_fillBufferAligned"
    assert run.places() == {"step/a/k1": 2, "step/b/k2": 2, fill: 2, "c/k1": 1, "c/k2": 1}
    assert len({row["node"] for row in run.kernels}) == 3 and len({row["call"] for row in run.kernels}) == 3
    run.assert_whole()


@pytest.mark.parametrize(
    "script",
    [
        "stream 3 capture push a kernel k1 1000 record 1 stream 4 wait 1 kernel k2 1000 pop stream 3 end-capture 1",
        f"{CAPTURE} add-node 1",
    ],
    ids=["forked", "edited"],
)
def test_a_graph_of_unknown_order_gets_no_names_rather_than_wrong_ones(warpsight, plugin, script):
    run = record(warpsight, plugin, f"{script} instantiate 1 2 replay 2 sync")
    assert run.names()["k2"] == 1 and all(row["graph"] and not row["region"] for row in run.kernels)
    run.assert_whole()


def test_the_timers_wait_for_word_of_finished_work(warpsight, plugin):
    script = f"time kernel t 777 timed node-timer {CAPTURE} instantiate 1 2 replay 2 sync spans"
    printed = record(warpsight, plugin, script).printed
    synchronized = {f"synchronized{gpu}": 1 for gpu in range(3)}
    assert printed == {"t@0": 777, "node:a": 1000, "node:": 700, "node:b": 2000} | synchronized


def test_a_timer_may_start_before_hip_is_loaded(warpsight, plugin):
    assert record(warpsight, plugin, "time load kernel k 555 timed", LD_LIBRARY_PATH="").printed["k@0"] == 555


@pytest.mark.parametrize(
    ("option", "script"),
    [
        ("--capture-range=cuda", "kernel no 1000 resume kernel yes 1000 pause kernel no 1000"),
        ("--capture-range=cuda", "kernel no 1000 profiler-start kernel yes 1000 profiler-stop kernel no 1000"),
        ("--capture-range=hot", "kernel no 1000 push hot kernel yes 1000 pop kernel no 1000"),
        ("--delay=1h", "kernel no 1000"),
    ],
)
def test_windows(warpsight, plugin, option, script):
    run = record(warpsight, plugin, f"{script} sync", option)
    assert run.names() == ({"yes": 1} if "yes" in script else {})
    run.assert_whole()


def test_threads_lose_nothing(warpsight, plugin):
    run = record(warpsight, plugin, "threads 3000 drain")
    assert run.summary["kernels"] == 12000 and len({row["call"] for row in run.kernels} - {0}) == 12000
    run.assert_whole()


def test_work_beyond_the_limit_is_counted_and_work_at_exit_is_unfinished(warpsight, plugin):
    run = record(warpsight, plugin, "stuck 500 drain exit 3", "--buffer-limit=256K", status=3)
    assert 0 < run.lost("work") == 500 - run.summary["untimed"] < 500


def test_a_launch_with_no_dispatch_is_admitted(warpsight, plugin):
    run = record(warpsight, plugin, "lost-kernel sync")
    assert run.lost("work") == 1 and "AMD_DIRECT_DISPATCH" in run.notes and "CUPTI" not in run.notes


@forks_beside_threads
def test_a_child_is_recorded_only_if_its_parent_had_not_started_hip(warpsight, plugin):
    script = "fork kernel early 1000 drain join kernel parent 1000 drain fork malloc join kernel parent 1000 sync"
    run = record(warpsight, plugin, script)
    assert run.names() == {"early": 1, "parent": 2} and len(run.programs) == 2
    run.assert_whole()


def test_a_program_that_only_loads_hip_is_not_recorded(warpsight, plugin):
    run = record(warpsight, plugin, "get-device")
    assert not run.programs and "no process started CUDA or HIP" in run.stderr


@pytest.mark.parametrize("step", ["set-up", "trace"])
def test_a_failure_is_named_and_the_program_goes_on(warpsight, plugin, step):
    run = record(warpsight, plugin, "kernel k 1000 sync exit 5", status=5, FAKE_ROCM_FAIL=step)
    assert "the fake failed" in run.notes and not run.summary["complete"] and not run.kernels


def test_pc_sampling_steps_aside(warpsight, plugin):
    run = record(warpsight, plugin, "push hot kernel k 1000 pop sync", "--pc", "--pc-region=hot")
    assert "only on NVIDIA's GPUs" in run.notes and run.places() == {"hot/k": 1}
