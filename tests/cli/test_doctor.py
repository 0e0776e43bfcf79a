"""The doctor's findings and fixes, on stand-in libraries."""

import re
import subprocess
import sys

import pytest
import stand_ins
from launching import held, program_stream


@pytest.fixture
def doctor(launcher, tmp_path):
    """Runs on a healthy machine, but for what `env` changes. Returns each subject's lines as one text."""
    (tmp_path / "temporary").mkdir()
    healthy = stand_ins.driver(launcher.build) | {
        "WARPSIGHT_CUPTI": stand_ins.cupti(tmp_path / "libcupti.so.13", 130001),
        "STAND_IN_STREAM": program_stream(tmp_path / "three", kernels=3),
        "TMPDIR": tmp_path / "temporary",
    }

    def examine(*args, status=0, **env):
        findings = {}
        for entry in re.findall(
            r"^\w.*\n(?: +fix: .*\n)?", launcher.run("doctor", *args, status=status, env=healthy | env).stdout, re.M
        ):
            subject = entry[9:22].strip()
            findings[subject] = findings.get(subject, "") + entry
        assert not list((tmp_path / "temporary").iterdir()) and not (tmp_path / "never").exists()
        return findings

    return examine


def test_a_healthy_machine(doctor, launcher):
    found = doctor("-o", "never/made")
    for subject in "other tools", "driver", "GPU", "CUPTI", "library", "tracing", "counters", "PC sampling", "output":
        assert found[subject].startswith("ok ")
    assert "for CUDA 13.0" in found["driver"]
    assert re.search(r"0: Stand-in A.*sm_80, 40\.0 GB\n.*1: Stand-in B.*sm_90", found["GPU"])
    assert "\x1b" not in found["GPU"]
    assert str(launcher.library) in found["library"]
    assert "3 of 3" in found["tracing"]


def test_a_machine_with_no_driver(doctor):
    loading = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if subprocess.run(loading, capture_output=True, check=False).returncode == 0:
        pytest.skip("this machine has a driver")
    found = doctor(status=1, LD_LIBRARY_PATH="")
    assert "no NVIDIA driver" in found["driver"] and "fix: install NVIDIA's driver" in found["driver"]
    assert found["tracing"].startswith("skipped") and found["output"].startswith("ok")


@pytest.mark.parametrize(
    "env, subject, words",
    [
        ({"FAKE_DRIVER": 11080}, "driver", ["CUDA 11.8", "fix: update"]),
        ({"FAKE_FAULT": "cuInit=100"}, "GPU", ["CUDA_ERROR_NO_DEVICE", "fix: check nvidia-smi"]),
        ({"FAKE_FAULT": "cuInit=100", "CUDA_VISIBLE_DEVICES": ""}, "GPU", ["fix: CUDA_VISIBLE_DEVICES"]),
        ({"FAKE_FAULT": "cuInit=803"}, "GPU", ["(803)", "reboot"]),
        ({"FAKE_FAULT": "cuInit=crash"}, "GPU", ["cuInit crashed (Aborted)", "fix: "]),
        ({"FAKE_FAULT": "cuptiGetVersion=crash"}, "CUPTI", ["loading CUPTI crashed", "--cupti"]),
        ({"FAKE_FAULT": "cuDevicePrimaryCtxRetain=2"}, "tracing", ["cuDevicePrimaryCtxRetain", "GPU is full"]),
        ({"FAKE_FAULT": "cuLaunchKernel=crash"}, "tracing", ["cuLaunchKernel crashed"]),
        ({"FAKE_FAULT": "InitializeInjection=1"}, "tracing", ["recorded nothing", "fix: "]),
    ],
)
def test_a_failure_is_named_with_its_fix_and_the_other_checks_go_on(doctor, env, subject, words):
    found = doctor(status=1, **env)
    assert found[subject].startswith("FAILED") and all(word in found[subject] for word in words), found[subject]
    assert found["library"].startswith("ok") and found["output"].startswith("ok")


def test_a_hang_is_reported(doctor):
    found = doctor("--timeout", "3s", status=1, FAKE_FAULT="cuCtxSynchronize=hang")
    assert "cuCtxSynchronize hung" in found["tracing"] and found["counters"].startswith("ok")


def test_missing_kernels_are_explained_by_the_recordings_warning(doctor, tmp_path):
    stream = program_stream(tmp_path / "none", kernels=0, warning="CUPTI is held by another tool")
    assert "recorded 0 of 3 test kernels: CUPTI is held" in doctor(status=1, STAND_IN_STREAM=stream)["tracing"]


@pytest.mark.parametrize(
    "version, fault, fix",
    [
        (130001, "cuptiProfilerInitialize=35", "NVreg_RestrictProfilingToAdminUsers=0"),
        (130001, "cuptiPmSamplingGetCounterAvailability=26", "dcgmi profile --pause"),
        (22, "cuptiProfilerGetCounterAvailability=35", "NVreg_RestrictProfilingToAdminUsers=0"),
    ],
)
def test_counters_that_are_refused_are_only_a_warning(doctor, tmp_path, version, fault, fix):
    found = doctor("--cupti", stand_ins.cupti(tmp_path / "other.so", version), FAKE_FAULT=fault)
    assert found["counters"].startswith("warning") and fix in found["counters"]


@pytest.mark.parametrize(
    "version, fault, words",
    [
        (21, "", ["CUPTI 12.3 can't be read", "fix: name one of CUDA 12.4 or later"]),
        (21, "cuptiProfilerInitialize=35", ["fix: name one of CUDA 12.4 or later"]),
        (22, "cuptiProfilerInitialize=35", ["NVreg_RestrictProfilingToAdminUsers=0"]),
        (130001, "cuptiProfilerGetCounterAvailability=26", ["dcgmi profile --pause"]),
    ],
)
def test_pc_sampling_that_cannot_work_is_only_a_warning(doctor, tmp_path, version, fault, words):
    found = doctor("--cupti", stand_ins.cupti(tmp_path / "other.so", version), FAKE_FAULT=fault)["PC sampling"]
    assert found.startswith("warning") and all(word in found for word in words), found


def test_another_tool_is_named_and_never_loaded(doctor, tmp_path):
    other = stand_ins.cupti(tmp_path / "libToolsInjection64.so", 1)  # the driver would crash on it
    found = doctor(CUDA_INJECTION64_PATH=other)
    assert found["other tools"].startswith("warning") and "Nsight Systems" in found["other tools"]


def test_a_broken_or_missing_library(doctor, launcher):
    stand_ins.cupti(launcher.library, 1)
    assert "InitializeInjection" in doctor(status=1)["library"]
    launcher.library.unlink()
    found = doctor(status=1)
    assert "side by side" in found["library"] and found["tracing"].startswith("skipped")


def test_an_output_folder_that_record_would_refuse(doctor, launcher):
    stand_ins.library(launcher.folder / "other" / "library.so")
    assert "not a recording" in doctor("-o", "other", status=1)["output"]
    assert "Not a directory" in doctor("-o", "libcupti.so.13/out", status=1)["output"]
    with held(launcher):
        assert "still recording" in doctor(status=1)["output"]


@pytest.mark.parametrize("args", [["extra"], ["--timeout", "0"], ["--timeout", "soon"], ["--cupti", "missing"], ["-x"]])
def test_bad_arguments(launcher, args):
    result = launcher.run("doctor", *args, status=2)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
