"""Kernels of known length, on the GPU's own nanosecond timer."""

import cupy
import numpy

US = 1000

_spin = cupy.RawKernel(
    r"""
    __device__ unsigned long long now() {
        unsigned long long ns;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
        return ns;
    }
    extern "C" __global__ void spin(unsigned long long ns) {
        for (unsigned long long start = now(); now() - start < ns;) {}
    }
    """,
    "spin",
)


def spin(us):
    """On CuPy's current stream."""
    _spin((1,), (1,), (numpy.uint64(us * US),))


def wait():
    cupy.cuda.runtime.deviceSynchronize()
