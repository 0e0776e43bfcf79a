"""Serves a PyTorch workload in turns, optionally under one of the profilers that live inside the program."""

import argparse
import contextlib
import importlib
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torch  # type: ignore[import-not-found, unused-ignore]
from transformer import WORKLOADS
from turns import serve


@contextlib.contextmanager
def profiled(profiler: str | None, output: Path) -> Iterator[None]:
    """Covers set-up too, as the tools that wrap the whole process do."""
    if profiler is None:
        yield
    elif profiler.startswith("proton"):
        proton = importlib.import_module("triton.profiler")
        torch.cuda.synchronize()  # Proton wants a context.
        context = "python" if profiler == "proton-stacks" else "shadow"
        proton.start(str(output / "profile"), backend="cupti", context=context)
        yield
        proton.finalize()
    else:
        activities = [torch.profiler.ProfilerActivity.CUDA]
        if profiler != "torch-cuda":
            activities.append(torch.profiler.ProfilerActivity.CPU)
        with torch.profiler.profile(activities=activities, with_stack=profiler == "torch-stacks") as session:
            yield
        session.export_chrome_trace(str(output / "trace.json"))


def prepare(workload: str) -> Callable[[int], None]:
    step = WORKLOADS[workload]()

    def run(count: int) -> None:
        for _ in range(count):
            step()
        torch.cuda.synchronize()

    run(2)  # Loads the kernels now, while all the workers start side by side.
    return run


def kernels_per_iteration(workload: str) -> int:
    run = prepare(workload)
    with tempfile.TemporaryDirectory() as folder:
        with profiled("torch-cuda", Path(folder)):
            run(1)
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    return sum(event.get("cat") == "kernel" for event in events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("requests")
    parser.add_argument("replies")
    parser.add_argument("--profiler", choices=["proton", "proton-stacks", "torch-cuda", "torch-full", "torch-stacks"])
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the profiler's files")
    parser.add_argument("--census", type=Path, help="first write the number of kernels in an iteration to this file")
    args = parser.parse_args()
    if args.census:
        args.census.write_text(str(kernels_per_iteration(args.workload)))
        serve(args.requests, args.replies, lambda _: None)
        return
    with profiled(args.profiler, args.output):
        serve(args.requests, args.replies, prepare(args.workload))


if __name__ == "__main__":
    main()
