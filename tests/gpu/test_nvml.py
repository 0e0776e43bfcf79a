"""NVIDIA's telemetry, energy and `top` under known loads, against nvidia-smi."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
from recorder import HERE, MS, need_modules, recordings, terminals

pytestmark = pytest.mark.serial

LOAD = [sys.executable, HERE / "programs/steady_load.py"]
MIB = 1 << 20
SMI = {"power.draw.average": ("gpu.power", 1), "memory.used": ("gpu.memory_used", MIB)}
SMI |= {"clocks.sm": ("gpu.sm_clock", 1e6), "clocks.mem": ("gpu.memory_clock", 1e6)}
SMI |= {"temperature.gpu": ("gpu.temperature", 1), "utilization.gpu": ("gpu.busy", 1)}


@pytest.fixture(autouse=True)
def tools():
    need_modules("torch")
    if not shutil.which("nvidia-smi"):
        pytest.skip("nvidia-smi is not installed")


def smi(query):
    done = subprocess.run(["nvidia-smi", query, "--format=csv,noheader,nounits"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return [line.split(", ") for line in done.stdout.splitlines()]


def await_load(recorder, process, name):
    deadline = time.monotonic() + 60
    while not (recorder.folder / f"{name}.began").exists():
        assert process.poll() is None and time.monotonic() < deadline, "the load did not begin"
        time.sleep(0.01)


def mean(rows, name, start, end):
    inside = [row for row in rows if row["name"] == name and start <= row["start"] < row["end"] <= end]
    assert inside, f"no {name}"
    return statistics.fmean(row["reading"] for row in inside)


def telemetry_cpu_s(recorder_pid):
    """Of all threads of the recorder's samplers, from the scheduler's own count."""
    children = Path(f"/proc/{recorder_pid}/task/{recorder_pid}/children").read_text().split()
    samplers = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text().startswith("wsg")]
    assert samplers
    return sum(time.clock_gettime((~int(pid) << 3) | 2) for pid in samplers)


def test_tracks_and_energy_under_known_loads(recorder):
    process = recorder.spawn(recorder.record_command(*LOAD, "matmul:5", "copy:1.2", "upload:1.2"))
    await_load(recorder, process, "matmul")
    began, cpu_s = time.monotonic(), telemetry_cpu_s(process.pid)
    time.sleep(2)
    start, answers = time.monotonic_ns(), []
    while time.monotonic_ns() - start < 2000 * MS:
        answers.append(smi(f"--query-gpu={','.join(SMI)}")[0])
        time.sleep(0.2)
    end = time.monotonic_ns()
    print(f"telemetry took {100 * (telemetry_cpu_s(process.pid) - cpu_s) / (time.monotonic() - began):.2f}% of a core")
    listed = dict(smi("--query-compute-apps=pid,used_memory"))
    recording = recorder.collect(process, timeout_s=60)
    print(recorder.run("report", "-i", recording.path).stdout, recorder.run("doctor", status=None).stdout)
    print(recorder.run("report", "-i", recording.path, "--table", "counters", "--device", "0").stdout)
    rows, loads = recordings.rows(recording.path, "sample"), recording.printed

    theirs = {name: statistics.fmean(float(one[i]) for one in answers) * k for i, (name, k) in enumerate(SMI.values())}
    ours = {name: mean(rows, name, start, end) for name in theirs}
    held = [
        row["reading"] for row in rows if (row["name"], row["subject"]) == ("process.gpu_memory", str(loads["pid"]))
    ]
    gpm = {
        load: {
            name: round(mean(rows, f"gpu.{name}", loads[load]["start"] + 100 * MS, loads[load]["end"]), 1)
            for name in ("sm_active", "tensor_active", "dram_busy", "pcie_rx")
        }
        for load in ("matmul", "copy", "upload")
    }
    totals = {row["name"]: row["total"] for row in recording.table("counters")}
    regions = {row["path"]: row["estimated_energy_joules"] for row in recording.table("regions")}
    (device,) = recording.table("devices")
    print(f"nvidia-smi {theirs}\nwarpsight  {ours}\nprocess {max(held, default=None)} B, nvidia-smi {listed} MiB")
    print(f"{gpm}\n{loads}\njoules: counter {totals['gpu.energy']}, power {totals['gpu.power']}, {regions}\n{device}")

    assert ours == pytest.approx(theirs, rel=0.07)
    assert ours["gpu.memory_used"] == pytest.approx(theirs["gpu.memory_used"], abs=2 * MIB)
    assert max(held) == pytest.approx(float(listed[str(loads["pid"])]) * MIB, rel=0.02)
    assert max(held) > loads["reserved_bytes"]
    assert totals["gpu.energy"] == pytest.approx(totals["gpu.power"], rel=0.07)
    assert device["energy_joules"] == pytest.approx(totals["gpu.energy"], rel=0.02)
    assert regions["matmul"] == pytest.approx(5 * theirs["gpu.power"], rel=0.1)
    assert sum(regions.values()) < device["energy_joules"]
    assert gpm["matmul"]["sm_active"] > 85 and gpm["matmul"]["tensor_active"] > 70 > gpm["matmul"]["dram_busy"]
    assert gpm["copy"]["dram_busy"] > 65 and gpm["copy"]["tensor_active"] < 5
    assert gpm["upload"]["sm_active"] < 5 and 0.95 < gpm["upload"]["pcie_rx"] / loads["upload"]["per_s"] < 1.25
    assert "NVIDIA GPU" not in recording.notes()


def test_top_and_its_gpm_beside_hardware_counters(recorder):
    """`top` has used GPM before the counters start, and goes on while they run."""
    with terminals.Terminal(recorder, "top", "-d", "200ms", env={"TERM": "none", "LC_ALL": "C.UTF-8"}) as top:
        top.until(lambda: b"tensor" in top.output)
        process = recorder.spawn(recorder.record_command(*LOAD, "matmul:3", options=["--counters"]))
        top.until(lambda: (recorder.folder / "matmul.began").exists())
        time.sleep(0.5)
        once = json.loads(recorder.run("top", "-d", "500ms", "--format", "json", "--limit", "3").stdout)
        print(once, recorder.run("top", "-d", "200ms").stdout, sep="\n")
        top.read()
        top.press("\f")
        top.read(0.1)
        screen = last_screen(top.output)
        print(screen)
        top.press("q")
        assert top.end() == 0 and top.is_restored()
    recording = recorder.collect(process, timeout_s=60)
    load, gpu = recording.printed["matmul"], once["gpus"][0]
    rows = recordings.rows(recording.path, "sample")
    counted = {name: mean(rows, f"gpu.{name}", load["start"], load["end"]) for name in ("sm_active", "tensor_active")}
    by_gpm = {name: gpu[f"{name}_percent"] for name in counted}
    print(f"counters {counted}, GPM beside them {by_gpm}")

    names = [row["name"] for row in recording.table("counters") if row["device"] == 0 and not row["subject"]]
    assert len(names) == len(set(names)) and "gpu.power" in names
    assert counted["sm_active"] > 85 and "counters" not in recording.notes(), "GPM kept the counters from the hardware"
    assert by_gpm["sm_active"] is None or by_gpm == pytest.approx(counted, abs=8)
    assert gpu["busy_percent"] > 90 and once["processes"][0]["pid"] == recording.printed["pid"]
    assert re.search(r"busy +(9\d|100)%", screen) and "steady_load.py" in screen


def last_screen(output):
    """Enough of a terminal for the built-in description, which moves the cursor in only two ways."""
    cells, x, y = [[" "] * 80 for _ in range(24)], 0, 0
    text = output.decode(errors="replace").rpartition("\033[2J")[2]
    for numbers, command, character in re.findall(r"\033\[([?\d;]*)([A-Za-z])|(.)", text, re.S):
        if command == "H":
            y, x = (int(number) - 1 for number in (numbers or "1;1").split(";"))
        elif command in ("K", "J"):
            cells[y][x:] = " " * (80 - x)
        elif character == "\r":
            x = 0
        elif character and x < 80:
            cells[y][x], x = character, x + 1
    return "\n".join(map("".join, cells))
