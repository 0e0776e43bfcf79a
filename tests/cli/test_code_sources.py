"""Keeping the text of sampled sources in a recording, and finding what it lacks."""

import os
import shutil
import socket
import subprocess

import pytest
import stand_ins
from cubin_files import CUBINS, add_cubin, ask
from launching import held
from recordings import Recording

CU, CUH, PY = ((CUBINS / name).read_text() for name in ("stalls.cu", "stalls.cuh", "softmax.py"))
COMPILED_AT = 1_700_000_000
CHASE, ROOT = ("chase", 0xD0), ("meet", 0x130)

# As long as the fixtures' folder, and relative, so that it lies within a test's own.
HERE = "temporary/source"


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"stalls.cu": CU, "stalls.cuh": CUH, "softmax.py": PY}.items():
        write(tmp_path / HERE / name, text)
        os.utime(tmp_path / HERE / name, (COMPILED_AT, COMPILED_AT))
    return tmp_path / HERE


@pytest.fixture
def out(tmp_path):
    return tmp_path / "warpsight.data"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def local(name):
    return (CUBINS / f"{name}.cubin").read_bytes().replace(b"/warpsight/tests", HERE.encode())


def sample(folder, cubin, *instructions, host="node0", pid=100):
    recording = Recording(folder)
    stream = recording.stream(host=host, pid=pid)
    for function, offset in instructions:
        stream.row("stall", start=1, end=2, cubin=cubin, function=function, offset=offset, reason="wait", samples=1)
    recording.write()
    return cubin


def source(folder, cubin, name, *source_folders, env=None):
    """The text and its origin."""
    (found,) = ask(folder, [("source", cubin, f"{HERE}/{name}")], source_folders, env)
    return found and ("".join(line + "\n" for line in found["lines"]), found["origin"])


def count(folder, kind):
    return len(list(folder.glob(f"code/*.{kind}.zst")))


def await_links(folder, links):
    script = f'until [ "$(ls code | grep -c link.zst)" -ge {links} ]; do sleep 0.02; done'
    subprocess.run(["sh", "-c", script], cwd=folder, check=True, timeout=60)


def end(recorder):
    _, stderr = recorder.communicate(timeout=100)
    assert recorder.returncode == 0 and "Sanitizer" not in stderr and "still running" not in stderr, stderr
    return stderr


def test_sources_that_vanish_during_the_run_are_kept_once(launcher, out, sources):
    with held(launcher) as recorder:
        cubins = [sample(out, add_cubin(out, local("stalls"), number), ROOT, pid=number) for number in (1, 2)]
        await_links(out, 4)
        shutil.rmtree(sources)
        end(recorder)
    for cubin in cubins:
        assert [source(out, cubin, name) for name in ("stalls.cu", "stalls.cuh")] == [(CU, "kept"), (CUH, "kept")]
    assert count(out, "source") == 2


def test_only_sampled_cubins_and_sources_stay(launcher, out, sources):
    with held(launcher) as recorder:
        add_cubin(out, local("stalls-debug"))
        cubin = sample(out, add_cubin(out, local("stalls")), CHASE)
        end(recorder)
    shutil.rmtree(sources)
    assert source(out, cubin, "stalls.cu") == (CU, "kept")
    assert (count(out, "cubin"), count(out, "source"), count(out, "link")) == (1, 1, 1)


def test_a_rank_that_ends_first_leaves_what_another_will_need(launcher, out, sources):
    job = {"WARPSIGHT_JOB": "one"}
    with held(launcher, env=job) as last:
        cubin = sample(out, add_cubin(out, local("stalls")), CHASE)
        await_links(out, 2)
        shutil.rmtree(sources)
        launcher.run("record", "true", env=job)
        sample(out, cubin, ROOT, pid=101)
        end(last)
    assert source(out, cubin, "stalls.cuh") == (CUH, "kept")


