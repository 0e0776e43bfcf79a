#!/usr/bin/env python3
"""Measures `warpsight report --table breakdown` on made-up torch.profiler traces, beside HolisticTraceAnalysis.

Both go from the JSON file to the same breakdown, and both results are checked against what the generator knows.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import kineto_trace

ROOT = Path(__file__).resolve().parents[2]

# By default it drops the last step and rounds to microseconds, and would not compute the same thing.
PEER = """
import os, sys
os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
print(analysis.get_temporal_breakdown(visualize=False).to_json(orient="records"))
"""
PEER_COLUMNS = {"span_ns": "kernel_time(us)", "compute_ns": "compute_time(us)", "idle_ns": "idle_time(us)"}
PEER_TOLERANCE = 1e-4  # it holds times as doubles


@dataclass
class Run:
    row: dict[str, float]
    wall_s: float
    cpu_s: float
    peak_mb: float


def run(command: list[str], most_bytes: int) -> Run:
    def limit() -> None:
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))

    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=limit) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.monotonic() - start
    if status != 0:
        sys.exit(f"{command[0]} failed; if it ran out of memory, raise --memory-gb")
    (row,) = json.loads(output[output.rindex("[") :])
    return Run(row, wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def show(tool: str, size_mb: float, kernels: int, cost: Run, ours: Run) -> None:
    print(
        f"| {size_mb:,.0f} | {kernels:,} | {tool} | {cost.wall_s:.1f} | {cost.cpu_s:.1f} | {size_mb / cost.cpu_s:.0f} "
        f"| {cost.cpu_s / ours.cpu_s:.1f} | {cost.peak_mb:,.0f} |",
        flush=True,
    )


def measure(build: Path, megabytes: int, peer: Path | None, most_bytes: int) -> None:
    with tempfile.TemporaryDirectory(prefix="warpsight-kineto-") as folder:
        trace = Path(folder) / "rank-0.json"
        truth = kineto_trace.write(trace, megabytes * 10**6)
        size_mb = trace.stat().st_size / 1e6
        command = [str(build / "bin/warpsight"), "report", "-i", str(trace), "--table", "breakdown", "--format", "json"]
        ours = run(command, most_bytes)
        if any(ours.row[column] != getattr(truth, column) for column in PEER_COLUMNS):
            sys.exit(f"the trace has {truth}, but Warpsight says {ours.row}")
        show("Warpsight", size_mb, truth.kernels, ours, ours)
        if peer:
            theirs = run([str(peer), "-c", PEER, folder], most_bytes)
            show("HolisticTraceAnalysis", size_mb, truth.kernels, theirs, ours)
            for column, name in PEER_COLUMNS.items():
                if abs(theirs.row[name] * 1000 / getattr(truth, column) - 1) > PEER_TOLERANCE:
                    sys.exit(f"the trace has {truth}, but HolisticTraceAnalysis says {theirs.row}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[250, 500, 1000, 2000])
    parser.add_argument("--peer", type=Path, help="a Python that has HolisticTraceAnalysis")
    parser.add_argument("--peer-megabytes", type=int, nargs="+", default=[1000], help="the sizes that it gets")
    parser.add_argument("--memory-gb", type=int, default=14, help="the most that either tool may take; 0 for any")
    args = parser.parse_args()
    if min(args.megabytes) < 1:
        parser.error("--megabytes must be positive")
    print("| trace, MB | kernels | tool | wall s | CPU s | MB a CPU second | CPU time over Warpsight's | peak MB |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    for megabytes in args.megabytes:
        measure(args.build, megabytes, args.peer if megabytes in args.peer_megabytes else None, args.memory_gb * 10**9)


if __name__ == "__main__":
    main()
