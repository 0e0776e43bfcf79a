"""One GPU's counters, wanted by several consumers in a process and by several recorders."""

import errno
import itertools
import json
import os
import sys

import pytest
from recorder import HERE, MS, SCENARIO, Recording

pytestmark = pytest.mark.serial

LATENCY_NS = 20 * MS  # A session that goes on for others may not yet have handed over its latest samples.


def uncovered_ns(read):
    """The longest time that is neither a sample nor a gap, from joining on, and the time left over before leaving."""
    longest, reached = 0, read["joined"]
    for row in sorted(read["samples"] + read["gaps"], key=lambda row: row["start"]):
        longest, reached = max(longest, row["start"] - reached), max(reached, row["end"])
    return longest, read["left"] - reached


def shared_samples(read, start, end):
    return [(row["start"], row["end"], row["gpu.dram_read"]) for row in read["samples"] if start < row["start"] < end]


def test_consumers_that_join_and_leave_each_get_every_sample_once(recorder):
    load = recorder.spawn([SCENARIO, "counters-load", "stop"])
    assert load.stdout.readline()
    program = [sys.executable, HERE / "programs/counter_consumers.py", recorder.build / "lib/libwarpsight.so"]
    printed = json.loads(recorder.wait(recorder.spawn(program)).stdout)
    (recorder.folder / "stop").touch()
    recorder.wait(load)

    consumers = printed["consumers"]
    for name, read in consumers.items():
        gaps_ms = [(gap["end"] - gap["start"]) / MS for gap in read["gaps"]]
        print(f"{name}: {len(read['samples'])} samples, gaps of {gaps_ms} ms, (untold, left) {uncovered_ns(read)} ns")
    print(printed["refusal"])
    for read in consumers.values():
        assert len(read["samples"]) > 250 and read["expired"] == 0
        assert all(a["start"] < a["end"] <= b["start"] for a, b in itertools.pairwise(read["samples"]))
        untold_ns, left_over_ns = uncovered_ns(read)
        assert untold_ns < 1.1 * MS and left_over_ns < LATENCY_NS  # The first sample may begin after the joining.
    for one, other in itertools.combinations(consumers.values(), 2):
        window = max(one["joined"], other["joined"]) + 2 * MS, min(one["left"], other["left"]) - LATENCY_NS
        shared = shared_samples(one, *window)
        assert len(shared) > 250 and shared == shared_samples(other, *window)
        assert max(reading for _, _, reading in shared) > 1e11
    assert printed["refused"] == -errno.EINVAL and "dram__bytes_read" in printed["refusal"]


@pytest.mark.parametrize("one_job", [False, True], ids=["strangers", "one job"])
def test_of_two_recorders_one_samples_and_the_other_says_so(recorder, one_job):
    def start(name, *words):
        command = [recorder.path, "record", "--counters", "-o", name, "--", SCENARIO, *words]
        return recorder.spawn(command, {"WARPSIGHT_JOB": f"test-{os.getpid()}"} if one_job else None)

    holder = start("first", "counters-load", "stop")
    assert holder.stdout.readline()
    second = Recording(recorder, recorder.folder / "second", recorder.wait(start("second", "counters-edges")))
    (recorder.folder / "stop").touch()
    first = Recording(recorder, recorder.folder / "first", recorder.wait(holder))

    (said,) = (line for line in second.stderr.splitlines() if "counters" in line)
    assert ("another recorder of this job" if one_job else "no counters from GPU") in said
    assert ("warning" in said) != one_job
    assert len(second.kernels("everywhere")) == 10 and not second.rows_of_counters()
    # The first one's samples go on across the second one's attempt.
    rows = [row for row in first.rows_of_counters() if row["name"] == "gpu.sm_active" and row["device"] == 1]
    kernels = first.kernels("big_copy")
    covered = sum(row["end"] - row["start"] for row in rows if kernels[0]["start"] < row["end"] <= kernels[-1]["end"])
    share = covered / (kernels[-1]["end"] - kernels[0]["start"])
    print(f"the first recorder's samples cover {share:.2%} of its kernels' time")
    assert share > 0.98