def test_bad_cubins_and_odd_files_cost_nothing_else(launcher, out, sources):
    (sources / "stalls.cuh").unlink()
    os.mkfifo(sources / "stalls.cuh")
    os.truncate(sources / "softmax.py", 17 << 20)
    with held(launcher) as recorder:
        add_cubin(out, b"no ELF")
        write(out / "code" / "0000000000000009.cubin.zst", "no frame")
        sample(out, add_cubin(out, local("softmax")), ("softmax", 0), pid=101)
        cubin = sample(out, add_cubin(out, local("stalls")), ROOT)
        assert "0000000000000009.cubin.zst is damaged" in end(recorder)
    assert source(out, cubin, "stalls.cu") == (CU, "kept") and count(out, "source") == 1


def test_a_helper_that_dies_costs_only_a_warning(launcher, out, tmp_path):
    with held(launcher, env=stand_ins.preloading(stand_ins.place(tmp_path / "fatal.so", "fatal_alarm.c"))) as recorder:
        cubin = sample(out, add_cubin(out, local("stalls")), CHASE)
        assert f"the sources of cubin {cubin:016x} were not kept" in end(recorder)
    assert launcher.summary()["complete"] and count(out, "source") == 0


def test_torch_compiles_call_sites_outlive_its_cache(launcher, out, sources):
    cached = sources.parent / "triton" / "0" / "HASH"
    cached.mkdir(parents=True)
    (cached / "softmax.cubin").write_bytes(local("softmax"))
    shutil.copy(CUBINS / "softmax.ptx", cached)
    with held(launcher) as recorder:
        cubin = sample(out, add_cubin(out, local("softmax")), ("softmax", 0x100))
        end(recorder)
    shutil.rmtree(sources.parent)
    (place,) = ask(out, [("place", cubin, "softmax", 0x100)])
    assert [os.path.basename(file) for file, _, _ in place] == ["standard.py", "softmax.py", "softmax.py"]
    assert source(out, cubin, "softmax.py") == (PY, "kept")


def test_cupys_source_is_found_in_its_cache(out, tmp_path):
    name = "0a1b2c.cubin.cu"
    cubin = sample(out, add_cubin(out, "stalls"), CHASE)
    write(tmp_path / ".cupy" / "kernel_cache" / name, "saved\n")
    write(tmp_path / "cache" / name, "moved\n")
    assert source(out, cubin, name, env={}) is None
    assert source(out, cubin, name, env={"HOME": tmp_path}) == ("saved\n", "on disk")
    assert source(out, cubin, name, env={"HOME": tmp_path, "CUPY_CACHE_DIR": "cache"}) == ("moved\n", "on disk")


@pytest.mark.parametrize(
    ("same_host", "edit", "origin"),
    [(False, None, "kept"), (True, "touch", "on disk"), (False, "touch", None), (True, "grow", None)],
)
def test_keeping_after_the_run(out, sources, same_host, edit, origin):
    cubin = sample(out, add_cubin(out, local("stalls")), CHASE, host=socket.gethostname() if same_host else "far-away")
    if edit:
        write(sources / "stalls.cu", CU + "\n" * (edit == "grow"))
    assert ask(out, [("keep",)]) == [None]
    shutil.rmtree(sources)
    assert source(out, cubin, "stalls.cu") == (origin and (CU, origin))
    assert count(out, "source") == bool(origin)


def test_source_folders_match_by_the_longest_end(out, tmp_path, sources):
    cubin = sample(out, add_cubin(out, local("stalls")), CHASE)
    assert source(out, cubin, "stalls.cu") == (CU, "on disk")
    write(sources / "stalls.cu", "edited\r\nsince")
    assert source(out, cubin, "stalls.cu") == ("edited\nsince\n", "changed")
    write(tmp_path / "short" / "stalls.cu", CU.upper())
    write(tmp_path / "long" / "source" / "stalls.cu", CU.lower())
    write(tmp_path / "stale" / HERE / "stalls.cu", "of another size\n")
    assert source(out, cubin, "stalls.cu", "short") == (CU.upper(), "on disk")
    assert source(out, cubin, "stalls.cu", "stale", "short", "long") == (CU.lower(), "on disk")
    assert source(out, cubin, "stalls.cu", "stale") == ("of another size\n", "changed")
    assert source(out, cubin, "absent.cu", "short") is None
