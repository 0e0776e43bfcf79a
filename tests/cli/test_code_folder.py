"""How the recorder treats the folder of cubins and sources when it replaces a recording."""

import os
import random
import shlex
import subprocess

import pytest
from cubin_files import add_cubin
from recordings import TOOLS


def code(folder):
    return sorted(path.name for path in folder.glob("code/*"))


def test_code_moves_and_goes_with_its_streams(launcher, tmp_path):
    out, old = tmp_path / "out", tmp_path / "out.old"
    for checksum in (1, 2):
        launcher.run("record", "-o", "out", "true")
        add_cubin(out, b"cubin", checksum)
    (out / "code" / ".warpsight-left-by-a-crash").touch()
    assert code(old) == ["0000000000000001.cubin.zst"]
    launcher.run("record", "-o", "out", "true")
    assert "0000000000000002.cubin.zst" in code(old) and "0000000000000001.cubin.zst" not in code(old)
    launcher.run("record", "-o", "out", "true")
    assert not (out / "code").exists() and not (old / "code").exists()


def test_a_program_that_stores_the_last_runs_cubin_at_once_keeps_it(launcher, tmp_path):
    for _ in range(4):
        launcher.run("record", "-o", "out", TOOLS / "store_cubin", "out", 7, stdin=subprocess.DEVNULL)
        assert code(tmp_path / "out") == ["0000000000000007.cubin.zst"]
    assert code(tmp_path / "out.old") == code(tmp_path / "out")


def test_a_program_that_does_not_start_changes_nothing(launcher, tmp_path):
    launcher.run("record", "-o", "out", "true")
    add_cubin(tmp_path / "out", b"cubin")
    before = sorted(tmp_path.rglob("*"))
    launcher.run("record", "-o", "out", "./absent", status=127)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("folder", ["out", "out.old"])
@pytest.mark.parametrize("name", ["main.cu", "kernel.cubin.zst", "0000000000000001.cubin.zst/notes"])
def test_a_users_file_in_the_code_folder_is_left_alone(launcher, tmp_path, folder, name):
    for _ in range(2):
        launcher.run("record", "-o", "out", "true")
    path = tmp_path / folder / "code" / name
    path.parent.mkdir(parents=True)
    path.write_text("precious")
    assert f"holds 'code/{name.split('/')[0]}'" in launcher.run("record", "-o", "out", "true", status=1).stderr
    assert path.read_text() == "precious"


def test_a_link_named_code_is_not_followed(launcher, tmp_path):
    for _ in range(2):
        launcher.run("record", "-o", "out", "true")
    add_cubin(tmp_path / "other", b"cubin")
    (tmp_path / "out.old" / "code").symlink_to(tmp_path / "other" / "code")
    assert "holds 'code'" in launcher.run("record", "-o", "out", "true", status=1).stderr
    assert len(code(tmp_path / "other")) == 1


def test_the_size_of_a_recording_counts_its_code(launcher, tmp_path):
    (tmp_path / "noise").write_bytes(random.Random(1).randbytes(3_000_000))
    store = f"{shlex.quote(os.fspath(TOOLS / 'store_cubin'))} out 1 < noise"
    assert "3.0" in launcher.run("record", "-o", "out", "sh", "-c", store).stderr
