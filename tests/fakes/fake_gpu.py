"""The simulated GPU of fake_gpu.h, fake_counters.h and fake_stalls.h, for Python.

Start a process with `environment(build)`. In it, `load()` gives those headers' calls without their prefix:

    gpu = fake_gpu.load()
    gpu.kernel("spin", 10_000, 7)
    gpu.synchronize()
"""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_uint, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace

RUNTIME, DRIVER, PER_THREAD_STREAMS = range(3)
HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 8
JUNK, BREAK, OVERFLOW = range(3)

# Each call's result, then its arguments.
CALLS = {
    "use_api": (None, c_int),
    "set_device": (None, c_int),
    "kernel": (None, c_char_p, c_uint64, c_uint),
    "copy": (None, c_int, c_uint64, c_uint64, c_uint),
    "peer_copy": (None, c_int, c_uint64, c_uint64, c_uint),
    "memset": (None, c_uint64, c_uint64, c_uint),
    "kernel_dated": (None, c_char_p, c_uint64, c_uint64, c_uint),
    "synchronize": (None,),
    "stream_synchronize": (None, c_uint),
    "event_record": (None, c_uint, c_uint),
    "stream_wait_event": (None, c_uint, c_uint),
    "event_synchronize": (None, c_uint),
    "profiler_start": (None,),
    "profiler_stop": (None,),
    "capture_begin": (None,),
    "capture_body": (None,),
    "capture_end": (c_void_p,),
    "graph_add_child": (None, c_void_p, c_void_p),
    "graph_clone": (c_void_p, c_void_p),
    "graph_instantiate": (c_void_p, c_void_p),
    "graph_update": (None, c_void_p, c_void_p),
    "graph_launch": (None, c_void_p, c_uint),
    "graph_destroy": (None, c_void_p),
    "graph_node_id": (c_uint64, c_void_p, c_uint),
    "range_push": (None, c_char_p),
    "range_pop": (None,),
    "other_tool_subscribe": (c_int, c_char_p, c_bool),
    "other_tool_unsubscribe": (None,),
    "other_tool_trace_kernels": (None,),
    "other_tool_kernels": (c_uint64,),
    "drop_records": (None, c_uint64),
    "step_wall_clock": (None, c_int64),
    "fatal_error": (None, c_char_p),
    "replay": (None, c_char_p),
    "set_load": (None, *[c_double] * 5),
    "counters_trouble": (None, c_int, c_int),
    "counters_number_samples": (None, c_int, c_bool),
    "counters_mark": (c_double, c_char_p),
    "context_create": (c_void_p,),
    "use_context": (None, c_void_p),
    "context_destroy": (None,),
    "module_load": (c_void_p, c_char_p),
    "module_unload": (None, c_void_p),
    "set_stalls": (None, c_void_p, c_char_p),
}


class CuptiState(ctypes.Structure):
    _fields_ = [
        (name, c_uint64) for name in ("kinds", "subscribers", "flushes", "forced_flushes", "finalizations", "records")
    ]


class CountersState(ctypes.Structure):
    _fields_ = [
        (name, c_uint64)
        for name in (
            *("initializations", "deinitializations", "hosts", "enabled", "running", "starts", "decoded"),
            *("left_behind", "discarded", "metric_count", "interval", "by_cycles", "hardware_bytes"),
        )
    ]


class StallsState(ctypes.Structure):
    _fields_ = [
        (name, c_uint64)
        for name in ("held", "running", "sessions", "stops", "samples", "period_cycles", "buffer_bytes")
    ]


def length_for(samples, period_cycles=2**18):
    """The length in nanoseconds of a kernel that gives so many PC samples."""
    return -(-samples * period_cycles * 1000 // (1980 * 132))


def environment(build, cupti="13.0", several=False):
    """The variables with which a process finds the fakes. `several`: CUPTI 13.3, not held to the classic interface."""
    fakes = Path(build).resolve() / "tests" / "fakes"
    return {
        "LD_LIBRARY_PATH": str(fakes),
        "WARPSIGHT_CUPTI": str(fakes / f"cupti-{'13.3' if several else cupti}" / "libcupti.so"),
        "CUDA_VISIBLE_DEVICES": "0,1",
        "WARPSIGHT_CUPTI_INTERFACE": "" if several else "classic",
    }


def with_nvml(build, machine, old=False):
    """What to add to `environment` for the NVML of fake_nvml.h. The GPUs are shared through a file in `machine`."""
    fakes = Path(build).resolve() / "tests" / "fakes"
    device = Path(machine) / "dev" / "nvidia0"  # a process that works maps it, as it would the real one
    device.parent.mkdir(parents=True, exist_ok=True)
    return {"LD_LIBRARY_PATH": f"{fakes}:{fakes / ('nvml/old' if old else 'nvml')}", "FAKE_MACHINE": str(device)}


def load():
    """Also has `cupti_state()`, `counters_state(device)`, `stalls_state(device)` and the driver itself as `library`."""
    library = ctypes.CDLL("libcuda.so.1")

    def bind(name, result, *arguments):
        call = getattr(library, f"fake_{name}")
        call.restype, call.argtypes = result, arguments
        return lambda *values: call(*(os.fsencode(v) if isinstance(v, str | Path) else v for v in values))

    def cupti_state():
        state = CuptiState()
        library.fake_cupti_state(ctypes.byref(state))
        return state

    def counters_state(device=0):
        state = CountersState()
        library.fake_counters_state(device, ctypes.byref(state))
        return state

    def stalls_state(device=0):
        state = StallsState()
        library.fake_stalls_state(device, ctypes.byref(state))
        return state

    states = {state.__name__: state for state in (cupti_state, counters_state, stalls_state)}
    calls = {name: bind(name, *types) for name, types in CALLS.items()}
    return SimpleNamespace(library=library, **states, **calls)
