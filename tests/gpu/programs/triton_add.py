"""Runs one Triton kernel 37 times, and no other kernel."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(values + offsets, tl.load(values + offsets) + 1)


def main():
    values = torch.zeros(16 * 256).cuda()
    for _ in range(37):
        add_one[(16,)](values, block=256, num_warps=4)
    assert values.cpu().eq(37).all()


if __name__ == "__main__":
    main()
