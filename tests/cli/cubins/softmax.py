"""A Triton kernel whose lines the tests know by their marks."""

import triton
import triton.language as tl


@triton.jit
def shifted(row):
    top = tl.max(row, axis=0)  # mark: max
    return tl.exp(row - top)  # mark: exp


@triton.jit
def softmax(source, target, width: tl.constexpr):
    at = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(source + at)  # mark: load
    powers = shifted(row)  # mark: call
    tl.store(target + at, powers / tl.sum(powers, axis=0))  # mark: store
