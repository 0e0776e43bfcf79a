"""`record --memory`: known sizes at marked lines, PyTorch's own figures, and programs that die for lack of memory."""

import signal
import sys

import pytest
from recorder import HERE, Flag, need_modules

MIB = 1 << 20
C_SOURCE, PROGRAM = HERE / "scenarios/memory.cu", HERE / "programs/planted_memory.py"


def at(recording, source, mark, pool):
    (line,) = (number for number, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(mark))
    rows = [row for row in recording.table("memory") if row["pool"] == pool]
    found = [row for row in rows if (row["file"] or "").endswith(source.name) and row["line"] == line]
    assert len(found) == 1, [(row["file"], row["line"], row["function"], row["peak_bytes"]) for row in rows]
    return found[0]


def totals(recording, pool):
    (row,) = (row for row in recording.table("pools") if row["pool"] == pool)
    print(row)
    return row


def test_every_route_has_its_exact_size(recorder):
    recording = recorder.scenario("memory-routes", options=["--memory"])
    rows = recording.rows("allocation")
    sizes = [("device", 1001), ("device", 3 * recording.printed["pitch"]), ("managed", 1003), ("pool", 1004)]
    sizes += [("pinned", 1005), ("pinned", 1 << 16), ("pool", 1006)]
    handles = [("device", 4 * MIB)] * 2

    def lives(blocks):
        return [(action, *block) for block in blocks for action in ("allocated", "freed")]

    assert [(row["action"], row["pool"], row["bytes"]) for row in rows] == [
        *lives(sizes),
        *(("allocated", *block) for block in handles),
        *lives([("device", 7)]),
        *(("freed", *block) for block in handles),
        *lives([("device", 1007)]),
    ]
    assert {row["bytes"] for row in rows if row["flags"] & Flag.CAPTURED} == {1006}
    recording.assert_whole()


def test_a_leak_a_peak_and_an_abort_in_c(recorder):
    recording = recorder.scenario("memory-planted", "die", options=["--memory"], status=128 + signal.SIGABRT)
    leaked, scratch = 3 * MIB + 1, 500 * MIB + 2
    leak, peak = (at(recording, C_SOURCE, mark, "device") for mark in ("// the leak", "// the peak"))
    assert (leak["at_peak_bytes"], leak["at_failure_bytes"]) == (10 * leaked, 20 * leaked)
    assert (peak["at_peak_bytes"], peak["at_failure_bytes"]) == (scratch, 0)
    pool = totals(recording, "device")
    assert (pool["peak_bytes"], pool["failed_bytes"]) == (10 * leaked + scratch, 1 << 42)
    assert recording.table("findings")[0]["id"] == "out-of-memory"


def test_a_leak_in_c_is_a_finding(recorder):
    recording = recorder.scenario("memory-planted", options=["--memory"])
    assert at(recording, C_SOURCE, "// the leak", "device")["growth_per_step_bytes"] == 3 * MIB + 1
    assert "memory-growth" in [row["id"] for row in recording.table("findings")]


# An expandable segment takes all of the GPU's memory before it gives up.
@pytest.mark.parametrize("allocator", ["", pytest.param("expandable_segments:True", marks=pytest.mark.serial)])
def test_a_leak_a_peak_and_a_death_in_pytorch(recorder, allocator):
    need_modules("torch")
    how = {"options": ["--memory", "--stacks", "--annotate", "torch"], "env": {"PYTORCH_CUDA_ALLOC_CONF": allocator}}
    recording = recorder.record(sys.executable, PROGRAM, "die", status=1, timeout_s=60, **how)
    own, pool = recording.printed, totals(recording, "tensors")
    print(own, totals(recording, "device"))
    assert (pool["peak_bytes"], pool["peak_reserved_bytes"]) == (own["peak"], own["reserved"])
    assert (pool["used_at_failure_bytes"], pool["failed_bytes"]) == (own["live"], 1 << 42)
    tensors = [row for row in recording.table("memory") if row["pool"] == "tensors"]
    assert sum(row["at_peak_bytes"] or 0 for row in tensors) == own["peak"]
    assert sum(row["at_failure_bytes"] or 0 for row in tensors) == own["live"]
    backward = [row for row in tensors if "backward/" in (row["region"] or "")]
    assert backward and {row["file"] for row in backward} == {str(PROGRAM)}
    leak, peak = (at(recording, PROGRAM, mark, "tensors") for mark in ("# the leak", "# the peak"))
    assert (leak["at_failure_bytes"], leak["growth_per_step_bytes"]) == (40 * MIB, 2 * MIB)
    assert (peak["at_peak_bytes"], peak["at_failure_bytes"]) == (1 << 30, 0)
    assert recording.table("findings")[0]["id"] == "out-of-memory"
    recording.assert_whole()
