#!/usr/bin/env python3
"""Measures what PC sampling costs the PyTorch workloads, beside Proton's, and whether its memory stays flat.

A GPU serves one sampler, and host-bound times drift between processes by more than the cost. So one process times a
workload unprofiled, and then under recorders with and without PC sampling, in shuffled pairs. Needs the Python package:
from a checkout, set PYTHONPATH=python.
"""

import argparse
import contextlib
import importlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import Any

import cores
import recording
import stats
import tables
from catalog import PC_SAMPLING, TOOLS, WORKLOADS, MissingError
from measure import Setup, start_worker
from overhead import describe_gpu, names_from, positive
from worker import WorkerError, memory_bytes

NAMES = [name for name, workload in WORKLOADS.items() if workload.pytorch]
TURN_FACTOR = 6  # times a workload's usual turn, so that one spans a fetch of samples
MAX_GROWTH_MB = 5


def prepare(name: str) -> Callable[[int], float]:
    """Gives a function that returns the nanoseconds of one of so many iterations."""
    sys.path.insert(0, str(Path(__file__).with_name("workloads")))
    run = importlib.import_module("torch_worker").prepare(name)

    def turn(iterations: int) -> float:
        start_ns = time.perf_counter_ns()
        run(iterations)
        return (time.perf_counter_ns() - start_ns) / iterations

    return turn


def time_pairs(name: str, pairs: int) -> dict[str, Any]:
    warpsight = importlib.import_module("warpsight")
    turn, iterations = prepare(name), TURN_FACTOR * WORKLOADS[name].iterations
    found: dict[str, Any] = {
        "unprofiled": [turn(iterations) for _ in range(4)][1:],
        "traced": [],
        "sampled": [],
    }
    with warpsight.record("sampled", pc=True, paused=True):
        turn(1)  # the first launch of a graph that CUPTI sees must find sampling set up
    cpu_shares: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(pairs):
        for sampled in random.sample([False, True], 2):
            with warpsight.record("sampled" if sampled else "traced", pc=sampled):
                turn(WORKLOADS[name].iterations)
                cpu_s, began_s = time.process_time(), time.perf_counter()
                found["sampled" if sampled else "traced"].append(turn(iterations))
                cpu_shares[sampled].append((time.process_time() - cpu_s) / (time.perf_counter() - began_s))
    (totals,) = warpsight.open("sampled").table("sampling")
    found["user_share"] = totals["samples"] / totals["total"]
    found["cores"] = fmean(cpu_shares[True]) - fmean(cpu_shares[False])
    return found


def time_proton(name: str) -> dict[str, Any]:
    turn = prepare(name)
    unprofiled_ns = turn(WORKLOADS[name].iterations)
    importlib.import_module("triton.profiler").start("proton", backend="cupti", mode="pcsampling")
    turn(1)
    return {"slowdown": turn(1) / unprofiled_ns}


def in_child(scratch: Path, *arguments: str, timeout_s: int) -> dict[str, Any]:
    done = subprocess.run(
        [sys.executable, Path(__file__).resolve(), *arguments],
        cwd=scratch,
        capture_output=True,
        text=True,
        timeout=timeout_s,
        check=False,
    )
    if not done.stdout.startswith("{"):
        raise WorkerError(f"{' '.join(arguments)} gave no figures:\n{done.stderr[-1500:]}")
    found: dict[str, Any] = json.loads(done.stdout.splitlines()[0])
    return found


def compare(scratch: Path, name: str, args: argparse.Namespace) -> list[str]:
    ours = in_child(scratch, "--child", "pairs", "--workloads", name, "--pairs", str(args.pairs), timeout_s=300)
    if ours["user_share"] < 0.5:
        raise WorkerError(f"{name} gave too few PC samples of its own kernels")
    proton = "not run"
    try:
        if not args.no_proton:
            proton = f"{in_child(scratch, '--child', 'proton', '--workloads', name, timeout_s=30)['slowdown']:.1f}"
    except (WorkerError, subprocess.TimeoutExpired) as error:
        print(error, file=sys.stderr)
        proton = "failed"
    ratio, unprofiled_ns = stats.slowdown([ours["sampled"]], [ours["traced"]]), fmean(ours["unprofiled"])
    return [
        name,
        f"{unprofiled_ns / 1e6:.3f} ms",
        *(f"{fmean(ours[mode]) / unprofiled_ns:.3f}" for mode in ("traced", "sampled")),
        f"{ratio.value:.3f} ({ratio.low:.3f} to {ratio.high:.3f})",
        f"{ours['cores']:.2f}",
        proton,
    ]


def soak(setup: Setup, seconds: int) -> bool:
    """`train` under `warpsight record --pc`: of the workloads it has the most sampled instructions."""
    workload, resident = WORKLOADS["train"], []
    times: list[float] = []
    with contextlib.closing(start_worker(setup, workload, TOOLS[PC_SAMPLING], PC_SAMPLING)) as worker:
        worker.wait_ready()
        end = time.monotonic() + seconds
        while len(times) < 5 or time.monotonic() < end:
            times.append(worker.turn(10 * workload.iterations, setup.cores))
            resident.append((memory_bytes(worker.pid, "VmRSS") or 0) / 1e6)
        _, status = worker.finish()
        print(worker.log_tail(), end="\n\n")
    fifths = [median(resident[len(resident) * i // 5 : len(resident) * (i + 1) // 5]) for i in range(5)]
    faults = recording.faults(recording.table(setup.build, worker.output, "summary")[0], 1, exact=False)
    samples = sum(row["samples"] for row in recording.table(setup.build, worker.output, "lines"))
    flat = fifths[-1] - fifths[1] <= MAX_GROWTH_MB
    rows = [
        ["resident in each fifth, MB", " ".join(f"{fifth:.1f}" for fifth in fifths)],
        [f"at most {MAX_GROWTH_MB} MB more in the last fifth than in the second", "yes" if flat else "NO"],
        ["an iteration", f"{median(times) / 1e6:.3f} ms"],
        ["samples", f"{samples:,}"],
        ["on disk", f"{worker.output_bytes() / 1e6:.1f} MB"],
        ["faults", ", ".join(faults) or "none"],
    ]
    print(tables.markdown([f"train for {seconds} s", "found"], rows))
    return flat and samples > 0 and not faults and status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the soak's build folder")
    add("--workloads", type=names_from(NAMES), default=NAMES, help=",".join(NAMES))
    add("--pairs", type=positive, default=10, help="of turns with and without PC sampling (default 10)")
    add("--no-proton", action="store_true", help="leave the peer out")
    add("--soak", type=positive, metavar="SECONDS", help="instead, check one long recording's memory")
    add("--child", choices=["pairs", "proton"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        (name,) = args.workloads
        print(json.dumps(time_pairs(name, args.pairs) if args.child == "pairs" else time_proton(name)), flush=True)
        return 0
    print(f"GPU and driver: {describe_gpu()}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="pc_sampling.") as scratch:
        try:
            if args.soak:
                return 0 if soak(Setup(args.build.resolve(), Path(scratch), cores.reserve()), args.soak) else 1
            rows = []
            for name in args.workloads:
                rows.append(compare(Path(scratch), name, args))
                print(*rows[-1], sep="; ", file=sys.stderr, flush=True)
        except (MissingError, WorkerError, OSError, subprocess.SubprocessError) as error:
            print(f"pc_sampling: {error}", file=sys.stderr)
            return 1
    headings = ["workload", "unprofiled", "traced", "with PC samples", "over traced (95%)", "cores added", "Proton"]
    print(tables.markdown(headings, rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
