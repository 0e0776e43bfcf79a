"""PC samples find planted stalls, in kernels of every origin. A GPU serves one sampler, so all of these are serial."""

import csv
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from lines import FINE, STALLS_SOURCE, assert_reconciled, beside, gaps, lines_of, marked_line, samples_by, warnings
from recorder import HERE, SCENARIO, need_modules

pytestmark = pytest.mark.serial


@pytest.mark.parametrize("how", ["eager", "graph"])
def test_planted_stalls_rank_first(recorder, how):
    recording = recorder.scenario("stalls", how, options=["--pc"])
    recording.assert_whole()
    assert recording.kernel_counts() == {"make_links": 1, "chase": 40, "lopsided": 40, "three_lines": 40}
    assert not warnings(recording) and not gaps(recording)
    assert_reconciled(recording)
    for kernel, mark, stall in ("chase", "chase", "long_scoreboard"), ("lopsided", "barrier", "barrier"):
        first = lines_of(recording, kernel)[0]
        # A warp that waits at a barrier is found at the instruction after it.
        assert first["line"] - marked_line(STALLS_SOURCE, mark) in ((0, 1) if mark == "barrier" else (0,))
        assert first["file"].endswith("stalls.cu") and stall in first["top_stall"]
    shown = recorder.run("annotate", "chase", "-i", recording.path, "--source-dir", STALLS_SOURCE.parent).stdout
    print(shown)
    assert "at = next[at];" in shown


def lines_by_ncu(recorder, kernel):
    options = ["--clock-control", "none", "--section", "SourceCounters", "--cache-control", "none"]
    sampling = ["--warp-sampling-interval", "4", "-k", kernel, "-o", recorder.folder / "ncu"]
    recorder.wait(recorder.spawn([shutil.which("ncu"), *options, *sampling, SCENARIO, "stalls", "once"]))
    showing = ["--page", "source", "--print-source", "cuda,sass", "--csv"]
    text = subprocess.check_output(["ncu", "-i", recorder.folder / "ncu.ncu-rep", *showing], text=True)
    counts, column = Counter(), None
    for row in csv.reader(text.splitlines()):
        if row and row[0] == "Line No":
            column = next(i for i, name in enumerate(row) if "All Samples" in name or name == "# Samples")
        elif column and row and row[0].isdigit() and row[column].isdigit():
            counts[int(row[0])] += int(row[column])
    assert counts, text[:3000]
    return counts


def test_the_three_leading_lines_are_those_of_nsight_compute(recorder):
    if not shutil.which("ncu"):
        pytest.skip("ncu is not installed")
    rows = lines_of(recorder.scenario("stalls", "eager", options=["--pc"]), "three_lines")
    ours, theirs = Counter({row["line"]: row["samples"] for row in rows}), lines_by_ncu(recorder, "three_lines")
    shares = [{line: round(n / counts.total(), 3) for line, n in counts.most_common(3)} for counts in (ours, theirs)]
    print(f"ours {shares[0]}, Nsight Compute's {shares[1]}")
    assert list(shares[0]) == list(shares[1])
    assert shares[0] == pytest.approx(shares[1], abs=0.05)


def test_kernels_of_triton_torch_compile_and_nvrtc_get_their_lines(recorder):
    need_modules("torch", "triton", "cupy")
    program = HERE / "programs/hot_lines.py"
    environment = {"CUPY_CACHE_DIR": recorder.folder / "cupy", "CUPY_CACHE_SAVE_CUDA_SOURCE": 1}
    recording = recorder.record(sys.executable, program, options=["--pc"], env=environment, timeout_s=90)
    compiled = next(name for name in recording.kernel_counts() if name.startswith("triton_poi"))
    shown = {name: recorder.run("annotate", name, "-i", recording.path).stdout for name in ("raw_chase", compiled)}
    print(*shown.values())
    assert_reconciled(recording)
    first = lines_of(recording, "triton_chase")[0]
    assert (first["file"], first["line"]) == (str(program), marked_line(program, "triton"))
    assert "long_scoreboard" in first["top_stall"]
    assert lines_of(recording, "raw_chase")[0]["line"] == 5 and "at = next[at];" in shown["raw_chase"]
    assert lines_of(recording, compiled)[0]["file"].endswith(".py") and "tl.load" in shown[compiled]


def test_a_sampled_region_has_only_its_own_lines(recorder):
    recording = recorder.scenario("stalls-regions", options=["--pc-region", "second", *FINE])
    assert_reconciled(recording)
    assert set(samples_by(recording, "scope")) == {"second"} and len(recording.rows("stall_total")) == 10
    lines = [row["line"] for row in lines_of(recording, "two_faced")]
    assert lines[0] == marked_line(STALLS_SOURCE, "second face")
    assert marked_line(STALLS_SOURCE, "first face") not in lines
    windows = [(row["start"], row["end"]) for row in recording.rows("stall_total")]
    inside = [
        row["region"] for row in recording.kernels() if any(a < row["end"] and row["start"] < b for a, b in windows)
    ]
    assert inside == [("second",)] * 10


def test_a_region_is_sampled_apart_from_the_rest(recorder):
    recording = recorder.scenario("stalls-regions", options=["--pc", "--pc-region", "long"])
    assert_reconciled(recording)
    spins = samples_by(recording, "scope", "spin")
    assert spins["long"] / spins[""] == pytest.approx(3, rel=0.03)


def test_sampled_regions_leave_a_capture_alone(recorder):
    recording = recorder.scenario("stalls-capture", options=["--pc-region", "wanted"])
    print(warnings(recording))
    windows = [row["samples"] for row in recording.rows("stall_total")]
    assert len(windows) == 2 and windows[1] / windows[0] == pytest.approx(3, rel=0.1)
    assert len(recording.kernels("spin")) == 4


def test_the_python_api_samples_a_region_and_then_a_whole_run(recorder):
    need_modules("torch", "triton")
    program = HERE / "programs/api_pcs.py"
    environment = {"PYTHONPATH": HERE.parents[1] / "python", "WARPSIGHT_BUILD": recorder.build}
    done = recorder.collect(recorder.spawn([sys.executable, program], environment), timeout_s=60)
    apart, throughout = beside(done, "apart"), beside(done, "throughout")
    first, second = marked_line(program, "first face"), marked_line(program, "second face")
    lines = [row["line"] for row in lines_of(apart, "two_faced")]
    assert second in lines and first not in lines and len(apart.rows("stall_total")) == 5
    assert {first, second} <= {row["line"] for row in lines_of(throughout, "two_faced")}
    ratio = samples_by(throughout, "scope")["second"] / samples_by(apart, "scope")["second"]
    assert ratio == pytest.approx(1, rel=0.05)
    assert_reconciled(throughout)


def test_a_graph_that_ran_before_sampling_was_set_up_is_sampled(recorder):
    recording = recorder.scenario("stalls-late-graph", options=["--pc-region", "wanted"])
    first, second = (row["samples"] - row["non_user"] for row in recording.rows("stall_total"))
    assert first == pytest.approx(second, rel=0.05) and samples_by(recording, "function")["spin"] > 20_000
