#!/usr/bin/env python3
"""Measures the CPU time that the live figures add to a recorded program on the simulated GPU, which needs no GPU.

The program replays a graph of 100 kernels in 10 nested regions. It is recorded with the figures turned off, unwatched
and beside a monitor, in shuffled rounds.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WARPSIGHT_BUILD", ROOT / "build")).resolve()
COMMAND, FAKES = BUILD / "bin/warpsight", BUILD / "tests/fakes"
GRAPH = "capture g { push model repeat 10 { push layer# repeat 10 { kernel k# 10 } pop } pop } instantiate x g"


def cpu_s(script: str, folder: str, scratch: str) -> float:
    machine = {"LD_LIBRARY_PATH": str(FAKES), "WARPSIGHT_CUPTI": str(FAKES / "cupti-13.0/libcupti.so")}
    record = [str(COMMAND), "record", "--telemetry", "none", "--live-folder", folder, "--", str(FAKES / "script")]
    child = subprocess.Popen(record + script.split(), cwd=scratch, env=os.environ | machine, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the recording failed: {record}")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--replays", type=int, default=20_000)
    options = parser.parse_args()
    script = f"{GRAPH} repeat {options.replays // 100} {{ repeat 100 {{ push step launch x pop }} sync sleep-ms 2 }}"
    times: dict[str, list[float]] = {"none": [], "unwatched": [], "watched": []}
    with tempfile.TemporaryDirectory() as scratch:
        watch = [str(COMMAND), "monitor", "--listen", "0", "--live-folder", "watched"]
        with subprocess.Popen(watch, cwd=scratch, stderr=subprocess.DEVNULL) as monitor:
            try:
                for _ in range(options.rounds):
                    for folder in random.sample(list(times), len(times)):
                        times[folder].append(cpu_s(script, folder, scratch))
                if monitor.poll() is not None:
                    sys.exit("the monitor did not run; try 'warpsight monitor'")
            finally:
                monitor.terminate()
    for folder, found in times.items():
        ratios = [own / off for own, off in zip(found, times["none"], strict=True)]
        kernel_ns = median(found) / options.replays / 100 * 1e9
        low, middle, high = quantiles(ratios)
        print(f"{folder:10} {kernel_ns:4.0f} ns a kernel, {middle:.2f} times (quartiles {low:.2f} and {high:.2f})")


if __name__ == "__main__":
    main()
