"""Empties a GPU's L2 cache through the CUDA driver, with a memset, which no kernel timing counts."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

from ._errors import Error

_L2_CACHE_SIZE = 38  # CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
_OVERWRITES = 2  # The cache does not evict strictly in order, so writing its size once leaves some of it.


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status != 0:
        text = ctypes.c_char_p()
        _driver().cuGetErrorName(status, byref(text))
        cause = text.value.decode() if text.value else f"error {status}"
        raise Error(f"can't flush the L2 cache: {name} gave {cause}; pass flush_l2=False to do without")


@contextlib.contextmanager
def _current(context: c_void_p) -> Iterator[None]:
    _call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        _driver().cuCtxPopCurrent_v2(byref(c_void_p()))


@contextlib.contextmanager
def l2_flusher(index: int) -> Iterator[Callable[[], None]]:
    """Gives a function that flushes the cache of an idle GPU, and waits, so that work on any stream comes after it."""
    device, cache_bytes, context, buffer = c_int(), c_int(), c_void_p(), c_uint64()
    _call("cuDeviceGet", byref(device), index)
    _call("cuDeviceGetAttribute", byref(cache_bytes), _L2_CACHE_SIZE, device)
    size = c_size_t(_OVERWRITES * cache_bytes.value)

    def flush() -> None:
        with _current(context):
            _call("cuMemsetD8_v2", buffer, ctypes.c_ubyte(0), size)
            _call("cuCtxSynchronize")

    def free() -> None:
        with _current(context):
            _driver().cuMemFree_v2(buffer)

    with contextlib.ExitStack() as cleanup:
        _call("cuDevicePrimaryCtxRetain", byref(context), device)
        cleanup.callback(_driver().cuDevicePrimaryCtxRelease_v2, device)
        with _current(context):
            _call("cuMemAlloc_v2", byref(buffer), size)
        cleanup.callback(free)
        yield flush
