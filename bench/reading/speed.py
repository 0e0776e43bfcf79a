#!/usr/bin/env python3
"""Measures `warpsight report` on large made-up recordings: kernels a second of CPU time, and peak memory.

Each figure stands beside a bare scan of the same recording in the same round, so it can be read on any machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

USUAL = ["overview", "findings", "kernels", "regions"]
STEPS = ["spread", "slowest", "diff"]
IDLE = ["breakdown", "idle", "gaps", "launches"]
# Name: the generator's workload, the ranks that share the kernels, and the reports.
WORKLOADS = {
    "graph": ("graph", 1, [*USUAL, "graphs", "nodes"]),
    "eager": ("eager", 1, USUAL),
    "eager-8-ranks": ("eager", 8, USUAL),
    "graph-idle": ("graph", 1, IDLE),
    "eager-idle": ("eager", 1, IDLE),
    "graph-steps": ("graph", 1, STEPS),
    "eager-steps": ("eager", 1, STEPS),
    "replays-steps": ("replays", 1, STEPS),
    "replays": ("replays", 1, ["overview", "replays -f csv", "replays -s length -n 20", "replays"]),
    "numbered": ("numbered", 1, ["overview", "regions -f csv", "regions"]),
}
# The last two have a row for every kernel, so they suit a million.
DEFAULT_WORKLOADS = ["graph", "eager", "eager-8-ranks"]


@dataclass
class Cost:
    cpu_s: float
    peak_mb: float  # never below this script's own, which a child inherits until it execs


def cost_of(command: list[str]) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def generate(build: Path, folder: str, workload: str, kernels: int) -> None:
    kind, ranks, _ = WORKLOADS[workload]
    for rank in range(ranks):
        share = kernels // ranks + (rank < kernels % ranks)
        subprocess.run([build / "bench/reading/reading_generate", folder, kind, str(share), str(rank)], check=True)


def measure(build: Path, workload: str, kernels: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="warpsight-reading-") as folder:
        generate(build, folder, workload, kernels)
        report = [str(build / "bin/warpsight"), "report", "-i", folder]
        (summary,) = json.loads(subprocess.check_output([*report, "--table", "summary", "--format", "json"]))
        if summary["kernels"] != kernels or not summary["complete"]:
            sys.exit(f"wrote {kernels} kernels, but the report says {summary}")
        scans = []
        commands = {"overview": report, "diff": [report[0], "diff", folder, folder]}
        costs: dict[str, list[Cost]] = {name: [] for name in WORKLOADS[workload][2]}
        for _ in range(rounds):
            scans.append(cost_of([str(build / "bench/reading/reading_scan"), folder]))
            for name, runs in costs.items():
                runs.append(cost_of(commands.get(name, [*report, "--table", *name.split()])))
    for name, runs in costs.items():
        rate = kernels / statistics.median(run.cpu_s for run in runs) / 1e6
        ratio = statistics.median(run.cpu_s / scan.cpu_s for run, scan in zip(runs, scans, strict=True))
        peak_mb = max(run.peak_mb for run in runs)
        print(f"| {workload} | {kernels:,} | {name} | {rate:.1f} | {ratio:.1f} | {peak_mb:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--millions", type=float, nargs="+", default=[10, 100], help="of kernels")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=DEFAULT_WORKLOADS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.rounds < 1 or min(args.millions) <= 0:
        parser.error("--rounds and --millions must be positive")
    if not (args.build / "bench/reading/reading_generate").exists():
        parser.error(f"{args.build} holds no benchmark programs; run 'make' first")
    print("| workload | kernels | report | million kernels/s | time over a bare scan | peak MB |")
    print("|---|--:|---|--:|--:|--:|")
    for workload in args.workloads:
        for millions in args.millions:
            measure(args.build, workload, round(millions * 1e6), args.rounds)


if __name__ == "__main__":
    main()
