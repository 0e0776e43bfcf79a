"""Two real NCCL ranks that share the GPU, one of them slow."""

import sys

import pytest
from recorder import HERE, MS, need_modules, recordings

STEP = [("AllReduce", 1 << 20), ("AllGather", 1 << 20), ("AllReduce", 16384), ("SendRecv", 2048)]


@pytest.mark.serial
def test_payloads_give_every_collective_and_the_slow_rank_is_named(recorder, tmp_path):
    need_modules("torch")
    recording = recorder.record(sys.executable, HERE / "programs/two_ranks.py", tmp_path / "rendezvous", timeout_s=90)
    ranks, collectives = recording.table("ranks"), recording.table("collectives")
    created = [row["payload_text"] for row in recordings.rows(recording.path, "range") if "Init" in str(row["region"])]
    print(*ranks, *collectives[4:8], *filter(None, created), sep="\n")
    assert [(row["name"], row["bytes"]) for row in collectives] == STEP * 22
    assert {(row["ranks"], row["ranks_seen"], row["inferred"]) for row in collectives} == {(2, 2, False)}
    assert [(row["straggler"], row["reason"]) for row in ranks] == [(False, None), (True, "waits for data")]
    assert ranks[1]["delay_ns"] / 21 == pytest.approx(30 * MS, rel=0.3)
    assert sum("No. of ranks=2" in text for text in created) >= 4
