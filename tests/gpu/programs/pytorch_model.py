"""Ten steps of a small model: pytorch_model.py eager|compile|graph [--profile].

With --profile, the last line lists the name and the block of each kernel that torch.profiler saw in those steps.
"""

import json
import sys
from pathlib import Path

import torch
from measured import measured

nvtx_range = torch.cuda.nvtx.range


def eager(model, x):
    def step():
        model.zero_grad()
        with nvtx_range("forward"):
            loss = model(x).square().mean()
        with nvtx_range("backward"):
            loss.backward()

    return step


def compiled(model, x):
    function = torch.compile(model.requires_grad_(False))
    return lambda: function(x)


def graphed(model, x):
    model.requires_grad_(False)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        model(x)  # Libraries allocate on first use, which a capture forbids.
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        model(x)
    return graph.replay


def run(step):
    with measured():
        for _ in range(10):
            with nvtx_range("step"):
                step()
        torch.cuda.synchronize()


def main():
    nn = torch.nn
    model = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 64)).cuda()
    x = torch.randn(128, 256, device="cuda")
    step = {"eager": eager, "compile": compiled, "graph": graphed}[sys.argv[1]](model, x)
    for _ in range(3):
        step()
    torch.cuda.synchronize()
    if "--profile" not in sys.argv:
        run(step)
        return
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run(step)
    profile.export_chrome_trace("reference.json")
    events = json.loads(Path("reference.json").read_text())["traceEvents"]
    print(
        json.dumps({"kernels": [(one["name"], one["args"]["block"]) for one in events if one.get("cat") == "kernel"]})
    )


if __name__ == "__main__":
    main()
