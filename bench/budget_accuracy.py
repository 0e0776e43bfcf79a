#!/usr/bin/env python3
"""Compares what `record --budget` estimates for the ten leading kernels and regions with a full trace. Needs a GPU."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catalog import WORKLOADS

ROOT = Path(__file__).resolve().parents[1]
WORKER = ROOT / "bench/workloads/named_steps.py"
LEADING, MOST_ERROR_PERCENT, NAME_WIDTH = 10, 3, 70

TRUTHS = {
    "beside": "a second recorder in the same process, so errors are of the sampling alone",
    "scaled": "a run of its own, scaled by steps, so errors of time also hold the drift between runs",
}
# The columns that name a row, count its kernels and sum its time.
TABLES = {"kernels": ("name", "count", "total_ns"), "regions": ("path", "kernels", "gpu_ns")}

Row = dict[str, Any]


class RunError(Exception):
    """A command failed, or a recording can't serve."""


@dataclass(frozen=True)
class Comparison:
    estimate: float
    margin_percent: float | None
    truth: float

    @property
    def error_percent(self) -> float:
        return 100 * (self.estimate / self.truth - 1) if self.truth else 0

    @property
    def held(self) -> bool | None:
        if self.margin_percent is None:
            return None
        return abs(self.estimate - self.truth) <= self.margin_percent / 100 * self.estimate + 0.5

    def cells(self) -> str:
        margin = "none" if self.margin_percent is None else f"±{self.margin_percent:.2f}%"
        return f"{self.error_percent:+.2f}% | {margin} | {'-' if self.held is None else 'yes' if self.held else 'NO'}"


def warpsight(build: Path, *words: object, timeout_s: float = 120) -> str:
    command = [str(word) for word in (build / "bin/warpsight", *words)]
    path = os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"WARPSIGHT_BUILD": str(build), "PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False, timeout=timeout_s)
    if done.returncode:
        raise RunError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def table(build: Path, recording: Path, name: str, *filters: str) -> list[Row]:
    rows: list[Row] = json.loads(warpsight(build, "report", recording, "--table", name, "--format", "json", *filters))
    return rows


def record(build: Path, recording: Path, options: list[str], workload: str, seconds: float, *more: object) -> int:
    """Returns the number of steps."""
    count = recording.with_suffix(".steps")
    program = [sys.executable, WORKER, workload, seconds, count, *more]
    warpsight(build, "record", *options, "-o", recording, "--", *program, timeout_s=seconds + 120)
    return int(count.read_text())


def compare(estimate: Row | None, truth: Row, column: str, scale: float) -> Comparison:
    if estimate is None:
        return Comparison(0, None, scale * truth[column])
    return Comparison(estimate[column], estimate[f"{column.removesuffix('_ns')}_margin_percent"], scale * truth[column])


def print_leaders(build: Path, budgeted: Path, full: Path, scale: float) -> list[tuple[Comparison, Comparison]]:
    """Only the steps are compared, not the set-up. Returns each row's count and time."""
    print("| table | name | count's error | margin | held | time's error | margin | held |")
    print("|---|---|--:|--:|---|--:|--:|---|")
    found = []
    for name, (key, *columns) in TABLES.items():
        estimates = {row[key]: row for row in table(build, budgeted, name, "--region", "step")}
        for truth in table(build, full, name, "--region", "step", "--limit", str(LEADING)):
            count, time = (compare(estimates.get(truth[key]), truth, column, scale) for column in columns)
            label = truth[key].removeprefix("void ")[:NAME_WIDTH].replace("|", "\\|")
            print(f"| {name} | `{label}` | {count.cells()} | {time.cells()} |")
            found.append((count, time))
    return found


def study(args: argparse.Namespace, workload: str, truth: str, folder: Path) -> bool:
    """Returns whether every time is within the limit."""
    budgeted, full = (folder / f"{workload}-{truth}-{name}.data" for name in ("budget", "full"))
    beside = ["--beside", full] if truth == "beside" else []
    steps = record(args.build, budgeted, ["--budget", args.budget], workload, args.seconds, *beside)
    scale = 1 if beside else steps / record(args.build, full, [], workload, args.truth_seconds)
    for recording in budgeted, full:
        if not table(args.build, recording, "summary")[0]["complete"]:
            raise RunError(f"{recording.name} is incomplete: {table(args.build, recording, 'notes')[:3]}")
    print(f"\n## {workload}: {steps:,} steps in {args.seconds:g} s\n\nThe truth is {TRUTHS[truth]}.")
    for row in table(args.build, budgeted, "coverage"):
        print(
            f"{row['coverage_percent']}% was traced, in {row['draws']} draws of which {row['certain_draws']} were "
            f"certain, at an estimated cost of {row['cost_percent']}%.\n"
        )
    counts, times = zip(*print_leaders(args.build, budgeted, full, scale), strict=True)
    print()
    for what, figures in ("counts", counts), ("times", times):
        print(
            f"Of {len(figures)} {what}, {sum(figure.held is True for figure in figures)} are within their margins and "
            f"{sum(abs(figure.error_percent) <= MOST_ERROR_PERCENT for figure in figures)} within "
            f"{MOST_ERROR_PERCENT}%; the worst is {max((figure.error_percent for figure in figures), key=abs):+.2f}%.",
            flush=True,
        )
    return all(abs(time.error_percent) <= MOST_ERROR_PERCENT for time in times)


def main() -> int:
    choices = [name for name, workload in WORKLOADS.items() if workload.pytorch]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", default=",".join(choices), help="some of %(default)s")
    parser.add_argument("--truth", nargs="+", choices=TRUTHS, default=["beside"], help="where the full trace is from")
    parser.add_argument("--budget", default="1%")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--truth-seconds", type=float, default=3, help="of the run that is scaled")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps the recordings")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    args = parser.parse_args()
    if not set(args.workloads.split(",")) <= set(choices):
        parser.error(f"--workloads takes some of {','.join(choices)}")
    if min(args.seconds, args.truth_seconds) <= 0:
        parser.error("--seconds and --truth-seconds must be positive")
    if not (args.build / "bin/warpsight").exists():
        parser.error(f"{args.build} holds no bin/warpsight; run 'make' first")
    passed = True
    with tempfile.TemporaryDirectory(prefix="warpsight-accuracy-") as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for workload in args.workloads.split(","):
            for truth in args.truth:
                try:
                    passed &= study(args, workload, truth, folder)
                except (RunError, subprocess.TimeoutExpired) as error:
                    print(f"{workload}: {error}", file=sys.stderr)
                    passed = False
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
