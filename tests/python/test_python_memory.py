"""Allocations in a recorder of the program's own, on the simulated GPU."""

import ctypes
import json
import subprocess

from fake_machine import COMMAND, on_fake_gpu

import warpsight


def allocate(gpu, size):
    gpu.library.fake_memory_allocate.restype = ctypes.c_uint64
    return ctypes.c_uint64(gpu.library.fake_memory_allocate(b"device", ctypes.c_uint64(size)))


def held(path):
    """The peak and the end of what this file allocated."""
    rows = json.loads(subprocess.check_output([COMMAND, "report", "-i", path, "--table", "memory", "-f", "json"]))
    assert all(row["file"] == __file__ for row in rows)
    return [(row["peak_bytes"], row["live_bytes"]) for row in rows]


@on_fake_gpu
def test_each_recorder_gets_the_blocks_that_it_asked_for(gpu):
    earlier = allocate(gpu, 1000)
    with warpsight.record("plain"):
        with warpsight.record("outer", memory=True):
            first = allocate(gpu, 1)
            gpu.library.fake_memory_free(earlier)
            with warpsight.record("inner", memory=True):
                second = allocate(gpu, 20)
                gpu.library.fake_memory_free(first)
            allocate(gpu, 300)
        gpu.library.fake_memory_free(second)
        with warpsight.record("later", memory=True, paused=True):
            allocate(gpu, 4000)
    assert [held(name) for name in ("plain", "outer", "inner", "later")] == [
        *([], [(320, 320)], [(21, 20)], [(4000, 4000)])
    ]
