#!/usr/bin/env python3
"""Traces 100 million graph nodes in one process, and checks its counts, times, memory and CPU time."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import recording
import tables
from catalog import PRODUCT, TOOLS, MissingError, Workload
from measure import Setup, start_worker
from overhead import describe_gpu, positive
from soak import GRAPH_KERNELS, MAX_GROWTH_MB, TRANSFERS, Check, at_most, equal
from worker import Worker, WorkerError, memory_bytes

WORKLOAD = Workload("graph-soak", pytorch=False, iterations=100, instances=1)
NODES = GRAPH_KERNELS + 2 * TRANSFERS
PARTS = 5
MAX_CPU_GROWTH = 1.2
SETTLED = "10s"


@dataclass(frozen=True)
class Reading:
    records: int
    resident_mb: float
    background_ns: Counter[str]


def background_ns(pid: int) -> Counter[str]:
    """Of Warpsight's and CUPTI's threads, by name. The main one spins while it waits, and so is always busy."""
    times: Counter[str] = Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        if task.name != str(pid):
            name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(") ")
            times[name] += sum(map(int, rest.split()[11:13])) * 10**9 // os.sysconf("SC_CLK_TCK")
    return times


def check_course(readings: list[Reading]) -> list[Check]:
    """From the second part to the last: the first one warms up."""
    parts = [readings[len(readings) * i // PARTS : len(readings) * (i + 1) // PARTS] for i in range(PARTS)]
    resident = [median(reading.resident_mb for reading in part) for part in parts]
    cpu = []
    for part, mb in zip(parts, resident, strict=True):
        threads, records = part[-1].background_ns - part[0].background_ns, part[-1].records - part[0].records
        cpu.append(threads.total() / records)
        by_thread = ", ".join(f"{name} {ns / records:.0f}" for name, ns in sorted(threads.items()))
        print(f"resident {mb:.1f} MB; background {cpu[-1]:.0f} ns a record: {by_thread}")
    return [
        at_most("growth of host memory, MB", resident[-1] - resident[1], MAX_GROWTH_MB),
        at_most("background CPU a record, last part over second", cpu[-1] / cpu[1], MAX_CPU_GROWTH),
    ]


def check_recording(setup: Setup, worker: Worker, wall_s: float) -> list[Check]:
    summary = recording.table(setup.build, worker.output, "summary")[0]
    tracks = recording.table(setup.build, worker.output, "counters", "--from", SETTLED)
    memory = [row["max"] - row["min"] for row in tracks if row["name"] == "process.gpu_memory"]
    return [
        equal("records", summary["kernels"] + summary["copies"] + summary["memsets"], worker.iterations * NODES),
        *(equal(column, summary[column], 0) for column in ("lost", "untimed", "unfinished")),
        equal("complete", summary["complete"], True),
        at_most("span, s", summary["span_ns"] / 1e9, wall_s),
        at_most("sum of kernel times, s", summary["kernel_ns"] / 1e9, wall_s),
        at_most(f"change of device memory after {SETTLED}, MB", max(memory) / 1e6 if memory else None, 0),
    ]


def soak(setup: Setup, records: int, seconds: int) -> list[Check]:
    began_s = time.monotonic()
    readings: list[Reading] = []
    with contextlib.closing(start_worker(setup, WORKLOAD, TOOLS[PRODUCT], PRODUCT)) as worker:
        worker.wait_ready()
        while worker.iterations * NODES < records and time.monotonic() < began_s + seconds:
            worker.turn(WORKLOAD.iterations, setup.cores)
            resident_mb = (memory_bytes(worker.pid, "VmRSS") or 0) / 1e6
            readings.append(Reading(worker.iterations * NODES, resident_mb, background_ns(worker.pid)))
        _, status = worker.finish()
    reached = worker.iterations * NODES
    enough = Check("records launched", f"{reached:,}", f"≥ {records:,}", reached >= records)
    wall_s = time.monotonic() - began_s
    return [enough, equal("exit status", status, 0), *check_course(readings), *check_recording(setup, worker, wall_s)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the build folder")
    add("--millions", type=positive, default=100, help="of records (default 100)")
    add("--seconds", type=positive, default=600, help="after which it gives up (default 600)")
    args = parser.parse_args()
    print(f"GPU and driver: {describe_gpu()}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="graph_soak.") as scratch:
        setup = Setup(args.build.resolve(), Path(scratch).resolve(), os.sched_getaffinity(0))
        try:
            checks = soak(setup, args.millions * 10**6, args.seconds)
        except (MissingError, WorkerError, OSError) as error:
            print(f"graph_soak: {error}", file=sys.stderr)
            return 1
    rows = [[check.what, check.found, check.wanted, "yes" if check.passed else "NO"] for check in checks]
    print(tables.markdown(["graph soak", "found", "wanted", "passed"], rows))
    return 0 if all(check.passed for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
