#!/usr/bin/env python3
"""Measures the table `ranks` on a made-up job, on one core and on all, beside the table `kernels` of the same job."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
KERNELS_A_STEP, STEP_NS = 100, 1_000_000


def generate(folder: str, ranks: int, steps: int) -> None:
    """Eight ranks a host, and no payloads, so that every clock is fitted by rhythm."""
    sys.path.insert(0, str(ROOT / "tests/cli"))
    recordings = importlib.import_module("recordings")
    random = np.random.default_rng(1)
    ends = np.cumsum(STEP_NS + random.integers(0, 200_000, steps)) + STEP_NS
    starts = (ends[:, None] - STEP_NS + 7000 * np.arange(KERNELS_A_STEP - 1)).ravel()
    for rank in range(ranks):
        recording = recordings.Recording(folder)
        stream = recording.stream(host=f"node{rank // 8}", rank=rank, pid=1 + rank)
        where = {"device": stream.device(uuid=f"GPU-{rank}")}
        stream.many("work", start=starts, end=starts + 6000, name=stream.string("gemm"), **where)
        stream.flush()
        times = {
            "start": ends - random.integers(100_000, 110_000, steps),
            "end": ends + random.integers(0, 3000, steps),
        }
        stream.many("work", name=stream.string("ncclDevKernel_AllReduce"), **times, **where)
        recording.write()


def measure(command: list[str], cores: set[int]) -> str:
    began = time.monotonic()
    # GNU time reports the peak of the command alone; a child of this process would inherit the generator's.
    timed = ["taskset", "-c", ",".join(map(str, cores)), "time", "-f", "%U %S %M", *command]
    user_s, system_s, peak_kb = map(float, subprocess.run(timed, capture_output=True, check=True).stderr.split()[-3:])
    return f"{len(cores)} | {time.monotonic() - began:.2f} | {user_s + system_s:.2f} | {peak_kb / 1000:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=256)
    parser.add_argument("--steps", type=int, default=2000)
    arguments = parser.parse_args()
    build = Path(os.environ.get("WARPSIGHT_BUILD", ROOT / "build"))
    cores = os.sched_getaffinity(0)
    with tempfile.TemporaryDirectory() as folder:
        generate(folder, arguments.ranks, arguments.steps)
        print("| table | cores | wall s | CPU s | peak MB |\n|---|--:|--:|--:|--:|")
        for table, chosen in ("kernels", cores), ("ranks", {min(cores)}), ("ranks", cores):
            print(f"| `{table}` | {measure([str(build / 'bin/warpsight'), 'report', '-t', table, folder], chosen)} |")


if __name__ == "__main__":
    main()
