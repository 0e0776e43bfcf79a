"""Runs a kernel whose source and caches are deleted before the program ends: `triton`, `compile` or `cupy`."""

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

TRITON = """import triton
import triton.language as tl


@triton.jit
def row_sums(source, target, width: tl.constexpr):
    row = tl.load(source + tl.program_id(0) * width + tl.arange(0, width))
    tl.store(target + tl.program_id(0), tl.sum(row, axis=0))
"""
CUDA = """extern "C" __global__ void row_sums(float *values)
{
    for (int i = 0; i < 20000; i++)
        values[threadIdx.x] = sqrtf(values[threadIdx.x] + i);
}
"""


def triton_step(folder: Path) -> Callable[[], object]:
    import torch

    (folder / "generated.py").write_text(TRITON)
    sys.path.insert(0, str(folder))
    kernel = importlib.import_module("generated").row_sums
    source, target = torch.ones(1 << 18, 1024, device="cuda"), torch.empty(1 << 18, device="cuda")
    return lambda: (kernel[(len(target),)](source, target, 1024), torch.cuda.synchronize())


def compiled_step(folder: Path) -> Callable[[], object]:
    import torch

    function = torch.compile(lambda x: x.sin().sum(dim=1))
    source = torch.ones(1 << 18, 1024, device="cuda")
    return lambda: (function(source), torch.cuda.synchronize())


def cupy_step(folder: Path) -> Callable[[], object]:
    import cupy

    kernel = cupy.RawKernel(CUDA, "row_sums", options=("-lineinfo",))
    values = cupy.zeros(256, "float32")
    return lambda: (kernel((1024,), (256,), (values,)), cupy.cuda.Device().synchronize())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": folder, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        step = {"triton": triton_step, "compile": compiled_step, "cupy": cupy_step}[sys.argv[1]](Path(folder))
        step()
        end = time.monotonic() + 2
        while time.monotonic() < end:
            step()


if __name__ == "__main__":
    main()
