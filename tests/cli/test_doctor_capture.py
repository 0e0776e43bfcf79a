"""`doctor --capture`: it holds what the collectors read, and nothing private."""

import getpass
import os
import re
import socket
import subprocess
import tarfile

import pytest
import stand_ins
from amd_hosts import FROM_SENSORS, SENSORS, Host, captured_tree, sample, sampling, values, write

UNIQUE_ID = 0x5EC2E75EC2E75EC2
NIC_COUNTS = " 1000 10 0 0 0 0 0 0 2000 20 0 0 0 0 0 0"


@pytest.fixture
def host(tmp_path):
    """Whatever must stay behind holds "5ec2e7" or "secret"."""
    host = Host(tmp_path / "secret [root]")
    private = {"unique_id": f"{UNIQUE_ID:x}", "serial_number": "secret", "fru_id": "secret", "xgmi_hive_id": "5ec2e7"}
    host.device = host.card(3, UNIQUE_ID, SENSORS | private)
    write(host.kfd, {"proc/4242/vram_3000": 1024, "proc/4242/pasid": "secret"})
    nics = ["lo", "enp193s0f1np1", "enx005ec2e70001", "wg-secret"]
    for nic in nics:
        write(host.root / "sys/class/net" / nic, {"operstate": "up", "address": "5ec2e7", "ifalias": "secret"})
    for name in "mlx5_0", "rocex5ec2e7000001":
        port = {"counters/port_rcv_data": 5, "hw_counters/np_cnp_sent": 6, "state": "4: ACTIVE", "gids/0": "5ec2e7"}
        write(host.root / "sys/class/infiniband" / name / "ports/1", port)
        write(host.root / "sys/class/infiniband" / name, {"node_guid": "5ec2e7", "node_desc": "secret mlx5_0"})
    files = {
        "proc/net/dev": "Inter-| Receive\n face |bytes\n" + "\n".join(f"{nic:>6}:{NIC_COUNTS}" for nic in nics),
        "proc/stat": "cpu  10 0 10 80 0 0 0 0 0 0\ncpu0 10 0 10 80 0 0 0 0 0 0\nbtime secret",
        "proc/cpuinfo": "processor\t: 0\nmodel name\t: Chip\nSerial\t\t: 5ec2e7",
        "proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 400 kB",
        "proc/version": "Linux (secret@secret)",
        "proc/cmdline": "root=UUID=5ec2e7",
        "proc/sys/kernel/hostname": "secret",
        "proc/4242/stat": "4242 (secret) S",
        "proc/4242/environ": "TOKEN=secret",
        "proc/driver/nvidia/version": "NVRM 580 (secret@secret)",
        "proc/driver/nvidia/gpus/0000:05:00.0/information": "Model: \t\t H100\nGPU UUID: \t GPU-5ec2e7",
        "sys/module/amdgpu/version": "6.12.12",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": 3_000_000,
        "sys/class/dmi/id/product_serial": "secret",
    }
    write(host.root, files)
    return host


def capture(warpsight, root, name="saved", env=None):
    warpsight.run("doctor", "--sysroot", root, "--capture", name, "-o", "secret.data", env=env, status=None)
    return warpsight.folder / name


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_collectors_read_the_same_from_it(warpsight, host):
    saved = capture(warpsight, host.root)

    def read(root):
        readings = sample(warpsight, root, metrics="gpu,cpu,host")
        return values(readings, None), values(readings), {(r.get("architecture"), r.get("units")) for r in readings}

    of_host, of_gpu, _ = found = read(saved)
    assert found == read(host.root)
    assert of_gpu == FROM_SENSORS and of_host["host.memory_available"] == 409600 and of_host["cpu.frequency 0"] == 3e9
    files = contents(saved)
    with sampling(warpsight, saved, metrics="net,rdma") as loop:
        subjects = {reading["subject"] for reading in loop.step("sample")}
    assert subjects == {"lo", "enp193s0f1np1", "nic0", "nic1", "mlx5_0/1", "nic2/1"}
    names = re.findall(r"(\S+):" + NIC_COUNTS, files["proc/net/dev"].decode())
    assert names == ["lo", "enp193s0f1np1", "nic0", "nic1"]
    assert all(files[f"sys/class/net/{name}/operstate"] == b"up\n" for name in names)
    for name in "mlx5_0", "nic2":
        assert files[f"sys/class/infiniband/{name}/ports/1/hw_counters/np_cnp_sent"] == b"6\n"
    assert files["sys/module/amdgpu/version"] == b"6.12.12\n"
    assert files["proc/driver/nvidia/gpus/0000:05:00.0/information"] == b"Model: \t\t H100\n"
    assert b"ok       AMD GPU      0: AMD GPU feed, gfx90a" in files["doctor.txt"]


@pytest.mark.parametrize("name", ["rx9070", "vega56"])
def test_a_captured_radeon_survives_another_capture(warpsight, name):
    tree = captured_tree(name)
    assert values(sample(warpsight, capture(warpsight, tree))) == values(sample(warpsight, tree)) != {}


