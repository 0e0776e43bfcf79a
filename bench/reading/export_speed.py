#!/usr/bin/env python3
"""Measures `warpsight export` on large made-up recordings: kernels a second of CPU time, size, and peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import ROOT, generate


def measure(build: Path, folder: str, format_name: str, kernels: int) -> str:
    """The timeline goes through a pipe, so that no disk is timed or filled."""
    command = [str(build / "bin/warpsight"), "export", "-i", folder, "--format", format_name, "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        size = int(subprocess.check_output(["wc", "-c"], stdin=process.stdout))
        closing_line = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or f": {kernels:,} kernels" not in closing_line:
        sys.exit(f"wrote {kernels:,} kernels, but export says: {closing_line}")
    rate = kernels / (usage.ru_utime + usage.ru_stime) / 1e6
    return f"{rate:.2f} | {size / kernels:.0f} | {usage.ru_maxrss * 1024 / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10], help="of kernels")
    args = parser.parse_args()
    if min(args.millions) < 0.001:
        parser.error("--millions must be at least 0.001")
    if not (args.build / "bench/reading/reading_generate").exists():
        parser.error(f"{args.build} holds no benchmark programs; run 'make' first")
    print("| workload | kernels | format | million kernels/s | bytes a kernel | peak MB |")
    print("|---|--:|---|--:|--:|--:|")
    for workload in ("graph", "eager"):
        for kernels in (round(millions * 1e6) for millions in args.millions):
            with tempfile.TemporaryDirectory(prefix="warpsight-export-") as folder:
                generate(args.build, folder, workload, kernels)
                for format_name in ("perfetto", "chrome"):
                    figures = measure(args.build, folder, format_name, kernels)
                    print(f"| {workload} | {kernels:,} | {format_name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
