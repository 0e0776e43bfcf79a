#!/usr/bin/env python3
"""Measures what Warpsight, a floor tracer and other profilers cost six workloads, and prints Markdown tables.

For each workload the processes of all tools start together, then take short turns in shuffled order on one core.
The status is 1 if Warpsight, the floor or the unprofiled program failed; a peer's failure is only shown.
"""

import argparse
import contextlib
import dataclasses
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import cores
import figures
import tables
from catalog import BASELINE, FLOOR, PRODUCT, TOOLS, WORKLOADS, MissingError
from measure import Setup, measure
from soak import soak
from worker import WorkerError


def names_from(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the build folder")
    add("--workloads", type=names_from(WORKLOADS), default=list(WORKLOADS), help=",".join(WORKLOADS))
    usual = [name for name, tool in TOOLS.items() if tool.by_default]
    add("--tools", type=names_from(TOOLS), default=usual, help=",".join(TOOLS) + f" ({BASELINE} always runs)")
    add("--rounds", type=positive, default=12, help="timed turns of each process (default 12)")
    add("--instances", type=positive, help="processes a tool on the CUDA C workloads (default 8 on launch, else 3)")
    add("--torch-instances", type=positive, help="the same on the PyTorch workloads (default 3 on decode, else 1)")
    add("--soak", type=positive, metavar="SECONDS", help="instead, check one long recording's counts and memory")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here, after each workload")
    add("--keep", type=Path, metavar="DIR", help="keep the logs and recordings in a new folder under DIR")
    return parser.parse_args()


def describe_gpu() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        return "; ".join(subprocess.check_output(query, text=True, timeout=20).splitlines())
    except (OSError, subprocess.SubprocessError):
        return "unknown"


def save(path: Path | None, **content: object) -> None:
    if path:
        path.write_text(json.dumps({"command": sys.argv, **content}, default=dataclasses.asdict, indent=1) + "\n")


def run_soak(setup: Setup, args: argparse.Namespace, gpu: str) -> bool:
    try:
        checks = soak(setup, args.soak)
    except (MissingError, WorkerError, OSError) as error:
        print(f"soak: {error}", file=sys.stderr)
        return False
    save(args.json, gpu=gpu, soak=checks)
    rows = [[check.what, check.found, check.wanted, "yes" if check.passed else "NO"] for check in checks]
    print(tables.markdown([f"soak of {args.soak} s", "found", "wanted", "passed"], rows))
    return all(check.passed for check in checks)


def run_comparison(setup: Setup, args: argparse.Namespace, gpu: str) -> bool:
    tools = [tool for name, tool in TOOLS.items() if name == BASELINE or name in args.tools]
    measured = []
    for workload in (WORKLOADS[name] for name in args.workloads):
        instances = (args.torch_instances if workload.pytorch else args.instances) or workload.instances
        result = measure(setup, workload, tools, instances, args.rounds)
        measured.append((result, figures.compute(result)))
        save(args.json, gpu=gpu, workloads=[{"measured": raw, "figures": derived} for raw, derived in measured])
    print(tables.render(measured))
    ours = [tool for result, _ in measured for name, tool in result.tools.items() if name in (BASELINE, FLOOR, PRODUCT)]
    return not any(tool.missing or tool.problems for tool in ours)


def main() -> int:
    args = parse_arguments()
    with contextlib.ExitStack() as cleanup:
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.mkdtemp(prefix="overhead.", dir=args.keep)
        else:
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="overhead."))
        gpu = describe_gpu()
        print(f"GPU and driver: {gpu}\n", flush=True)
        setup = Setup(args.build.resolve(), Path(scratch).resolve(), cores.reserve())
        return 0 if (run_soak if args.soak else run_comparison)(setup, args, gpu) else 1


if __name__ == "__main__":
    sys.exit(main())
