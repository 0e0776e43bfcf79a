"""The C API's example, whose kernels are of known length, alone and under `record`."""

import re

import pytest

LENGTHS_US = {"layer/attention": 300, "layer/mlp": 500}


def assert_example_is_right(recorder, printed):
    groups = {name: (int(count), float(us)) for name, count, us in re.findall(r"(\S+) +(\d+) x (\S+) us", printed)}
    assert groups == {name: (20, pytest.approx(us, rel=0.02)) for name, us in LENGTHS_US.items()}
    (kernel_us,) = re.findall(r"spin\(unsigned long long\) on GPU 0: (\S+) us", printed)
    assert float(kernel_us) == pytest.approx(1000, rel=0.01)
    assert_nodes_are_named(recorder.table("nodes", "-i", "own"))
    assert recorder.summary("-i", "own")["complete"]
    print(printed)


def assert_nodes_are_named(nodes):
    assert {row["region"]: row["count"] for row in nodes} == {f"step/{name}": 20 for name in LENGTHS_US}


@pytest.mark.serial
def test_a_recorder_and_both_timers_run_at_once(recorder):
    done = recorder.wait(recorder.spawn([recorder.build / "examples/timers", "own"]))
    assert_example_is_right(recorder, done.stdout)


@pytest.mark.serial
def test_they_also_run_under_record(recorder):
    recording = recorder.record(recorder.build / "examples/timers", "own")
    assert_example_is_right(recorder, recording.stdout)
    assert_nodes_are_named(recording.table("nodes"))
    assert recording.summary["kernels"] == 41
    recording.assert_whole()
