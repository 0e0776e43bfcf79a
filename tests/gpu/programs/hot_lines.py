"""Runs a Triton, a torch.compile and an NVRTC kernel that each wait on one line, from sources that do not last."""

import os
import tempfile

import cupy
import torch
import triton
import triton.language as tl

RAW_SOURCE = """extern "C" __global__ void raw_chase(const int *next, int *out)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < 20000; i++)
        at = next[at];
    out[threadIdx.x] = at;
}"""
LINKS = 1 << 24


@triton.jit
def triton_chase(links, out, steps, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    at = offsets
    for _ in range(steps):
        at = tl.load(links + at)  # mark: triton
    tl.store(out + offsets, at)


def main():
    links = torch.randperm(LINKS, device="cuda", dtype=torch.int32)
    out = torch.empty(132 * 128, device="cuda", dtype=torch.int32)
    triton_chase[(132,)](links, out, 20000, block=128)

    raw = cupy.RawKernel(RAW_SOURCE, "raw_chase", options=("-lineinfo",))
    raw((132,), (128,), (cupy.from_dlpack(links), cupy.from_dlpack(out)))

    gather = torch.compile(lambda table, places: table[places].sin())
    table, places = torch.rand(LINKS, device="cuda"), links.long()
    for _ in range(200):
        gather(table, places)
    torch.cuda.synchronize()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        main()
