"""However a program ends or multiplies, its status is kept and its work is recorded or accounted for."""

import json
import os
import select
import signal
import sys

import pytest
from recorder import SCENARIO, TIMEOUT_S, need_modules

OWN_STATUS = 7


def assert_cut_short(recording):
    assert recording.kernel_counts() == {"tick": 500}
    assert not recording.summary["complete"]


def test_a_backlog_at_exit_is_timed_or_counted(recorder):
    summary = recorder.scenario("backlog", status=OWN_STATUS).summary
    assert summary["kernels"] + summary["lost_work"] == 50000
    assert summary["untimed"] == summary["unfinished"]


def test_kernels_still_running_at_exit_are_timed_or_counted(recorder):
    recording = recorder.scenario("running", status=OWN_STATUS)
    summary = recording.summary
    assert summary["kernels"] + summary["lost_work"] == 111
    assert summary["untimed"] == summary["unfinished"] <= 11
    assert summary["kernel_ns"] < 3e9


def test_work_on_both_sides_of_a_device_reset_is_kept(recorder):
    recording = recorder.scenario("reset")
    assert recording.kernel_counts() == {"tick": 200}
    recording.assert_whole()


@pytest.mark.parametrize(
    ("how", "status"), [("_exit", OWN_STATUS), ("abort", 128 + signal.SIGABRT), ("crash", 128 + signal.SIGSEGV)]
)
def test_a_sudden_end_keeps_what_finished_a_second_earlier(recorder, how, status):
    recording = recorder.scenario("leave", how, status=None)
    assert recording.status in (status, 128 - status)
    assert_cut_short(recording)


@pytest.mark.parametrize(
    ("number", "target"),
    [(signal.SIGTERM, "recorder"), (signal.SIGKILL, "program"), (signal.SIGINT, "group"), (signal.SIGKILL, "group")],
    ids=["terminated", "killed", "ctrl-c", "killed-with-the-recorder"],
)
def test_a_signal_keeps_what_finished_a_second_earlier(recorder, number, target):
    process = recorder.spawn(recorder.record_command(SCENARIO, "leave", "wait"))
    assert select.select([process.stdout], [], [], TIMEOUT_S)[0], "the program never got ready"
    program = json.loads(process.stdout.readline())["pid"]
    os.kill({"recorder": process.pid, "program": program, "group": -process.pid}[target], number)
    recording = recorder.collect(process, status=None, timeout_s=10)
    assert recording.status in (128 + number, -number)
    assert_cut_short(recording)


@pytest.mark.parametrize("command", [["true"], [SCENARIO, "count", 0]], ids=["no-cuda", "no-work"])
def test_a_program_without_gpu_work_gives_a_valid_empty_recording(recorder, command):
    recording = recorder.record(*command)
    assert [recording.summary[column] for column in ("kernels", "copies", "memsets")] == [0, 0, 0]
    recording.assert_whole()
    report = recorder.run("report", "-i", recording.path)
    assert "no gpu" in (report.stdout + report.stderr).lower()


def test_forked_spawned_and_executed_children_all_appear(recorder):
    recording = recorder.scenario("family")
    assert recording.kernels_by_process() == {7: 1, 11: 1, 13: 1, 17: 1}
    recording.assert_whole()


def test_a_program_that_replaces_itself_keeps_both_parts(recorder):
    assert recorder.scenario("leave", "exec").kernel_counts() == {"tick": 540}


def test_children_forked_after_cuda_began_leave_the_parents_stream_alone(recorder):
    recording = recorder.scenario("forks")
    assert recording.kernels_by_region() == {"parent": 200}
    assert recording.kernels_by_process() == {200: 1}
    recording.assert_whole()


@pytest.mark.parametrize("recorder_is", ["outside", "inside"])
def test_eight_ranks_of_torchrun_share_one_recording(recorder, recorder_is):
    need_modules("torch")
    # The ranks meet through a file, so that nothing listens on the network.
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=8", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--no-python"]
    if recorder_is == "outside":
        command = recorder.record_command(*torchrun, SCENARIO, "rank")
    else:
        command = [*torchrun, *recorder.record_command(SCENARIO, "rank")]
    environment = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": 1, "TMPDIR": recorder.folder}
    recording = recorder.collect(recorder.spawn(command, environment), timeout_s=60)
    found = {int(row["rank"]): row["kernels"] for row in recording.table("processes") if row["kernels"]}
    assert found == {rank: 100 + rank for rank in range(8)}
    assert not recording.path.with_suffix(".old").exists()
    recording.assert_whole()
