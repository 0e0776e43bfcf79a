"""A budget's draws on a GPU: what they hold, and what their weights add up to."""

import struct
import time
from collections import Counter

import pytest
from recorder import SCENARIO

PER_STEP = {"tick": 30, "spin": 7}


def weight(row):
    return struct.unpack("d", struct.pack("Q", row["weight"]))[0]


def scaled_over_truth(recording, kernels):
    counts = Counter()
    for row in kernels:
        counts[row["name"]] += weight(row)
    ratios = {name: counts[name] / (each * recording.printed["steps"]) for name, each in PER_STEP.items()}
    draws = recording.rows("draw")
    print(f"{len(kernels)} kernels in {len(draws)} draws, weights up to {max(map(weight, draws)):.0f}: {ratios}")
    return ratios


@pytest.mark.parametrize("how", ["eager", "graph", "mixed"])
def test_the_draws_stand_for_all_the_work(recorder, how):
    recording = recorder.scenario("steady", 5, how, options=["--budget", "2%"])
    recording.assert_whole()
    kernels = recording.kernels()
    assert scaled_over_truth(recording, kernels) == pytest.approx({"tick": 1, "spin": 1}, abs=0.1)
    assert {row["region"] for row in kernels} == {("step", "small"), ("step", "large")}
    replays = Counter(row["call"] for row in kernels if row["graph"])
    assert set(replays.values()) == {"eager": set(), "graph": {37}, "mixed": {30}}[how]
    (step,) = (row for row in recording.table("regions") if row["path"] == "step")
    assert step["ranges"] == recording.printed["steps"]


@pytest.mark.serial
def test_a_program_goes_on_through_many_detachments(recorder):
    recording = recorder.scenario("steady", 6, "eager", options=["--budget", "15%", "--detach"])
    recording.assert_whole()
    assert sum(row["doubt_ppm"] > 0 for row in recording.rows("draw")) >= 15
    ratios = scaled_over_truth(recording, recording.kernels())
    for row in recording.table("kernels"):
        truth = PER_STEP[row["name"]] * recording.printed["steps"]
        assert abs(row["count"] - truth) <= row["count_margin_percent"] / 100 * row["count"] < truth
    assert ratios == pytest.approx({"tick": 1, "spin": 1}, abs=0.2)


@pytest.mark.serial
def test_a_detached_program_can_be_stopped_and_started(recorder):
    # At this budget the residue calls for detaching from about 90,000 launches a second, which slow hosts reach too.
    options = ["--budget", "10%", "--detach", "--control"]
    process = recorder.spawn(recorder.record_command(SCENARIO, "steady", 4, "eager", options=options))
    for pause_s, command in (2.2, "stop"), (0.4, "start"):
        time.sleep(pause_s)
        recorder.run("ctl", process.pid, command)
    recording = recorder.collect(process)
    recording.assert_whole()
    edges = recording.rows("window")
    stopped, started = edges[-2:] if edges[-1]["open"] else edges[-3:-1]
    launches = [row["launched"] for row in recording.kernels()]
    assert (stopped["open"], started["open"]) == (0, 1) and min(launches) < stopped["start"] < started["start"] < max(
        launches
    )
    assert not any(stopped["start"] < launched < started["start"] for launched in launches)
    assert any(row["doubt_ppm"] for row in recording.rows("draw") if row["end"] < stopped["start"])


def test_a_program_with_graphs_stays_attached(recorder):
    recording = recorder.scenario("steady", 2, "mixed", options=["--budget", "0.01%", "--detach"])
    assert "uses CUDA graphs" in recording.stderr and not any(row["doubt_ppm"] for row in recording.rows("draw"))


def test_one_of_several_subscribers_stays_attached(recorder):
    several = {"WARPSIGHT_CUPTI_INTERFACE": "several"}
    recording = recorder.scenario("steady", 5, "eager", options=["--budget", "2%", "--detach"], env=several)
    (tracer,) = (row["tracer"] for row in recording.table("processes") if row["kernels"])
    if "several-subscribers" not in tracer:
        pytest.skip("this CUPTI takes one subscriber; name 13.3 or later in WARPSIGHT_TEST_CUPTI")
    recording.assert_whole()
    assert "stays attached despite --detach" in recording.stderr
    assert not any(row["doubt_ppm"] for row in recording.rows("draw"))
    assert scaled_over_truth(recording, recording.kernels()) == pytest.approx({"tick": 1, "spin": 1}, abs=0.1)
