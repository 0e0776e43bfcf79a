"""Launches from lines that are marked with remarks. One process does all cases, since it takes long to start."""

import asyncio
import json
import sys
import threading

import torch

ROUNDS, SPIN_CYCLES = 50, 100_000
nvtx = torch.cuda.nvtx


def eager_lines():
    for _ in range(3):
        torch.cuda._sleep(SPIN_CYCLES)  # eager often
    torch.cuda._sleep(SPIN_CYCLES)  # eager seldom


def captured_lines():
    for _ in range(3):
        torch.cuda._sleep(SPIN_CYCLES)  # captured often
    torch.cuda._sleep(SPIN_CYCLES)  # captured seldom


def train(x, first, second):
    hidden = x @ first  # first product
    out = hidden.sin() @ second  # second product
    out.sum().backward()


def run_training():
    x = torch.ones(64, 32, device="cuda")
    weights = [torch.ones(shape, device="cuda", requires_grad=True) for shape in ((32, 48), (48, 16))]
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream), nvtx.range("training"):
        train(x, *weights)
    torch.cuda.synchronize()
    for weight in weights:
        weight.grad = None
    with torch.cuda.graph(graph, stream=stream):
        train(x, *weights)
    with nvtx.range("replayed training"):
        graph.replay()
    return x.sum().item()  # read back


def recurse(x, depth):
    return recurse(x, depth - 1) if depth else x.neg_()  # deep


def generate(x):
    yield x.neg_()  # generator


async def coroutine(x):
    await asyncio.sleep(0)
    x.neg_()  # coroutine


def in_thread(x):
    x.neg_()  # thread


def run_hard_cases():
    x = torch.ones(4, device="cuda")
    with nvtx.range("hard"):
        recurse(x, 600)
        list(generate(x))
        asyncio.run(coroutine(x))
        for _ in range(20):
            thread = threading.Thread(target=in_thread, args=(x,))
            thread.start()
            thread.join()


def main():
    graph = torch.cuda.CUDAGraph()
    for _ in range(ROUNDS):
        eager_lines()
    with torch.cuda.graph(graph):
        captured_lines()
    for _ in range(ROUNDS):
        graph.replay()
    run_training()
    run_hard_cases()
    torch.cuda.synchronize()
    print(json.dumps({"rounds": ROUNDS, "python": sys.version, "torch": torch.__version__}))


main()
