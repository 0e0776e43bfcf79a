"""Reads a Warpsight recording's tables and says whether it is whole."""

import json
import subprocess
from pathlib import Path
from typing import Any

from worker import WorkerError

Row = dict[str, Any]


def table(build: Path, output: Path, name: str, *filters: str) -> list[Row]:
    """A table of the recording in a worker's output folder."""
    command = [str(build / "bin/warpsight"), "report", "-i", str(output / "recording"), "--table", name, *filters]
    try:
        done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True, check=True, timeout=120)
        rows: list[Row] = json.loads(done.stdout)
    except (subprocess.SubprocessError, ValueError) as error:
        raise WorkerError(f"cannot read the table {name}: {error}\n{getattr(error, 'stderr', '')}") from error
    return rows


def faults(summary: Row, kernels: int, *, exact: bool) -> list[str]:
    """What is wrong with a recording that must hold `kernels` kernels: exactly, or at least."""
    found = [f"{summary[column]} {column}" for column in ("lost", "untimed", "unfinished") if summary.get(column)]
    if not summary["complete"]:
        found.append("marked incomplete")
    if summary["kernels"] < kernels or (exact and summary["kernels"] != kernels):
        found.append(f"{summary['kernels']} kernels where {'' if exact else 'at least '}{kernels} ran")
    return found
