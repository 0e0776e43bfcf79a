#!/usr/bin/env python3
"""Measures what --budget, --detach and --standby cost the six workloads.

A budget saves up while its program is idle, so the short turns of overhead.py would overstate its cost. Here each
process runs alone for a stint, after a warm-up that spends the savings, and the stints are shuffled within each round.
"""

import argparse
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

import cores
import recording
import stats
import tables
from catalog import BASELINE, BUDGET, BUDGET_ON_CALL, DETACH, STANDBY, TOOLS, WORKLOADS, MissingError, Workload
from measure import Setup, start_worker
from overhead import describe_gpu, names_from, positive
from worker import Worker, WorkerError

HOST_BOUND = ("launch", "decode")
WARM_UP_S = 0.35
# Times a workload's usual turn. The first launch of a turn finds the GPU idle, and so pays all of CUPTI's residue.
TURN_FACTOR = 12
NEIGHBOURS = 10


@dataclass(eq=False)
class Runner:
    tool: str
    worker: Worker
    stints: list[float] = field(default_factory=list)


def stint(setup: Setup, worker: Worker, iterations: int, seconds: float) -> list[float]:
    """The nanoseconds of an iteration in each of its turns."""
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(worker.turn(iterations, setup.cores))
    return times


def excess(times: list[float]) -> float:
    """The mean over the median of its neighbours, which takes the host's drift out. It sees only rare costs."""
    usual = [median(times[max(0, i - NEIGHBOURS) : i + NEIGHBOURS + 1]) for i in range(len(times))]
    return fmean(times) / fmean(usual)


def interval(ratio: stats.Estimate) -> str:
    return f"{ratio.value:.4f} ({ratio.low:.4f} to {ratio.high:.4f})"


def coverage(setup: Setup, worker: Worker) -> str:
    worker.finish()
    row = recording.table(setup.build, worker.output, "coverage")[0]
    unmet = ", said to be unmet" if "can't be met" in worker.log_tail() else ""
    return f"{row['coverage_percent']:.1f}% in {row['draws']} draws{unmet}"


def measure_detaching(setup: Setup, workload: Workload, runners: list[Runner], seconds: int) -> list[str]:
    """Most turns find CUPTI finalised, so the cost shows as an excess over them; the baseline's excess is noise."""
    detached = next(runner.worker for runner in runners if runner.tool == DETACH)
    baseline = next(runner.worker for runner in runners if runner.tool == BASELINE)
    stint(setup, detached, workload.iterations, 2)
    ours, theirs = (stint(setup, one, workload.iterations, s) for one, s in ((detached, seconds), (baseline, 3)))
    found = f"{fmean(ours) / fmean(theirs):.3f}; excess {excess(ours):.4f} against {excess(theirs):.4f}"
    return [workload.name, DETACH, f"{fmean(theirs) / 1e6:.3f} ms", found, coverage(setup, detached)]


def measure_paired(setup: Setup, workload: Workload, args: argparse.Namespace) -> list[str]:
    """One process before and after `ctl start`, for a workload whose time depends on where its memory lies."""
    with contextlib.closing(start_worker(setup, workload, TOOLS[BUDGET_ON_CALL], BUDGET_ON_CALL)) as worker:
        worker.wait_ready()
        iterations, times = workload.iterations * TURN_FACTOR, []
        for started in False, True:
            if started:
                subprocess.run(
                    [setup.build / "bin/warpsight", "ctl", str(worker.pid), "start"], check=True, capture_output=True
                )
            stint(setup, worker, iterations, 1)
            times.append([fmean(stint(setup, worker, iterations, args.seconds)) for _ in range(args.rounds)])
        found = interval(stats.slowdown([times[1]], [times[0]]))
        return [
            workload.name,
            "budget, over standby",
            f"{fmean(times[0]) / 1e6:.3f} ms",
            found,
            coverage(setup, worker),
        ]


def measure(setup: Setup, workload: Workload, args: argparse.Namespace) -> list[list[str]]:
    if workload.name == "graph-copy":
        return [measure_paired(setup, workload, args)]
    host_bound = workload.name in HOST_BOUND
    tools = [BASELINE, BUDGET, STANDBY] * (args.instances if host_bound else 1) + [DETACH] * host_bound
    iterations = workload.iterations * (1 if host_bound else TURN_FACTOR)
    seconds = args.seconds / (3 if host_bound else 1)
    with contextlib.ExitStack() as cleanup:
        runners = []
        for index, tool in enumerate(random.sample(tools, len(tools))):
            worker = start_worker(setup, workload, TOOLS[tool], f"{tool}.{index}")
            runners.append(Runner(tool, cleanup.enter_context(contextlib.closing(worker))))
        for runner in runners:
            runner.worker.wait_ready()
        in_rounds = [runner for runner in runners if runner.tool != DETACH]
        for _ in range(args.rounds):
            for runner in random.sample(in_rounds, len(in_rounds)):
                stint(setup, runner.worker, iterations // 4 + 1, WARM_UP_S if runner.tool == BUDGET else 0.05)
                runner.stints.append(fmean(stint(setup, runner.worker, iterations, seconds)))
        grids = {tool: [runner.stints for runner in in_rounds if runner.tool == tool] for tool in tools}
        unprofiled = f"{fmean(map(fmean, grids[BASELINE])) / 1e6:.3f} ms"
        covered = coverage(setup, next(runner.worker for runner in runners if runner.tool == BUDGET))
        rows = [
            [workload.name, tool, unprofiled, interval(stats.slowdown(grids[tool], grids[BASELINE])), note]
            for tool, note in ((BUDGET, covered), (STANDBY, ""))
        ]
        if host_bound:
            rows.append(measure_detaching(setup, workload, runners, args.detach_seconds))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the build folder")
    add("--workloads", type=names_from(WORKLOADS), default=list(WORKLOADS), help=",".join(WORKLOADS))
    add("--rounds", type=positive, default=3, help="stints of each process (default 3)")
    add("--seconds", type=float, default=1.2, help="of a stint, and a third of it if host-bound (default 1.2)")
    add("--instances", type=positive, default=3, help="processes a tool on the host-bound workloads (default 3)")
    add("--detach-seconds", type=positive, default=12, help="of the one stint with --detach (default 12)")
    args = parser.parse_args()
    print(f"GPU and driver: {describe_gpu()}\n", flush=True)
    rows, status = [], 0
    with tempfile.TemporaryDirectory(prefix="budget.") as scratch:
        setup = Setup(args.build.resolve(), Path(scratch).resolve(), cores.reserve())
        for name in args.workloads:
            try:
                found = measure(setup, WORKLOADS[name], args)
            except (MissingError, WorkerError, OSError, subprocess.SubprocessError) as error:
                print(f"budget: {name}: {error}", file=sys.stderr)
                status = 1
                continue
            print(*("; ".join(row) for row in found), sep="\n", file=sys.stderr, flush=True)
            rows += found
    print(tables.markdown(["workload", "tool", "unprofiled", "slowdown (95%)", "traced"], rows))
    return status


if __name__ == "__main__":
    sys.exit(main())
