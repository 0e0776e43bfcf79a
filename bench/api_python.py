"""Measures the Python package: `bench` beside Triton's `do_bench` on a 2-us kernel, and what its calls cost.

Needs a GPU, PyTorch and Triton. From a checkout: PYTHONPATH=python python3 bench/api_python.py
"""

import tempfile
import time
from collections.abc import Callable
from statistics import median

import torch
import triton.testing

import warpsight

NODES, REPLAYS, NAMES = 1000, 50, 100
ROUNDS = 9


def show(what: str, value: float, unit: str) -> None:
    print(f"{what:<58}{value:>10.2f} {unit}", flush=True)


def median_ns(call: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    samples = []
    for _ in range(ROUNDS):
        prepare()
        start = time.perf_counter_ns()
        result = call()
        samples.append(time.perf_counter_ns() - start)
        del result
    return median(samples)


def small_kernel() -> None:
    vector = torch.ones(1 << 19, device="cuda")

    def add() -> None:
        vector.add_(1)

    show("do_bench, which flushes L2", triton.testing.do_bench(add, return_mode="median") * 1e3, "us")
    show("do_bench_cudagraph", triton.testing.do_bench_cudagraph(add, return_mode="median") * 1e3, "us")
    for flush_l2 in True, False:
        result = warpsight.bench(add, flush_l2=flush_l2)
        show(f"bench(flush_l2={flush_l2})", result.median_ns / 1e3, f"us, spread {result.spread_ns:.0f} ns")
    show("a call of measure, on the host", median_ns(lambda: warpsight.measure(add)) / 1e3, "us")


def regions(state: str) -> None:
    count = 20_000
    kept = warpsight.region("kept")

    def anew() -> None:
        for _ in range(count):
            with warpsight.region("anew"):
                pass

    def reused() -> None:
        for _ in range(count):
            with kept:
                pass

    show(f"with region(name), {state}", median_ns(anew) / count, "ns")
    show(f"with a kept region, {state}", median_ns(reused) / count, "ns")


def drains() -> None:
    total = torch.zeros(1, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with warpsight.NodeTimer() as timer:
        with torch.cuda.graph(graph):
            for node in range(NODES):
                with warpsight.region(f"part{node % NAMES}"):
                    total.add_(1)

        def fill() -> None:
            torch.cuda.synchronize()
            timer.drain(flush=True)
            for _ in range(REPLAYS):
                graph.replay()
            torch.cuda.synchronize()
            other.drain(flush=True)  # delivers to both

        def plain() -> None:
            assert len(timer.drain().columns()["node"]) >= NODES * REPLAYS

        def named() -> None:
            assert len([spans.duration_ns for spans in timer.drain_annotated().values()]) >= NAMES

        with warpsight.NodeTimer() as other:
            show(f"drain of {NODES * REPLAYS:,} spans, with all columns", median_ns(plain, fill) / 1e3, "us")
            show(f"drain_annotated, with the durations of {NAMES} names", median_ns(named, fill) / 1e3, "us")


def main() -> None:
    print(torch.cuda.get_device_name())
    regions("idle")
    small_kernel()
    with tempfile.TemporaryDirectory() as folder, warpsight.record(f"{folder}/recording"):
        regions("recording")
    drains()


if __name__ == "__main__":
    main()
