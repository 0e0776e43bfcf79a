"""When memory or the disk runs short, the program goes on, and kept plus lost equals produced."""

import pytest
from recorder import SCENARIO


@pytest.mark.parametrize("words", [("flood", 10000, 40), ("count", 50000, 8)], ids=["graphs", "threads"])
def test_a_tiny_buffer_limit_accounts_for_every_kernel(recorder, words):
    recording = recorder.scenario(*words, options=["--buffer-limit", "256K"])
    summary = recording.summary
    # CUPTI counts what it drops itself without telling the kind, so those are in `lost` alone.
    unknown = sum(loss["count"] for loss in recording.contents["losses"] if loss["kind"] == "none")
    assert 0 <= summary["kernels"] + summary["lost_work"] + unknown - 400000 <= unknown
    assert summary["kernels"] > 0


def test_a_file_size_limit_accounts_for_every_kernel(recorder):
    recording = recorder.record("prlimit", "--fsize=131072", SCENARIO, "count", 300000)
    assert recording.printed == {"launched": 300000}
    assert recording.summary["lost_work"] > 0
    assert recording.summary["kernels"] + recording.summary["lost_work"] == 300000
