"""What a cut takes from a file is unobserved, and never makes a run seem idle or fast."""

import json
import re
import shutil
import struct

import pytest
from chunks import chunks_of
from conftest import ROOT
from kineto_traces import dumps, training
from stepped_programs import US, program
from timelines import read_chrome

WORK = 6
STEPS = 20
JOB = ROOT / "tests/cli/h100-nccl.data"


def record(warpsight, name, kernel_us=1000, horizons=True, **facts):
    """Steps of one kernel, after which the host thinks for 100 us and the stream is flushed. Gives its file."""
    with program(warpsight.folder / name, **facts) as run:
        for _ in range(STEPS):
            with run.region("step"):
                run.kernel("k", kernel_us * US)
                run.synchronize()
                run.think(100 * US)
            run.stream.flush(run.host if horizons else 0)
    return run.stream.path


def cut_within_step(path, number):
    """Keeps that step's work, and not its calls or its range."""
    data, at, ends = path.read_bytes(), 512, []
    for header, payload in chunks_of(data):
        at += 64 + len(payload)
        ends += [at] * (header[4] == WORK)
    path.write_bytes(data[: ends[number - 1]])


def phases(warpsight, name):
    return [row["phase"] for row in warpsight.table("steps", "-i", name)]


def test_the_time_before_a_cut_keeps_its_steps_and_its_idle_time(warpsight):
    cut_within_step(record(warpsight, "cut"), 12)
    assert phases(warpsight, "cut")[:10] == ["steady"] * 10
    (gpu,) = warpsight.table("devices", "-i", "cut")
    # The last whole flush vouches for all up to the last launch call, which takes 4 us of a gap's 106.
    assert (gpu["kernels"], gpu["idle_ns"], gpu["unobserved_ns"]) == (12, (11 * 106 - 4) * US, 4 * US)


def test_a_cut_without_horizons_may_have_taken_anything(warpsight):
    cut_within_step(record(warpsight, "cut", horizons=False), 12)
    assert phases(warpsight, "cut") == ["cut"] * 11


def test_a_cut_within_the_end_takes_no_event(warpsight):
    path = record(warpsight, "cut", horizons=False)
    path.write_bytes(path.read_bytes()[:-1])
    assert phases(warpsight, "cut") == ["steady"] * STEPS
    assert not warpsight.summary("-i", "cut")["complete"]


def test_the_horizons_of_real_recordings_hold_for_every_kind():
    checked = 0
    for path in (ROOT / "tests" / "cli").glob("h100-*/**/*.wsg"):
        greatest, settled, seen = 0, 0, set()
        for header, _ in chunks_of(path.read_bytes()):
            sequence, first, horizon = struct.unpack("<8xI12xQ8xQ", header)
            if first and settled and sequence not in seen:
                assert first >= settled, path
                checked += 1
            seen.add(sequence)
            if horizon > greatest:
                greatest, settled = horizon, greatest
    assert checked > 100


def test_a_cut_trace_has_no_idle_time_and_no_steady_step(warpsight):
    text = dumps(training().whole())
    (warpsight.folder / "whole.json").write_text(text)
    (warpsight.folder / "cut.json").write_text(text[: text.rindex('"gemm"')])
    assert "steady" in phases(warpsight, "whole.json") and set(phases(warpsight, "cut.json")) == {"cut"}
    (gpu,) = warpsight.table("devices", "-i", "cut.json")
    assert not gpu["idle_ns"] and gpu["unobserved_ns"] == gpu["span_ns"] - gpu["busy_ns"] > 0
    assert "with a part missing" in warpsight.run("diff", "whole.json", "cut.json", status=1).stderr


@pytest.mark.parametrize(("kernel_us", "status", "words"), [(2000, 3, "Failed"), (1000, 0, "a run of B is incomplete")])
def test_diff_goes_by_the_steps_before_a_cut(warpsight, kernel_us, status, words):
    record(warpsight, "a")
    cut_within_step(record(warpsight, "b", kernel_us), 8)
    result = warpsight.run("diff", "a", "b", "--fail-above", "5%", "--format", "json", status=status)
    (verdict,) = json.loads(result.stdout)["verdict"]
    assert verdict["per"] == "step" and words in verdict["limit_text"]
    assert verdict["b_ns"] - verdict["a_ns"] == pytest.approx((kernel_us - 1000) * US, abs=10 * US)


def test_diff_refuses_whole_runs_with_a_part_missing(warpsight):
    record(warpsight, "a")
    cut_within_step(record(warpsight, "b", 2000, horizons=False), 5)
    for sides in ("a", "b"), ("b", "a"):
        result = warpsight.run("diff", *sides, "--fail-above", "5%", status=1)
        assert "b lost an unknown number of events" in result.stderr and not result.stdout


def test_findings_say_that_they_do_not_cover_what_a_cut_may_have_taken(warpsight):
    text = dumps(training().whole())
    (warpsight.folder / "whole.json").write_text(text)
    (warpsight.folder / "cut.json").write_text(text[: text.rindex('"gemm"')])
    cut_within_step(record(warpsight, "cut"), 12)

    def tells(*arguments):
        said = " ".join(warpsight.run("report", "-i", *arguments).stdout.split())
        return "the gaps that lost work may have filled" in said

    assert tells("cut.json") and tells("cut.json", "--table", "findings") and tells("cut")
    assert not tells("whole.json") and not tells("cut", "--to", "8ms")


