"""PC sampling amid threads, contexts, modules, an overflow, an early exit and other users of the hardware."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from lines import FINE, assert_reconciled, gaps, lines_of, samples_by, warnings
from recorder import MS, SCENARIO, Recording

pytestmark = pytest.mark.serial

# Two of these differ in one constant and in their file's name, and CUPTI's own checksum may not tell them apart.
MODULE = """extern "C" __global__ void work(long duration_ns) { long start, now;
asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < duration_ns + EXTRA); }
"""


@pytest.fixture(scope="module")
def cubins(gpu, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    folder = tmp_path_factory.mktemp("modules")
    for extra, name in enumerate(("one", "two"), 1):
        (folder / f"{name}.cu").write_text(MODULE.replace("EXTRA", str(extra)))
        subprocess.run(["nvcc", "-arch=native", "-cubin", "-lineinfo", f"{name}.cu"], cwd=folder, check=True)
    return folder / "one.cubin", folder / "two.cubin"


def test_modules_that_replace_each_other_in_two_contexts_keep_their_own_sources(recorder, cubins):
    recording = recorder.scenario("stalls-modules", *cubins, options=["--pc"])
    recording.assert_whole()
    assert recording.kernel_counts() == {"work": 4}
    assert_reconciled(recording)
    rows = lines_of(recording, "work")
    one, two = (sum(row["samples"] for row in rows if row["file"].endswith(name)) for name in ("one.cu", "two.cu"))
    assert two / one == pytest.approx(2, rel=0.05)
    (warning,) = warnings(recording)
    assert "one context at a time" in warning and len(gaps(recording)) == 1


@pytest.mark.parametrize(
    ("options", "things"),
    [(["--pc-region", "wanted"], "012"), (["--pc", "--pc-region", "wanted"], "01234"), (["--pc"], "01234")],
)
def test_threads_that_launch_capture_and_load_are_not_harmed(recorder, cubins, options, things):
    recording = recorder.scenario("stalls-crowd", cubins[0], things, options=options, timeout_s=15)
    recording.assert_whole()
    assert recording.kernel_counts()["tick"] == recording.printed["ticks"]
    assert_reconciled(recording)
    assert samples_by(recording, "function")["spin"] > 0
    assert all("being captured" in warning for warning in warnings(recording))


def test_sampling_resumes_after_an_overflow_and_admits_the_gap(recorder):
    options = ["--pc", *FINE, "--pc-buffer", "16M"]
    process = recorder.spawn(recorder.record_command(SCENARIO, "stalls-overflow", options=options))
    pid = int(process.stdout.readline())
    time.sleep(1.2)
    os.kill(pid, signal.SIGCONT)
    recording = recorder.collect(process)
    (gap,), (spin,), (later,) = gaps(recording), recording.kernels("spin"), recording.kernels("two_faced")
    assert gap["cause"] == "buffers_full" and "overflowed" in warnings(recording)[0]
    assert gap["start"] < spin["start"] + 300 * MS and spin["end"] < gap["end"] < later["start"]
    assert samples_by(recording, "function")["two_faced"] > 10_000


def test_leaving_under_a_running_kernel_does_not_wait_for_it(recorder):
    recording = recorder.scenario("stalls-fill", 20_000, "leave", options=["--pc"], status=7, timeout_s=10)
    assert samples_by(recording, "function")["spin"] > 100_000 and len(gaps(recording)) == 1
    assert recording.summary["unfinished"] == 1


def test_sampling_ends_with_the_recording_window(recorder):
    recording = recorder.scenario("stalls-regions", options=["--pc", "--capture-range", "short"])
    assert set(samples_by(recording, "function")) == {"spin"} and not gaps(recording)
    assert_reconciled(recording)
    assert len(recording.kernels()) == 1


def start(recorder, name, options, *words):
    return recorder.spawn([recorder.path, "record", *options, "-o", name, "--", SCENARIO, *words])


@pytest.mark.parametrize("holder", ["--counters", "--pc"])
def test_hardware_that_another_holds_never_costs_the_trace(recorder, holder):
    first = start(recorder, "first", [holder], "counters-load", "stop")
    assert first.stdout.readline()
    recording = recorder.scenario("stalls", "once", options=["--pc"])
    (recorder.folder / "stop").touch()
    held = Recording(recorder, recorder.folder / "first", recorder.wait(first))
    (warning,) = warnings(recording)
    assert "another process" in warning and len(recording.kernels()) == 4 and not recording.rows("stall")
    assert [gap["cause"] for gap in gaps(recording)] == ["other_tool"]
    recording.assert_whole()
    held.assert_whole()


def test_of_processes_that_start_together_one_samples_and_all_are_traced(recorder):
    processes = {name: start(recorder, name, ["--pc"], "stalls-fill", 1500) for name in "abcd"}
    recordings = [Recording(recorder, recorder.folder / name, recorder.wait(one)) for name, one in processes.items()]
    assert [len(recording.kernels()) for recording in recordings] == [1] * 4
    assert any(recording.rows("stall") for recording in recordings)


def test_with_counters_too_the_pcs_get_the_hardware_and_nvml_stands_in(recorder):
    recording = recorder.scenario("stalls-fill", 2500, options=["--pc", "--counters"])
    assert "NVML" in recording.stderr and samples_by(recording, "function")["spin"] > 100_000
    active = [row for row in recording.table("counters") if "sm_active" in row["name"]]
    print(active)
    assert active and max(row["max"] for row in active) > 80
