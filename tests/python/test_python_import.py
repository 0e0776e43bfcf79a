"""Other tools' traces from Python."""

import os
from pathlib import Path

import pytest
from fake_machine import ROOT

import warpsight

TRACE = ROOT / "tests/cli/h100-kineto/synchronisation.json.gz"


def test_a_trace_opens_and_its_temporary_folder_goes_with_the_handle(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with warpsight.open(TRACE) as recording:
        (summary,) = recording.table("summary")
        assert (summary["kernels"], summary["copies"], summary["memsets"]) == (64, 32, 32)
        assert len(os.listdir(tmp_path)) == 1
    assert not os.listdir(tmp_path)


def test_a_broken_trace_raises_with_its_place(tmp_path: Path) -> None:
    (tmp_path / "bad").write_text('{"traceEvents": [\n}')
    with pytest.raises(warpsight.Error, match="bad: line 2, column 1: it is not valid JSON"):
        warpsight.open(tmp_path / "bad")
