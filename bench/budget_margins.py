#!/usr/bin/env python3
"""Counts how often a budget's 95% margins hold, over many independent runs beside a full trace. Needs a GPU.

The rows of one run share their draws, and so hold or miss together: one run says little about the margins.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from budget_accuracy import LEADING, ROOT, TABLES, Comparison, RunError, compare, table


def run_trials(workload: str, trials: int, seconds: float, budget: float, folder: Path) -> None:
    """In this process. A paused recorder keeps the names of graph nodes between the trials."""
    sys.path[:0] = [str(ROOT / "bench/workloads"), str(ROOT / "python")]
    warpsight, named_steps = map(importlib.import_module, ("warpsight", "named_steps"))
    with warpsight.record(folder / "names", paused=True):
        step = named_steps.prepare(workload)
        for trial in range(trials):
            with warpsight.record(folder / f"full{trial}"), warpsight.record(folder / f"budget{trial}", budget=budget):
                named_steps.run(step, seconds)


def leaders(build: Path, budgeted: Path, full: Path) -> Iterator[Comparison]:
    for name, (key, _, time) in TABLES.items():
        estimates = {row[key]: row for row in table(build, budgeted, name)}
        for truth in table(build, full, name, "--limit", str(LEADING)):
            yield compare(estimates.get(truth[key]), truth, time, 1)


def judge(build: Path, workload: str, folders: list[Path]) -> None:
    runs = [
        list(leaders(build, path, path.with_name(path.name.replace("budget", "full"))))
        for folder in folders
        for path in folder.glob("budget*")
    ]
    runs = [run for run in runs if any(row.margin_percent for row in run)]
    rows = [row for run in runs for row in run if row.margin_percent]
    if not rows:
        raise RunError(f"{workload} fitted its budget, so nothing was estimated; lower --budget")
    held, bias = sum(row.held is True for row in rows), sum(row.error_percent for row in rows) / len(rows)
    missed = sum(any(row.held is False for row in run) for run in runs)
    print(f"| `{workload}` | {len(runs)} | {len(rows)} | {100 * held / len(rows):.1f}% | {missed} | {bias:+.2f}% |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", default="train,decode,decode-graph", help="all run at once, one process a name")
    parser.add_argument("--trials", type=int, default=15, help="in each process")
    parser.add_argument("--seconds", type=float, default=4, help="of a trial")
    parser.add_argument("--budget", type=float, default=0.005, help="as a share; low, since the GPU is shared")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parser.add_argument("--into", type=Path, help="only runs the trials of one workload, into this folder")
    args = parser.parse_args()
    if args.into:
        run_trials(args.workloads, args.trials, args.seconds, args.budget, args.into)
        return 0
    with tempfile.TemporaryDirectory(prefix="warpsight-margins-") as scratch:
        jobs = [(name, Path(scratch, str(index))) for index, name in enumerate(args.workloads.split(","))]
        environment = os.environ | {"WARPSIGHT_BUILD": str(args.build), "OMP_NUM_THREADS": "1"}
        processes = []
        for name, folder in jobs:
            folder.mkdir()
            command = [sys.executable, *sys.argv, "--workloads", name, "--into", str(folder)]
            processes.append(subprocess.Popen(command, env=environment))
        if sum(process.wait() != 0 for process in processes):
            return 1
        print("| workload | runs | times | within their margins | runs with a miss | mean error |")
        print("|---|--:|--:|--:|--:|--:|")
        for workload in dict(jobs):
            try:
                judge(args.build, workload, [folder for name, folder in jobs if name == workload])
            except RunError as error:
                print(error, file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
