"""Tools take turns at the CUPTI of WARPSIGHT_CUPTI, and each says whether it saw its kernel: api_turns.py TURN...

A turn is `measure`, `finalize` or `timer` for Warpsight, or `classic` or `several` for another tool.
"""

import ctypes
import json
import os
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_size_t, c_uint8, c_uint32, c_void_p

from spin import spin, wait

import warpsight

CONCURRENT_KERNEL = 10
cupti = ctypes.CDLL(os.environ["WARPSIGHT_CUPTI"])
buffers, filled = [], []


class SubscriberParams(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("holder", c_char_p), ("room", c_size_t), ("several", c_uint8)]


@CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
def lend(address, size, most_records):
    buffers.append(ctypes.create_string_buffer(1 << 20))
    address[0], size[0], most_records[0] = ctypes.addressof(buffers[-1]), len(buffers[-1]), 0


ignore = CFUNCTYPE(None)(lambda: None)
take = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)(lambda *given: filled.append(given[-1]))
take_v2 = CFUNCTYPE(None, c_void_p, c_size_t, c_size_t)(lambda *given: filled.append(given[-1]))


def call(name, *arguments):
    if code := getattr(cupti, name)(*arguments):
        print(name, "gave", code, file=sys.stderr)


def other_tool(several):
    subscriber = c_void_p()
    filled.clear()
    if several:
        params = SubscriberParams(size=ctypes.sizeof(SubscriberParams), several=1)
        call("cuptiSubscribe_v2", byref(subscriber), ignore, None, byref(params))
        call("cuptiActivityRegisterCallbacks_v2", subscriber, lend, take_v2)
        call("cuptiActivityEnable_v2", subscriber, CONCURRENT_KERNEL, None)
    else:
        call("cuptiSubscribe", byref(subscriber), ignore, None)
        call("cuptiActivityRegisterCallbacks", lend, take)
        call("cuptiActivityEnable", CONCURRENT_KERNEL)
    spin(200)
    wait()
    call("cuptiActivityFlushAll", 1)
    if several:
        call("cuptiActivityDisable_v2", subscriber, CONCURRENT_KERNEL, None)
    else:
        call("cuptiActivityDisable", CONCURRENT_KERNEL)
    call("cuptiUnsubscribe", subscriber)
    return any(filled)


def ours(turn):
    """The interface with which the kernel was timed."""
    if turn == "timer":
        with warpsight.NodeTimer() as timer:
            spin(200)
            wait()
            (ns,) = timer.drain(flush=True).duration_ns
    else:
        ns = warpsight.measure(spin, 200, finalize=turn == "finalize")[1].total_ns
    assert 198_000 < ns < 20_000_000
    return warpsight.cupti_interface()


if __name__ == "__main__":
    spin(1)
    wait()
    print(json.dumps([other_tool(t == "several") if t in ("classic", "several") else ours(t) for t in sys.argv[1:]]))
