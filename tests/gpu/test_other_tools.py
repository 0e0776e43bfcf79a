"""Beside another tool or with another CUPTI, the program runs, and the recording is whole or says why not."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from recorder import HERE, MS, SCENARIO, need_modules

CUPTIS = [path for path in os.environ.get("WARPSIGHT_TEST_CUPTIS", "").split(":") if path]


def find_tool(name, *patterns):
    installed = [path for pattern in patterns for path in sorted(Path("/").glob(pattern), reverse=True)]
    return shutil.which(name) or next(iter(installed), None) or pytest.skip(f"{name} is not installed")


def nsys():
    path = find_tool("nsys", "opt/nvidia/nsight-compute/*/host/*/nsys")
    return [path, "profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "-o", "nsys-report"]


def sanitizer():
    return [find_tool("compute-sanitizer", "usr/local/cuda/bin/compute-sanitizer")]


def assert_whole_or_admits_the_gap(recording, kernels, tool):
    summary = recording.summary
    if summary["kernels"] == kernels:
        return
    assert summary["kernels"] < kernels
    assert re.search(tool, recording.stderr), "no message names the other tool"
    assert re.search(tool, recording.notes()), "no note in the recording names the other tool"
    assert recording.contents["losses"], "the recording does not admit the gap"


@pytest.mark.parametrize("when", ["first", "later"])
def test_a_program_may_use_torch_profiler_itself(recorder, when):
    need_modules("torch")
    recording = recorder.record(sys.executable, HERE / "programs/own_profiler.py", when, timeout_s=60)
    print(recording.printed)
    assert recording.printed["sum"] == 30
    assert_whole_or_admits_the_gap(recording, 30, r"torch\.profiler")


@pytest.mark.parametrize("recorder_is", ["outside", "inside"])
@pytest.mark.parametrize(("tool", "name"), [(nsys, "Nsight Systems"), (sanitizer, "(?i)compute.sanitizer")])
def test_a_program_runs_under_another_tool_too(recorder, tool, name, recorder_is):
    program, finished = [SCENARIO, "count", 30], '{"launched": 30}'
    if recorder_is == "outside":
        command = recorder.record_command(*tool(), *program)
    else:
        command = [*tool(), *recorder.record_command(*program)]
    # The nsys inside Nsight Compute can't convert what it records, so the status says nothing.
    recording = recorder.collect(recorder.spawn(command), status=None)
    if finished not in recording.stdout:
        alone = recorder.wait(recorder.spawn([*tool(), *program]), status=None)
        assert finished not in alone.stdout, "the program runs under the other tool alone, but not under both"
        pytest.skip("the other tool can't run a program on this host")
    assert_whole_or_admits_the_gap(recording, 30, name)


@pytest.mark.parametrize("cupti", [None, *CUPTIS])
def test_each_cupti_gives_the_same_recording(recorder, cupti):
    library = cupti and Path(cupti).resolve()
    recording = recorder.scenario("mixed", options=["--cupti", library] if cupti else [])
    assert recording.kernel_counts() == {"tick": 100, "node": 50, "spin": 1}, recording.notes()
    assert recording.kernels_by_region() == {"step": 151}
    transfers = [(row["type"], row["bytes"]) for row in recording.rows("work") if row["type"] != "kernel"]
    assert sorted(transfers) == [("DtoH", 1024), ("memset", 4096)]
    assert len({row["node"] for row in recording.kernels("node")}) == 10
    (spin,) = recording.kernels("spin")
    assert (spin["grid_x"], spin["grid_y"], spin["block_x"]) == (2, 3, 32)
    assert 0.99 * MS < spin["end"] - spin["start"] < 100 * MS
    assert -MS < spin["start"] - spin["launched"] < 5000 * MS
    (tracer,) = (row["tracer"] for row in recording.table("processes") if row["kernels"])
    assert str(library or "libcupti") in tracer
    recording.assert_whole()
