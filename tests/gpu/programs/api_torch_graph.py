"""Captures a PyTorch graph under regions and NVTX ranges, replays it, and prints what a node timer saw."""

import json

import cupy
import torch
from spin import spin

import warpsight

REPLAYS = 20


def spin_on_torchs_stream(us):
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        spin(us)


@warpsight.region("mlp")
def mlp(us):
    spin_on_torchs_stream(us)


def model(total):
    with warpsight.region("layer0"):
        with torch.cuda.nvtx.range("attention"):
            spin_on_torchs_stream(200)
        mlp(250)
    with torch.cuda.nvtx.range("layer1"):
        with warpsight.region("attention"):
            spin_on_torchs_stream(300)
        mlp(350)
    with warpsight.region("count"):
        total.add_(1)


def main():
    total = torch.zeros(1, device="cuda")
    with warpsight.NodeTimer() as timer:
        with warpsight.region("warmup"):
            model(total)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            model(total)
        torch.cuda.synchronize()
        timer.drain(flush=True)
        for _ in range(REPLAYS):
            with warpsight.region("step"):
                graph.replay()
        torch.cuda.synchronize()
        groups = timer.drain_annotated(flush=True)
    columns = "node", "replay", "duration_ns"
    named = {name: {column: getattr(spans, column).tolist() for column in columns} for name, spans in groups.items()}
    print(json.dumps({"named": named, "lost": groups.lost + groups.untimed, "total": total.item()}))


if __name__ == "__main__":
    main()
