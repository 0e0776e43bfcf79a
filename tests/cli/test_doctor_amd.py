"""The doctor on machines with AMD GPUs."""

import subprocess
import sys

import pytest
import stand_ins
from amd_hosts import write
from fake_amd_smi import Machine


@pytest.fixture
def machine(warpsight):
    loading = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if subprocess.run(loading, capture_output=True, check=False).returncode == 0:
        pytest.skip("this machine has NVIDIA's driver")
    return Machine(warpsight)


def doctor(machine, *args, status=0, **env):
    return machine.warpsight.run(
        "doctor", "--sysroot", machine.root, *args, status=status, env=machine.env | env
    ).stdout


def test_only_amd_gpus(machine):
    machine.radeon(3)
    write(machine.card(4), {"product_name": "Odd\x1b[2J", "power/runtime_status": "suspended"})
    machine.pci_device(5, vendor=0x10DE, kind=0x020000)  # a NIC of NVIDIA's
    said = doctor(machine)
    assert "ok       AMD GPU      0: AMD GPU feed, gfx90a, 17.2 GB, 0000:03:00.0\n" in said
    assert "0000:04:00.0, suspended\n" in said and "\x1b" not in said
    assert f"ok       AMD SMI      26.0, with 1 of 2 GPUs, at {machine.library}\n" in said
    assert "skipped  NVIDIA " in said and "NVIDIA's driver" not in said and "CUPTI" not in said and "Ready" in said


def test_an_nvidia_gpu_beside_them_still_needs_its_driver(machine):
    machine.radeon()
    machine.pci_device(5, vendor=0x10DE, kind=0x030200)
    said = doctor(machine, status=1)
    assert "ok       AMD GPU" in said and "fix: install NVIDIA's driver" in said


def test_gpus_that_only_cuda_shows_are_checked(machine):
    machine.radeon()
    assert "Stand-in A" in doctor(machine, status=None, **stand_ins.driver(machine.warpsight.build))


def test_a_gpu_that_amdgpu_does_not_run(machine):
    machine.pci_device(3, kind=0x120000)
    said = doctor(machine, status=1)
    assert "FAILED   AMD GPU" in said and "modprobe amdgpu" in said and "NVIDIA's driver" not in said


@pytest.mark.parametrize(
    "env, words",
    [
        ({"FAKE_FAULT": "amdsmi_init=10"}, "warning  AMD SMI      AMD SMI's amdsmi_init failed with status 10; join"),
        ({"FAKE_FAULT": "amdsmi_init=crash"}, "warning  AMD SMI      starting AMD SMI crashed"),
        ({"FAKE_FAULT": "amdsmi_get_gpu_metrics_info=crash"}, "WARPSIGHT_AMDSMI=none"),
        ({"WARPSIGHT_AMDSMI": ""}, "skipped  AMD SMI"),
    ],
)
def test_trouble_with_amd_smi_is_no_failure(machine, env, words):
    machine.radeon()
    assert words in doctor(machine, **env)


@pytest.mark.parametrize("variable, folder", [("ROCM_PATH", ".."), ("LD_LIBRARY_PATH", ".")])
def test_the_library_is_found_by_itself(machine, variable, folder):
    machine.radeon()
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0/sys/class" /sys/class && "$@"']
    (machine.root / "sys/class/drm/card0").unlink()
    (machine.root / "sys/class/drm/card0").symlink_to(machine.root / "sys/devices/pci0000:00/0000:03:00.0/drm/card0")
    if subprocess.run([*inside, machine.root, "true"], capture_output=True, check=False).returncode:
        pytest.skip("mount namespaces are not allowed here")
    env = machine.warpsight.environment({"FAKE_AMDSMI": machine.fake, variable: machine.library.parent / folder})
    done = subprocess.run(
        [*inside, machine.root, machine.warpsight.path, "doctor"], env=env, capture_output=True, check=False
    )
    assert b"ok       AMD SMI      26.0, with 1 of 1 GPUs" in done.stdout
