"""--capture-range, --delay and --duration record all that is inside their windows and nothing else."""

import time
from collections import Counter

import pytest
from recorder import MS

SLACK_NS = 150 * MS  # for a window that a timer opens or closes


@pytest.mark.parametrize("threads", [0, 8])
@pytest.mark.parametrize("trigger", ["cuda", "measured"])
def test_twenty_windows_hold_all_their_kernels_and_no_others(recorder, trigger, threads):
    recording = recorder.scenario("windows", trigger, threads, options=["--capture-range", trigger])
    counts = recording.kernel_counts()
    counts.pop("tick", None)
    assert counts == {"inside": 20 * 50, "node": 20 * 5}
    assert Counter(row["grid_x"] for row in recording.kernels("inside")) == dict.fromkeys(range(1, 51), 20)
    assert sum(row["open"] for row in recording.rows("window")) == 20
    recording.assert_whole()


def test_profiler_calls_are_ignored_unless_asked_for(recorder):
    assert recorder.scenario("windows", "cuda", 0).kernel_counts() == {"inside": 1000, "outside": 1050, "node": 205}


def test_a_range_that_never_comes_records_no_work(recorder):
    recording = recorder.scenario("windows", "measured", 0, options=["--capture-range", "another"])
    assert recording.summary["kernels"] == 0


@pytest.mark.serial
@pytest.mark.parametrize(("delay_ms", "duration_ms"), [(1800, None), (None, 1800), (1000, 1200)])
def test_delay_and_duration_bound_the_recording_but_not_the_program(recorder, delay_ms, duration_ms):
    options = ["--delay", f"{delay_ms}ms"] * bool(delay_ms) + ["--duration", f"{duration_ms}ms"] * bool(duration_ms)
    called_ns = time.monotonic_ns()
    recording = recorder.scenario("paced", 2600, options=options)
    # The recorder's clock started between these two.
    earliest_ns, latest_ns = called_ns - SLACK_NS, recording.printed["began_ns"] + SLACK_NS
    opens_ns = (delay_ms or 0) * MS
    closes_ns = opens_ns + (duration_ms or 10**6) * MS

    def launched_between(start_ns, end_ns):
        numbered = enumerate(recording.printed["kernels"], 1)
        return {number for number, (before, after) in numbered if start_ns <= before and after <= end_ns}

    certain = launched_between(latest_ns + opens_ns, earliest_ns + closes_ns)
    possible = launched_between(earliest_ns + opens_ns, latest_ns + closes_ns)
    assert certain, "CUDA took too long to start"
    assert len(possible) < len(recording.printed["kernels"])
    assert certain <= {row["grid_x"] for row in recording.kernels()} <= possible
    recording.assert_whole()
