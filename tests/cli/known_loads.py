"""Compares telemetry with what the kernel says of a known load. The tests on a GPU's host do so too."""

import json
import sys
from pathlib import Path

import pytest
import recordings

PROGRAM = Path(__file__).resolve().parents[1] / "gpu" / "programs" / "known_load.py"


def tracks(warpsight, *args):
    """The table `counters` by name and subject, without the GPUs' rows."""
    return {(row["name"], row["subject"]): row for row in warpsight.table("counters", *args) if row["device"] is None}


def run(warpsight, load):
    truth = json.loads(warpsight.run("record", sys.executable, "-S", PROGRAM, load).stdout)
    return truth, str(truth["pid"]), tracks(warpsight)


def compare(found, truth, within):
    for what, value in found.items():
        print(f"{what}: {value:.6g} against {truth[what]:.6g}, {value / truth[what] - 1:+.2%}")
    assert found == pytest.approx({what: truth[what] for what in found}, rel=within)


def check_cpu_time_and_memory(warpsight):
    truth, pid, rows = run(warpsight, "compute")

    def total(*names):
        return sum(rows[name, pid]["total"] for name in names)

    samples = recordings.rows(warpsight.folder / "warpsight.data", "sample")
    resident = [row for row in samples if (row["name"], row["subject"]) == ("process.rss", pid)]
    found = {
        "own_s": total("process.user_time", "process.kernel_time"),
        "all_s": total("program.user_time", "program.kernel_time"),
        "own_faults": total("process.minor_faults"),
        "all_faults": total("program.minor_faults"),
        "held_bytes": max(row["reading"] for row in resident if row["end"] < truth["held_until_ns"]),
        "peak_bytes": rows["program.peak_rss", pid]["max"],
    }
    compare(found, truth, 0.05)


def check_context_switches(warpsight):
    truth, pid, rows = run(warpsight, "wait")
    compare({"waits": rows["process.voluntary_switches", pid]["total"]}, truth, 0.05)


def check_loopback(warpsight):
    truth, _, rows = run(warpsight, "send")
    for name in "net.rx", "net.tx":
        compare({"bytes": rows[name, "lo"]["total"]}, truth, 0.02)
