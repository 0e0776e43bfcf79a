"""Taking turns with other tools at a CUPTI that has both interfaces, of which the classic one shuts the other out."""

import ctypes
import os
import time

import pytest
from fake_machine import STREAM, US, run_body

import warpsight

CLASSIC_REFUSES = "cuptiActivityRegisterCallbacks=14"
CONCURRENT_KERNEL = 10


def cupti():
    return ctypes.CDLL(os.environ["WARPSIGHT_CUPTI"])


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
    if not several:
        cupti().cuptiActivityDisable(CONCURRENT_KERNEL)
    gpu.other_tool_unsubscribe()
    return seen == 1


def both_sorts_of_tool_can_follow_a_timing(gpu):
    assert time_a_kernel(gpu) == "several"
    assert other_tool_works(gpu, several=True) and other_tool_works(gpu, several=False)
    assert not other_tool_works(gpu, several=True)
    assert time_a_kernel(gpu) == "classic"


def a_timing_that_is_to_finalise_does(gpu):
    assert time_a_kernel(gpu, finalize=True) == "classic" and gpu.cupti_state().finalizations == 1
    assert other_tool_works(gpu, several=True)
    assert time_a_kernel(gpu) == "classic"


def a_timing_follows_a_classic_tool(gpu):
    assert other_tool_works(gpu, several=False)
    assert time_a_kernel(gpu) == time_a_kernel(gpu) == "classic"


def a_timing_takes_the_other_interface_if_the_classic_one_refuses(gpu):
    os.environ["FAKE_FAULT"] = CLASSIC_REFUSES
    assert time_a_kernel(gpu, finalize=True) == "several" and gpu.cupti_state().finalizations == 0
    cuptis_ns = ctypes.c_uint64()
    cupti().cuptiGetTimestamp(ctypes.byref(cuptis_ns))
    assert abs(cuptis_ns.value - time.time_ns()) < 60e9, "other tools' clock was changed"


def a_timing_says_that_both_interfaces_refuse(gpu):
    assert other_tool_works(gpu, several=False)
    os.environ["FAKE_FAULT"] = CLASSIC_REFUSES
    with pytest.raises(warpsight.CuptiBusyError, match="refuses both of its interfaces"):
        time_a_kernel(gpu)


@pytest.mark.parametrize(
    "body",
    [
        both_sorts_of_tool_can_follow_a_timing,
        a_timing_that_is_to_finalise_does,
        a_timing_follows_a_classic_tool,
        a_timing_takes_the_other_interface_if_the_classic_one_refuses,
        a_timing_says_that_both_interfaces_refuse,
    ],
)
def test_turns(tmp_path, body):
    run_body(tmp_path, body, several=True)
