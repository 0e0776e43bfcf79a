"""Records a HIP script on a simulated AMD machine. Its words are listed in tests/fakes/rocm/script.c.

Each test runs on a fake of the plug-in. WARPSIGHT_TEST_ROCM may name folders, separated by colons, whose include/ has
ROCm's headers: for each, the tests then also run on the real plug-in, built by `doctor`, over a fake of the SDK.
"""

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, Warpsight
from simulation import SANITIZERS, Recorded

SCRIPT = BUILD / "tests" / "fakes" / "hip_script"
FAKE_PLUGIN = BUILD / "tests" / "fakes" / "rocm" / "libwarpsight-rocm.so"
FAKES = ROOT / "tests" / "fakes" / "rocm"
HEADERS = [folder for folder in os.environ.get("WARPSIGHT_TEST_ROCM", "").split(":") if folder]
UUIDS = ["GPU-a0a1a2a3a4a5a6a7", "GPU-00000000000000b1", f"GPU-{os.uname().nodename}-0001:03:00.0"]
COMPILER = ["cc", "-Wall", "-Wextra", "-Werror", *([f"-fsanitize={SANITIZERS}"] if SANITIZERS else [])]

on_each_plugin = pytest.mark.parametrize(
    "plugin", [None, *HEADERS], indirect=True, ids=lambda h: Path(h or "fake").name
)


@functools.cache
def fake_rocm(headers, temporary):
    """A ROCm of the real headers and fake libraries, in a folder with an awkward name."""
    root = temporary / f'rocm "{HEADERS.index(headers)}" [*]'
    (root / "lib").mkdir(parents=True)
    (root / "include").symlink_to(Path(headers).resolve() / "include")
    major = re.search(r"ROCPROFILER_VERSION_MAJOR +(\d+)", (root / "include/rocprofiler-sdk/version.h").read_text())[1]
    build = [*COMPILER, "-shared", "-fPIC", "-D_GNU_SOURCE", "-D__HIP_PLATFORM_AMD__", f"-I{ROOT}/src"]
    build += ["-isystem", root / "include"]
    hip, sdk = root / "lib/libamdhip64.so", root / f"lib/librocprofiler-sdk.so.{major}"
    subprocess.run([*build, FAKES / "sdk/hip.c", "-o", hip], check=True)
    sources = [FAKES / name for name in ("machine.c", "sdk/core.c", "sdk/tracing.c", "sdk/counting.c")]
    subprocess.run([*build, *sources, "-Wl,--no-as-needed", hip, "-ldl", "-o", sdk], check=True)
    (root / "lib/libhsa-runtime64.so.1").symlink_to(sdk)
    return root


@functools.cache
def real_plugin(headers, temporary):
    root = fake_rocm(headers, temporary)
    compiler = " ".join([*COMPILER, "-Wl,--wrap=access", str(FAKES / "sdk/nodes.c")])
    env = {"CC": compiler, "WARPSIGHT_ROCM_PLUGIN": root / "libwarpsight-rocm.so"}
    Warpsight(temporary).run("doctor", f"--build-plugin={root}", env=env)
    return env["WARPSIGHT_ROCM_PLUGIN"]


def machine(folder, *vendors):
    """A root whose PCI bus has a GPU of each of these vendors."""
    for bus, vendor in enumerate(vendors or ["amd"]):
        device = folder / "root" / f"sys/bus/pci/devices/0000:0{bus}:00.0"
        device.mkdir(parents=True, exist_ok=True)
        (device / "vendor").write_text({"amd": "0x1002\n", "nvidia": "0x10de\n"}[vendor])
        (device / "class").write_text("0x038000\n")
    (folder / "root/proc").mkdir(exist_ok=True)
    return folder / "root"


def record(warpsight, plugin, script, *options, status=0, vendors=(), **env):
    options = ["--sysroot", machine(warpsight.folder, *vendors), "--telemetry=none", *options]
    env = {"WARPSIGHT_ROCM_PLUGIN": plugin or "", "XDG_DATA_HOME": warpsight.folder / "data"} | env
    done = warpsight.run("record", *options, "--", SCRIPT, *shlex.split(script), env=env, status=status)
    return Recorded(warpsight, done)
