"""Runs a PyTorch workload for some seconds, with NVTX ranges around each step and its parts, and counts the steps."""

import argparse
import contextlib
import functools
import importlib
import time
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import transformer

WARM_UP_STEPS = 3


def name_calls(owner: Any, attribute: str, name: str) -> None:
    function = getattr(owner, attribute)

    @functools.wraps(function)
    def named(*args: Any, **options: Any) -> Any:
        torch.cuda.nvtx.range_push(name)
        result = function(*args, **options)
        torch.cuda.nvtx.range_pop()
        return result

    setattr(owner, attribute, named)


def name_the_parts() -> None:
    """The layers share their names, so that a region is a sum over all twelve."""
    build_model = transformer.build_model

    def build_named_model() -> Any:
        model = build_model()
        for path, module in model.named_modules():
            if not list(module.children()):
                name_calls(module, "forward", path.rpartition(".")[2])
        return model

    transformer.build_model = build_named_model
    name_calls(transformer, "logits", "forward")
    name_calls(transformer.functional, "scaled_dot_product_attention", "attention")
    name_calls(transformer.functional, "gelu", "gelu")
    name_calls(torch.Tensor, "backward", "backward")


def prepare(workload: str) -> transformer.Step:
    name_the_parts()
    step = transformer.WORKLOADS[workload]()
    for _ in range(WARM_UP_STEPS):
        step()
    torch.cuda.synchronize()
    return step


def run(step: transformer.Step, seconds: float) -> int:
    steps, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        torch.cuda.nvtx.range_push("step")
        step()
        torch.cuda.nvtx.range_pop()
        steps += 1
    torch.cuda.synchronize()
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=transformer.WORKLOADS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("count", type=Path, help="gets the number of steps")
    parser.add_argument("--beside", type=Path, help="also record everything into this folder")
    args = parser.parse_args()
    torch.cuda.synchronize()  # Starts CUDA, and with it the recorder of `warpsight record`.
    with importlib.import_module("warpsight").record(args.beside) if args.beside else contextlib.nullcontext():
        args.count.write_text(str(run(prepare(args.workload), args.seconds)))


if __name__ == "__main__":
    main()
