"""Runs the benchmark's transformer under `step` ranges: small in one of several modes, or as the `train` workload."""

import hashlib
import json
import os
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench/workloads"))
import transformer


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        for name, part in transformer.build_model().items():
            self.add_module(name, part)

    def forward(self, tokens):
        return transformer.logits(self, tokens)


def captured(step, model):
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()  # Libraries allocate on first use, which a capture forbids.
    torch.cuda.synchronize()
    model.zero_grad()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()
    return lambda: (graph.replay(), loss)[1]


def small(mode):
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    transformer.LAYERS = 2
    forward = model = Model()
    tokens, targets = torch.randint(transformer.VOCABULARY, (2, 2, 64), device="cuda")
    if mode == "compiled":
        forward = torch.compile(model, backend="aot_eager")
    elif mode == "inductor":  # One module only, which keeps the compiler's time short.
        model.norm = torch.compile(model.norm)

    def step():
        model.zero_grad()
        loss = torch.nn.functional.cross_entropy(forward(tokens).flatten(0, 1), targets.flatten())
        loss.backward()
        return loss.detach()

    run = captured(step, model) if mode == "graph" else step
    run()
    for _ in range(2):
        with torch.cuda.nvtx.range("step"):
            loss = run()
    gradients = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    counters = torch._dynamo.utils.counters
    return {
        "loss": loss.item(),
        "gradients": hashlib.sha256(gradients.view(torch.uint8).cpu().numpy()).hexdigest(),
        "graph_breaks": sum(counters["graph_break"].values()),
        "graphs": counters["stats"]["unique_graphs"],
    }


def train():
    step = transformer.train()
    for _ in range(15):
        with torch.cuda.nvtx.range("step"):
            step()
    torch.cuda.synchronize()


print(json.dumps(train() if sys.argv[1] == "train" else small(sys.argv[1])))
