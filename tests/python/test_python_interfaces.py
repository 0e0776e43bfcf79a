"""Taking turns with other tools at a CUPTI that has both interfaces, and lets only the first that is used work."""

import _ctypes
import ctypes
import os
import shutil
import time

import pytest
from fake_machine import STREAM, US, run_body

import warpsight


def time_a_kernel(gpu, **options):
    (kernel,) = warpsight.measure(gpu.kernel, "ours", US, STREAM, **options)[1]
    assert (kernel.name, kernel.duration_ns) == ("ours", US)
    return warpsight.cupti_interface()


def other_tool_works(gpu, several):
    before = gpu.other_tool_kernels()
    assert gpu.other_tool_subscribe("neighbour", several) == 0
    gpu.other_tool_trace_kernels()
    gpu.kernel("theirs", US, STREAM)
    warpsight.synchronize()
    seen = gpu.other_tool_kernels() - before
    gpu.other_tool_unsubscribe()
    return seen == 1


def load_pytorch():
    """Any library of that name will do."""
    ctypes.CDLL(shutil.copy(_ctypes.__file__, "./libtorch_cuda.so"))


def a_timing_leaves_room_for_tools_that_share(gpu):
    assert time_a_kernel(gpu) == "several"
    assert other_tool_works(gpu, several=True) and not other_tool_works(gpu, several=False)


def a_timing_under_pytorch_leaves_torch_profiler_working(gpu):
    load_pytorch()
    assert time_a_kernel(gpu) == "classic"
    warpsight.NodeTimer().close()
    assert other_tool_works(gpu, several=False)


def a_timing_that_is_to_finalise_does(gpu):
    assert time_a_kernel(gpu, finalize=True) == "classic" and gpu.cupti_state().finalizations == 1
    assert other_tool_works(gpu, several=True)
    assert time_a_kernel(gpu) == "several"


def a_timing_follows_a_classic_tool(gpu):
    assert other_tool_works(gpu, several=False)
    assert time_a_kernel(gpu) == time_a_kernel(gpu) == "classic"


def a_timing_under_pytorch_follows_a_tool_that_shares(gpu):
    load_pytorch()
    assert other_tool_works(gpu, several=True)
    assert time_a_kernel(gpu) == time_a_kernel(gpu) == "several"
    cuptis_ns = ctypes.c_uint64()
    ctypes.CDLL(os.environ["WARPSIGHT_CUPTI"]).cuptiGetTimestamp(ctypes.byref(cuptis_ns))
    assert abs(cuptis_ns.value - time.time_ns()) < 60e9, "the other tool's clock was changed"


@pytest.mark.parametrize(
    "body",
    [
        a_timing_leaves_room_for_tools_that_share,
        a_timing_under_pytorch_leaves_torch_profiler_working,
        a_timing_that_is_to_finalise_does,
        a_timing_follows_a_classic_tool,
        a_timing_under_pytorch_follows_a_tool_that_shares,
    ],
)
def test_turns(tmp_path, body):
    run_body(tmp_path, body, several=True)