def with_loss(warpsight, kind, undated_count):
    """Five of that kind are lost within the fourth step, and more at no known time unless the count is None."""
    with program(warpsight.folder / "run") as run:
        for step in range(STEPS):
            with run.region("step"):
                if step == 3:
                    run.stream.loss(5, kind=kind, start=run.host + US, end=run.host + 2 * US)
                run.kernel("k", 1000 * US)
                run.synchronize()
                run.think(100 * US)
        if undated_count is not None:
            run.stream.loss(undated_count, kind=kind)


@pytest.mark.parametrize(("undated_count", "cut"), [(None, 1), (0, STEPS), (2, STEPS)])
@pytest.mark.parametrize("kind", ["work", "range"])
def test_a_loss_with_an_undated_part_may_touch_any_step_even_after_an_export(warpsight, kind, undated_count, cut):
    with_loss(warpsight, kind, undated_count)
    warpsight.run("export", "-i", "run", "--format", "chrome", "-o", "run.json")
    assert phases(warpsight, "run").count("cut") == cut
    assert phases(warpsight, "run.json") == phases(warpsight, "run")


@pytest.mark.parametrize(("undated_count", "name"), [(0, "unknown number lost"), (2, "2 lost")])
def test_a_timeline_gives_the_undated_part_of_a_loss_no_time(warpsight, undated_count, name):
    with_loss(warpsight, "work", undated_count)
    warpsight.run("export", "-i", "run", "--format", "chrome", "-o", "run.json")
    losses = read_chrome((warpsight.folder / "run.json").read_bytes()).of("loss")
    drawn = {piece.name.split(":")[0]: (piece.end - piece.start, "time_unknown" in piece.args) for piece in losses}
    assert drawn == {"5 lost": (US, False), name: (0, True)}


def two_ranks(warpsight):
    """Copies a real job of two ranks on one GPU. Gives rank 0's file."""
    return shutil.copytree(JOB, warpsight.folder / "cut") / "vm-2402-0.wsg"


@pytest.mark.parametrize("length", [0, 512, 3000, -76])
def test_diff_refuses_a_job_of_which_one_rank_is_cut(warpsight, length):
    path = two_ranks(warpsight)
    assert "Passed:" in warpsight.run("diff", JOB, "cut", "--fail-above", "5%").stdout
    path.write_bytes(path.read_bytes()[:length])
    for sides in (JOB, "cut"), ("cut", JOB):
        result = warpsight.run("diff", *sides, "--region", "step", status=1)
        assert "would shift the mean" in result.stderr and not result.stdout
    result = warpsight.run("diff", JOB, "cut", "--process", "rank:1", "--format", "json")
    (verdict,) = json.loads(result.stdout)["verdict"]
    assert verdict["per"] == "step" and verdict["a_ns"] == verdict["b_ns"]


def test_diff_refuses_a_job_whose_cut_rank_keeps_some_steps(warpsight):
    for name in "a", "b":
        record(warpsight, f"{name}/quick", 1000, pid=1)
        slow = record(warpsight, f"{name}/slow", 9000, pid=2)
    cut_within_step(slow, 8)
    assert "would shift the mean" in warpsight.run("diff", "a", "b", status=1).stderr


def test_diff_refuses_a_job_with_a_file_missing(warpsight):
    for name in "a", "b":
        record(warpsight, f"{name}/quick", 1000, pid=1, streams="2")
        slow = record(warpsight, f"{name}/slow", 9000, pid=2)
    warpsight.run("diff", "a", "b")
    slow.unlink()
    assert "b lacks some of its files" in warpsight.run("diff", "a", "b", status=1).stderr
    warpsight.run("diff", "a", "b", "--process", "1")


@pytest.mark.parametrize("length", [0, 512, 3000])
def test_a_rank_that_is_cut_before_its_first_work_leaves_no_idle_time(warpsight, length):
    path = two_ranks(warpsight)
    path.write_bytes(path.read_bytes()[:length])
    warpsight.run("export", "-i", "cut", "--format", "chrome", "-o", "cut.json")
    for name in "cut", "cut.json":
        (gpu,) = (row for row in warpsight.table("devices", "-i", name) if row["kernels"])
        assert not gpu["idle_ns"] and gpu["unobserved_ns"] == gpu["span_ns"] - gpu["busy_ns"] > 0
    assert "No idle gaps were observed." in warpsight.run("report", "-i", "cut", "--table", "idle").stdout


@pytest.mark.parametrize(("host", "unobserved"), [("here", True), ("there", False)])
def test_such_a_rank_casts_no_doubt_on_another_host(warpsight, host, unobserved):
    record(warpsight, "job/whole", host="here", pid=1)
    with program(warpsight.folder / "job/cut", host=host, pid=2) as run:
        run.stream.loss(0, cause="damaged", kind="none", start=0)
    (gpu,) = warpsight.table("devices", "-i", "job")
    assert (gpu["unobserved_ns"] > 0) == unobserved


@pytest.mark.parametrize("length", [0, 10, 300])
def test_a_trace_that_is_cut_before_its_first_event_leaves_its_job_incomplete(warpsight, length):
    whole = JOB.with_name("h100-nccl-kineto")
    path = shutil.copytree(whole, warpsight.folder / "cut") / "rank-0.json.gz"
    path.write_bytes(path.read_bytes()[:length])
    warpsight.run("export", "-i", "cut", "--format", "recording", "-o", "kept")
    assert warpsight.summary("-i", whole)["complete"]
    for name in "cut", "kept":
        assert not warpsight.summary("-i", name)["complete"]
        said = warpsight.run("report", "-i", name).stderr
        assert re.search(r"rank-0.json.gz.*(cut off|it is empty)", said) and "rank 1" not in said
        assert not warpsight.run("diff", whole, name, "--name", "nccl", status=1).stdout
