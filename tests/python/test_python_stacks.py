"""Stacks in a recorder of the program's own, on the simulated GPU."""

import json
import subprocess
import sys

import pytest
from fake_machine import BUILD, STREAM, capture, on_fake_gpu

import warpsight

STACK_COLUMN = -4


def lines(path):
    """Of each kernel, its innermost line in this file."""
    dump = json.loads(subprocess.check_output([BUILD / "tests/tools/dump_recording", "work", path]))
    found = []
    for row in dump["rows"]:
        frame = row[STACK_COLUMN]
        while frame and dump["strings"][dump["frames"][frame][2]] != __file__:
            frame = dump["frames"][frame][0]
        found.append(dump["frames"][frame][4])
    return found


def launch(gpu):
    return gpu.kernel("k", 10, STREAM) or sys._getframe().f_lineno


@on_fake_gpu
def test_each_recorder_gets_the_stacks_that_it_asked_for(gpu):
    for folder in ("first", "second"):  # The second needs the frames that the first was given.
        with warpsight.record(folder, stacks=True), warpsight.record("plain"):
            line = launch(gpu)
            with pytest.raises(warpsight.Error, match="one launch in 1"):
                warpsight.record("other", stacks=2)
        assert (lines(folder), lines("plain")) == ([line], [0])


@on_fake_gpu
def test_a_paused_recorder_follows_captures(gpu):
    with warpsight.record("out", stacks=1000, paused=True) as recorder:
        graph = capture(gpu, lambda: launch(gpu))
        line = launch(gpu)
        recorder.resume()
        gpu.graph_launch(graph, STREAM)
    assert lines("out") == [line]
