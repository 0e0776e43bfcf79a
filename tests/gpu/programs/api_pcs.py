"""Samples a Triton kernel from within: in one region, and then throughout with a second recorder."""

import torch
import triton
import triton.language as tl

import warpsight


@triton.jit
def two_faced(values, second, steps):
    value = tl.load(values)
    if second:
        for _ in range(steps):
            value = tl.exp2(-value)  # mark: second face
    else:
        for _ in range(steps):
            value = value * 0.999 + 1  # mark: first face
    tl.store(values + 1, value)


def run(values):
    for _ in range(5):
        two_faced[(132,)](values, 0, 1_000_000)
        with warpsight.region("second", sample_pcs=True):
            two_faced[(132,)](values, 2, 1_000_000)


def main():
    with warpsight.record("apart", pc="regions", paused=True) as recorder:
        values = torch.ones(2, device="cuda")
        run(values)
        recorder.resume()
        run(values)
    with warpsight.record("throughout", pc=True):
        run(values)


if __name__ == "__main__":
    main()
