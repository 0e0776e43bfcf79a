"""Telemetry from Python."""

import os
import sys
import time

import pytest
from fake_machine import environment, in_forked_child, on_fake_gpu, run

import warpsight

HOUR_NS = 3600 * 10**9


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(20_000))


@on_fake_gpu
def test_cpu_time_is_counted_only_while_it_runs(gpu):
    with warpsight.Telemetry(["process.user_time", "process.kernel_time"], interval_ns=HOUR_NS) as telemetry:
        spin(0.2)
        telemetry.pause()
        spin(0.2)
        telemetry.resume()
        spin(0.2)
    readings = telemetry.poll()
    assert telemetry.poll() is None
    telemetry.close()
    pytest.raises(ValueError, telemetry.poll)
    assert sum(readings.total(track.name, os.getpid()) for track in readings.tracks) == pytest.approx(0.4, abs=0.07)
    assert readings.total("cpu.load") is None and len(readings) == 4
    (gap,) = readings.gaps
    assert gap.collector is None and gap.end_ns - gap.start_ns > 0.15e9
    columns = readings.columns()
    assert set(columns["unit"]) == {"s/s"} and set(columns["subject"]) == {str(os.getpid())}
    assert (columns["end_ns"] > columns["start_ns"]).all() and set(columns["gpu"]) == {None}


@on_fake_gpu
def test_mistakes_and_forks(gpu):
    pytest.raises(warpsight.MetricError, warpsight.Telemetry, "cpu.laod").match("cpu.load")
    pytest.raises(warpsight.MetricError, warpsight.Telemetry, devices=[7, "lo"]).match("'7'")
    pytest.raises(ValueError, warpsight.Telemetry, interval_ns=0)
    telemetry = warpsight.Telemetry("net.rx", "lo", interval_ns=HOUR_NS)

    def child():
        pytest.raises(warpsight.ForkedError, telemetry.poll)
        telemetry.close()
        with warpsight.Telemetry("process.rss") as own:
            pass
        assert [track.subject for track in own.poll().tracks] == [str(os.getpid())]

    in_forked_child(child)
    telemetry.sample()
    assert telemetry.poll().tracks == (warpsight.Track("net.rx", "B/s", "lo", None, None),)


def test_a_recorder_that_is_never_stopped_finishes_its_telemetry(tmp_path):
    code = "import warpsight; kept = warpsight.record('out', telemetry=['process.rss']), warpsight.Telemetry()"
    run(tmp_path, sys.executable, "-c", code, env=environment())
    recording = warpsight.open(tmp_path / "out")
    assert [row["name"] for row in recording.table("counters")] == ["process.rss"]
    assert not list(recording.table("notes"))
