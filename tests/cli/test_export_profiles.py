"""`export --format pprof` and `folded`. The first is read by the real `go tool pprof`."""

import os
import re
import shutil
import subprocess

import pytest
from cubin_files import CUBINS, add_cubin, marked
from recordings import Recording

CHASE, CALL = marked("stalls.cu", "chase"), marked("stalls.cu", "call")
NORM, ROOT = marked("stalls.cuh", "norm"), marked("stalls.cuh", "root")


@pytest.fixture
def rec(tmp_path):
    return Recording(tmp_path / "warpsight.data")


@pytest.fixture
def sampled(rec):
    cubin, stream = add_cubin(rec.folder, "stalls"), rec.stream()
    stream.kernel("chase", 1000, 1300, region=("step", "a"))
    stream.kernel("chase", 1300, 1400, region=("step", "b"))
    stream.kernel("meet", 1400, 1500)
    stream.stall("chase", 0xD0, "long_scoreboard", 400, 200, cubin=cubin)
    stream.stall("meet", 0x130, "wait", 30, 7, cubin=cubin)
    stream.stall("_Z4lostIiEvv", 0x20, "drain", 5, 1)
    stream.stall_total(440, dropped=5)
    rec.write()


@pytest.fixture
def traced(rec):
    stream = rec.stream()
    stream.kernel("_Z1ki", 1000, 1300, region=("step", "a"))
    stream.kernel("_Z1ki", 2000, 2050, region=("step", "a"))
    stream.kernel("_Z1kf", 3000, 3007, region="step")
    stream.kernel("_Z4onlyv", 0, 0)
    stream.copy("HtoD", 4000, 4020)
    rec.write()


@pytest.fixture
def pprof(warpsight):
    if not shutil.which("go") and not os.environ.get("CI"):
        pytest.skip("needs Go; 'scripts/setup test' installs it")

    def read(*options):
        if not (warpsight.folder / "run.pprof").exists():
            warpsight.run("export", "-o", "run.pprof")
        command = ["go", "tool", "pprof", "-nodefraction=0", *options, "run.pprof"]
        return subprocess.run(command, cwd=warpsight.folder, stdout=subprocess.PIPE, text=True, check=True).stdout

    return read


def cumulative(top):
    """Of `pprof -top`, by name."""
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", top, re.MULTILINE)
    return {name: int(amount) for amount, name in rows}


def folded(warpsight, *options):
    lines = warpsight.run("export", "--format", "folded", "-o", "-", *options).stdout.split("\n")[:-1]
    stacks = {stack: int(amount) for stack, amount in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def test_folded_stacks_are_region_kernel_line_and_stall(warpsight, sampled):
    in_b = {f"step;b;chase;stalls.cu:{CHASE};long_scoreboard": 100}
    assert folded(warpsight) == in_b | {
        f"step;a;chase;stalls.cu:{CHASE};long_scoreboard": 300,
        f"meet;stalls.cu:{CALL};norm;stalls.cuh:{NORM};root;stalls.cuh:{ROOT};wait": 30,
        "(region unknown);lost<int>;+0x0020;drain": 5,
    }
    assert folded(warpsight, "--region", "b") == in_b
    said = warpsight.run("export", "-o", "run.folded").stderr
    assert "435 PC samples, 400 of them shared among regions by estimate" in said and "+ 5 dropped" in said


def test_without_samples_folded_stacks_are_gpu_time(warpsight, traced):
    assert folded(warpsight) == {"step;a;k(int)": 350, "step;k(float)": 7, "copy HtoD": 20}
    assert "1 untimed" in warpsight.run("export", "-f", "folded").stderr


def test_names_cannot_break_a_folded_line(warpsight, rec):
    stream = rec.stream()
    stream.kernel("k;x 7\ny", 1000, 2000, region=("a;b", "", b"\r\xff"))
    stream.stall("k;x 7\ny", 0, "odd;one 3", 2)
    rec.write()
    assert folded(warpsight) == {"a,b;(unnamed);\\x0d\ufffd;k,x 7\\x0ay;+0x0000;odd,one 3": 2}


def test_pprof_reads_the_right_totals_lines_and_labels(sampled, pprof):
    top = pprof("-top")
    assert "Type: samples" in top and "100% of 435 total" in top and "440 taken = 435" in top
    assert cumulative(top) == {
        **{"step": 400, "a": 300, "b": 100, "chase": 400, "long_scoreboard": 400},
        **{"meet": 30, "norm": 30, "root": 30, "wait": 30},
        **{"(region unknown)": 5, "lost<int>": 5, "drain": 5},
    }
    assert "100% of 208 total" in pprof("-top", "-sample_index=not_issued")
    assert "accounting for 400," in pprof("-top", "-tagfocus=regions=estimated")
    assert "accounting for 30," in pprof("-top", "-tagfocus=stall=wait")
    listing = pprof("-list=^(chase|meet)$", "-trim_path=/warpsight/tests", f"-source_path={CUBINS}")
    assert re.search(rf" 400 +{CHASE}: .*mark: chase", listing) and re.search(rf" 30 +{CALL}: .*mark: call", listing)


def test_pprof_reads_gpu_time(traced, pprof):
    times = {"step": 357, "a": 350, "k(int)": 350, "k(float)": 7, "copy HtoD": 20}
    assert cumulative(pprof("-top", "-unit=ns")) == times
    assert "100% of 5 total" in pprof("-top", "-sample_index=launches")


def test_pprof_reads_a_profile_that_is_written_in_many_parts(rec, pprof):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000, region=tuple(f"level {level}" for level in range(100)))
    for index in range(2000):
        stream.stall("k", 16 * index, "wait", index + 1)
    rec.write()
    assert cumulative(pprof("-top", "-nodecount=100"))["(outer levels)"] == 2000 * 2001 // 2
