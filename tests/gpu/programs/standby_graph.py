"""Captures a graph before its pause and one after, and runs both and the model. Pauses as scenarios/control.cu."""

import time
from pathlib import Path

import torch

REPLAYS = 20


def capture(model: torch.nn.Module, values: torch.Tensor) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(values)
    return graph


def main() -> None:
    plain_call = torch.nn.Module.__call__
    model, values = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Tanh()), torch.ones(1024, device="cuda")
    model(values)
    early = capture(model, values)
    torch.cuda.synchronize()
    assert plain_call.__code__.co_name != "wrapper"
    Path("at.0").touch()
    while not Path("go.0").exists() or torch.nn.Module.__call__ is plain_call:
        time.sleep(0.001)

    late = capture(model, values)
    for name, run in (("early", early.replay), ("late", late.replay), ("eager", lambda: model(values))):
        with torch.cuda.nvtx.range(name):
            for _ in range(REPLAYS):
                run()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