@pytest.mark.parametrize("amd_smi", ["a secret folder/libamd_smi.so", "a secret folder/my secret"])
def test_nothing_private_is_in_it(warpsight, host, tmp_path, amd_smi):
    host.pci_device(5, vendor=0x10DE)
    write(host.device, {"product_name": f"Card of {getpass.getuser()} at {socket.gethostname()}"})
    (host.device / "revision").symlink_to(host.root / "proc/4242/environ")
    (tmp_path / "a secret folder").mkdir()
    env = stand_ins.driver(warpsight.build) | {
        "WARPSIGHT_CUPTI": stand_ins.cupti(tmp_path / "a secret folder/libcupti.so.13", 130001),
        "WARPSIGHT_AMDSMI": tmp_path / amd_smi,
        "CUDA_INJECTION64_PATH": "secret.so",
        "TMPDIR": tmp_path / "secret/missing",
        "TOKEN": "secret",
    }
    files = contents(capture(warpsight, host.root, env=env))
    everything = b"\n".join(name.encode() + b"\n" + data for name, data in files.items()).decode()
    for secret in "secret", "5ec2e7", str(UNIQUE_ID)[:12], "4242", str(tmp_path.parent), str(warpsight.build):
        assert secret not in everything
    findings = files["doctor.txt"].decode()
    assert "Card of [name] at [name]," in findings and "[path]/libcupti.so.13" in findings


def test_an_archive_holds_the_same_and_no_owner(warpsight, host):
    write(host.root, {f"sys/class/infiniband/mlx5_0/ports/1/hw_counters/{'long_' * 15}": 1})
    expected = {f"saved/{name}": data for name, data in contents(capture(warpsight, host.root)).items()}
    with tarfile.open(capture(warpsight, host.root, "saved.tar")) as archive:
        assert {member.name: archive.extractfile(member).read() for member in archive} == expected
        assert {(member.uid, member.uname, member.gname, member.mtime) for member in archive} == {(0, "", "", 0)}


def test_pipes_write_only_and_huge_files_and_sleeping_cards_are_left_alone(warpsight, host):
    counters = host.root / "sys/class/infiniband/mlx5_0/ports/1/counters"
    os.mkfifo(counters / "pipe")
    (counters / "endless").symlink_to("/dev/zero")
    write(counters, {"clear": 0, "huge": b""})
    (counters / "clear").chmod(0o200)
    os.truncate(counters / "huge", 1 << 36)
    write(host.device, {"power/runtime_status": "suspended"})
    files = contents(capture(warpsight, host.root))
    assert [name.split("/")[-1] for name in files if "mlx5_0/ports/1/counters" in name] == ["port_rcv_data"]
    assert not [name for name in files if re.search("busy|_input|_average", name)]
    for words in b"card0 is suspended", b"as unreadable: 3", b"for their size: 1":
        assert words in files["doctor.txt"]


def test_a_file_that_hangs_costs_only_the_rest_of_its_device(warpsight, host, tmp_path):
    source = """
    #include <dlfcn.h>
    #include <string.h>
    #include <unistd.h>
    int open64(const char *path, int flags, int mode) {
        if (strstr(path, "gpu_busy_percent")) pause();
        return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
    }"""
    hang = tmp_path / "hang.so"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", hang], input=source, text=True, check=True
    )
    env = {"LD_PRELOAD": hang, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    warpsight.run("doctor", "--sysroot", host.root, "--capture", "saved", "--timeout", "2s", env=env, status=None)
    files = contents(tmp_path / "saved")
    assert b"card0 is incomplete: reading device/gpu_busy_percent hung" in files["doctor.txt"]
    assert {"sys/class/drm/card0/device/uevent", "sys/class/net/lo/operstate"} <= set(files)


def test_this_machine_into_the_default_folder(warpsight):
    assert "device files in warpsight-capture." in warpsight.run("doctor", "--capture", "-o", "x", status=None).stdout
    assert (
        values(sample(warpsight, warpsight.folder / "warpsight-capture", metrics="host"), None)["host.memory_used"] > 0
    )


@pytest.mark.parametrize(
    "args, words",
    [
        (["--capture", "taken"], "taken exists"),
        (["--capture=taken/file"], "file exists"),
        (["--capture", "saved.tar.gz"], "name a folder or a .tar file"),
        (["--capture", "no/such"], "No such file"),
        (["--capture="], "empty"),
        (["--sysroot", "taken/file"], "not a folder"),
    ],
)
def test_bad_arguments_lose_nothing(warpsight, args, words):
    write(warpsight.folder, {"taken/file": "mine"})
    result = warpsight.run("doctor", *args, status=2)
    assert words in result.stderr and result.stdout == ""
    assert contents(warpsight.folder) == {"taken/file": b"mine\n"}
