"""The flight recorder: a slow step, a hang, a queue that is none, and a ring after SIGKILL."""

import os
import re
import signal
import time

import pytest
from recorder import MS, SCENARIO, Recording, duration_ns

both_ways = pytest.mark.parametrize("budget", [(), ("--budget", "1%")], ids=["full", "budget"])


def dumps(recorder, run):
    return [Recording(recorder, path, run) for path in sorted(recorder.folder.glob("recording.dumps/*"))]


def record(recorder, *words, options):
    return recorder.wait(recorder.spawn(recorder.record_command(SCENARIO, *words, options=options)))


def overview(recorder, dump):
    text = " ".join(recorder.run("report", "-i", dump.path).stdout.split())
    print(text[:600])
    return text


@pytest.mark.serial
@both_ways
def test_one_slow_step_in_5000_gives_one_dump(recorder, budget):
    run = record(recorder, "slow-step", 5000, 400, 4000 if budget else 1500, options=("--dump-on=step>200ms", *budget))
    (dump,) = dumps(recorder, run)
    assert re.match(r"Dump: in pid \d+, step took 4\d\d ms, over its limit of 200 ms", overview(recorder, dump))
    assert dump.summary["complete"] and "suppressed" not in dump.notes() and "gave no dump" not in run.stderr
    ranges, kernels = dump.rows("range"), dump.kernels()
    steps = [row for row in ranges if row["region"] == ("step",)]
    (slow,) = (row for row in steps if duration_ns(row) > 200 * MS)
    assert len(steps) == 5000 and sum(row["region"] == ("step", "slow") for row in ranges) == 1
    if not budget:
        own = [row for row in kernels if slow["start"] <= row["launched"] <= slow["end"]]
        print(f"the slow step: {duration_ns(slow) / MS:.1f} ms, {len(own)} kernels")
        assert [row["name"] for row in own] == ["tick"] * 20 + ["spin"]
        assert duration_ns(own[-1]) == pytest.approx(400 * MS, rel=0.02)
        return
    # The burst begins at most two flushes after the limit, and lasts for 3 s.
    burst = [row for row in ranges if slow["start"] + 800 * MS < row["start"] < slow["start"] + 3000 * MS]
    traced = [row for row in kernels if burst[0]["start"] <= row["launched"] <= burst[-1]["end"]]
    before = sum(row["launched"] < slow["start"] for row in kernels)
    print(f"{before} of 50,000 kernels before the slow step, {len(traced)} in {len(burst)} steps of the burst")
    assert len(traced) == 20 * len(burst) and before < 50_000


@both_ways
def test_a_kernel_that_spins_for_ten_seconds_gives_one_dump_that_names_it(recorder, budget):
    run = record(recorder, "hang", 10_000, options=("--dump-on=hang>5s", "--dump-every=0", *budget))
    (dump,) = dumps(recorder, run)
    text = overview(recorder, dump)
    assert text.startswith("Dump: in pid ") and "was in cuStreamSynchronize" in text
    pending = re.findall(r"pending \d+ of \d+: (.*) on stream (\d+) in (\S+), launched", dump.notes())
    print(pending)
    assert [(name, region) for name, _, region in pending[-2:]] == [("spin", "stuck"), ("tick (3 times)", "stuck")]
    assert len(pending) <= 3
    if not budget:
        (spin,) = (row for row in Recording(recorder, recorder.output, run).kernels("spin") if row["region"])
        assert duration_ns(spin) == pytest.approx(10_000 * MS, rel=0.02) and spin["stream"] == int(pending[-2][1])


def test_a_long_queue_that_advances_is_no_hang(recorder):
    """It fails if CUPTI does not date the finished records in a buffer that it holds back."""
    run = record(recorder, "long-queue", 20, 250, options=("--dump-on=hang>2s",))
    assert not [overview(recorder, dump) for dump in dumps(recorder, run)]


def test_sigkill_leaves_a_ring_that_opens(recorder):
    process = recorder.spawn(recorder.record_command(SCENARIO, "slow-step", 0, 0, 25_000, options=("--ring=1s",)))
    deadline = time.monotonic() + 20
    while not (recorder.output.exists() and work_is_dropped(recorder)):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.3)
    os.killpg(process.pid, signal.SIGKILL)
    ring = recorder.collect(process, status=-signal.SIGKILL)
    summary = ring.summary
    assert summary["processes"] == 1 and not summary["complete"] and summary["lost"] == 0
    assert set(ring.kernels_by_region()) == {"later"} and summary["recorded_ns"] < 4000 * MS


def work_is_dropped(recorder):
    """Whether the live ring has steps, and no longer the kernels of the warm-up."""
    done = recorder.run("report", "-i", recorder.output, "--table=kernels", "--format=csv", status=None)
    return "tick" in done.stdout and "spin" not in done.stdout
