"""From `record --stacks` on the simulated GPU to a report of lines, where the program is gone."""

import shutil

import fake_gpu
import pytest
from conftest import BUILD
from test_report_stacks import picked


@pytest.mark.parametrize("option", ["--stacks", "--stacks=4"])
def test_a_recording_keeps_the_names_of_its_native_frames(warpsight, tmp_path, option):
    program = shutil.copy(BUILD / "tests/fakes/stack_launcher", tmp_path / "app")
    machine = fake_gpu.environment(BUILD)
    warpsight.run("record", option, "--", program, "eager", env=machine)
    program.unlink()
    rows = warpsight.table("stacks")
    assert picked(rows, "function", "estimated") == [(name, option != "--stacks") for name in ("often", "seldom")]
    doubt = 0 if option == "--stacks" else 6 * 4 * (2000 * 3 / 16) ** 0.5
    assert [row["kernels"] for row in rows] == pytest.approx([6000, 2000], abs=doubt)

    (names,) = (tmp_path / "warpsight.data/code").glob("*.names.zst")
    names.write_bytes(names.read_bytes()[:-9])
    assert all(row["function"].startswith("app+0x") for row in warpsight.table("stacks"))
