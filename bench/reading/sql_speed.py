#!/usr/bin/env python3
"""Measures the CPU time and memory of `query` and the SQLite export, beside `report`, on made-up recordings."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import ROOT, generate

JOIN = "SELECT count(*), max(k.start_ns - c.end_ns) FROM kernel_events k JOIN call_events c USING (source, call)"


def measure(command: list[str], expected: str) -> tuple[float, float]:
    """Seconds of CPU time, and the peak memory in MB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or expected not in output:
        sys.exit(f"{command} should give {expected}, but says: {output}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def run(build: Path, folder: str, kernels: int) -> None:
    generate(build, folder, "eager", kernels)
    database = Path(folder) / "run.sqlite"
    jobs = {
        "`report --table kernels`": (["report", "-t", "kernels", "-f", "csv"], "total_ns"),
        "a sum of one column": (["query", "SELECT count(*), sum(duration_ns) FROM kernel_events"], str(kernels)),
        "kernels joined to calls": (["query", JOIN], str(kernels)),
        "`export --format sqlite`": (["export", "-o", str(database)], "wrote"),
    }
    floor = 0.0
    for name, (words, expected) in jobs.items():
        seconds, peak_mb = measure([str(build / "bin/warpsight"), *words, "-i", folder], expected)
        floor = floor or seconds
        print(f"| {kernels:,} | {name} | {seconds:.2f} | {seconds / floor:.0f} | {peak_mb:.0f} |", flush=True)
    print(f"the export has {database.stat().st_size / kernels:.0f} bytes a kernel, with its call", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 4], help="of kernels")
    args = parser.parse_args()
    if min(args.millions) < 0.001:
        parser.error("--millions must be at least 0.001")
    if not (args.build / "bench/reading/reading_generate").exists():
        parser.error(f"{args.build} holds no benchmark programs; run 'make' first")
    print("| kernels | job | CPU s | times `report` | peak MB |\n|--:|---|--:|--:|--:|")
    for millions in args.millions:
        with tempfile.TemporaryDirectory(prefix="warpsight-sql-") as folder:
            run(args.build, folder, round(millions * 1e6))


if __name__ == "__main__":
    main()
