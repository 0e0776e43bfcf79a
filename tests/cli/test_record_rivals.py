"""A profiler that the recorded command runs is named, and an empty recording then admits its gap."""

import shutil
import subprocess

import pytest
from launching import program_stream
from recordings import read


def assert_named_with_a_gap(launcher, stderr, name):
    assert stderr.count(f"the command runs {name},") == 1
    assert "a gap of unknown size" in stderr and "no process started CUDA" not in stderr
    recording = read(launcher.folder / "warpsight.data")
    assert [name in note["text"] for note in recording["notes"]] == [True]
    assert len(recording["losses"]) == 1
    assert not launcher.summary()["complete"]


@pytest.mark.parametrize(
    ("tool", "name"), [("nsys", "Nsight Systems"), ("ncu", "Nsight Compute"), ("compute-sanitizer",) * 2]
)
def test_a_tool_as_the_command(launcher, tool, name):
    shutil.copy("/bin/false", launcher.folder / tool)
    assert_named_with_a_gap(launcher, launcher.run("record", f"./{tool}", status=1).stderr, name)


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("./compute-sanitizer", "compute-sanitizer"),
        ("CUDA_INJECTION64_PATH=/opt/libToolsInjection64.so cat", "Nsight Systems"),
        ("CUDA_INJECTION64_PATH=/opt/libhomemade.so cat", "libhomemade.so"),
    ],
)
def test_a_tool_that_a_script_runs(launcher, script, name):
    shutil.copy("/bin/cat", launcher.folder / "compute-sanitizer")
    with launcher.start("record", "timeout", "60", "sh", "-c", f"{script}; true", stdin=subprocess.PIPE) as process:
        warning = process.stderr.readline()
        process.stdin.close()
        stderr = warning + process.stderr.read()
    assert_named_with_a_gap(launcher, stderr, name)


def test_traced_work_needs_no_gap(launcher):
    shutil.copy("/bin/sh", launcher.folder / "nsys")
    stream = program_stream(launcher.folder / "made", 3)
    result = launcher.run("record", "./nsys", "-c", f'cp {stream} "$WARPSIGHT_OUTPUT"')
    assert "Nsight Systems" in result.stderr
    assert launcher.summary()["complete"]


def test_an_argument_is_no_tool(launcher):
    assert "Nsight" not in launcher.run("record", "echo", "nsys").stderr
    assert launcher.summary()["complete"]
