"""The GPU time of every kernel that a call launches."""

import contextlib
import ctypes
import dataclasses
import errno
import sys
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_size_t, c_uint64
from typing import Any, NamedTuple, TypeVar

from . import _library
from ._errors import Error, NotTimingError, RecordsDroppedError, TimingNestedError

_Result = TypeVar("_Result")
_MOST_KERNELS = 2**22


class _Options(_library.Options):
    _fields_ = [("most_kernels", c_size_t), ("finalize", ctypes.c_bool)]


class _RawTimes(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("count", c_size_t),
        ("name", POINTER(ctypes.c_void_p)),
        ("device", POINTER(ctypes.c_uint32)),
        ("start_ns", POINTER(c_uint64)),
        ("duration_ns", POINTER(c_uint64)),
        ("launched_ns", POINTER(c_uint64)),
    ]


_start = _library.fallible("wsg_kernel_timer_start", POINTER(_Options), errors={errno.EALREADY: TimingNestedError})
_stop = _library.fallible(
    "wsg_kernel_timer_stop",
    POINTER(POINTER(_RawTimes)),
    errors={errno.ENOENT: NotTimingError, errno.ENOBUFS: RecordsDroppedError},
)
_free = _library.function("wsg_kernel_times_free", None, POINTER(_RawTimes))


class Kernel(NamedTuple):
    """One run of a kernel. Moments are on the clock of time.monotonic_ns."""

    name: str
    device: int
    duration_ns: int
    start_ns: int
    launched_ns: int | None


class KernelTimes(list[Kernel]):
    """Kernels in order of launch; the nodes of a replay in order of their start."""

    @property
    def total_ns(self) -> int:
        """The sum of their durations, without the gaps between them."""
        return sum(kernel.duration_ns for kernel in self)


def start_timing(*, finalize: bool = False, most_kernels: int = _MOST_KERNELS) -> None:
    """Times the kernels that any thread launches from now on. There is one timing at a time in a process.

    finalize: finalise CUPTI at the stop, if nothing else here uses it. Later launches then pay nothing for having been
        traced, but the process may crash if another thread is in a CUDA call. It is left out once the program has used
        graphs, or if `cupti_interface()` is "several".
    most_kernels: more make the stop fail.
    """
    _start(_Options(finalize=finalize, most_kernels=_library.whole_number("most_kernels", most_kernels)))


def stop_timing() -> KernelTimes:
    """Waits for the GPU and ends the timing. It gives all kernels or raises, and then the next timing works."""
    pointer = POINTER(_RawTimes)()
    try:
        _stop(pointer)
        raw = pointer.contents
        count = raw.count
        addresses = raw.name[:count]
        names = {address: _library.decode(ctypes.string_at(address)) for address in set(addresses)}
        launched = [moment or None for moment in raw.launched_ns[:count]]
        columns = raw.device[:count], raw.duration_ns[:count], raw.start_ns[:count], launched
        return KernelTimes(map(Kernel, map(names.__getitem__, addresses), *columns))
    finally:
        _free(pointer)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.values())
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    trees = sys.modules.get("jax.tree_util")  # knows the containers that a JAX program has registered
    return trees.tree_leaves(value) if trees else []


def wait_for(value: object) -> None:
    """Waits for all within `value` that has `block_until_ready`: JAX may launch its kernels after a call returns."""
    pending = [value]
    seen = {}  # holds the objects, so that no id is reused
    while pending:
        one = pending.pop()
        if one is None or isinstance(one, int | float | str | type) or id(one) in seen:
            continue
        seen[id(one)] = one
        if hasattr(type(one), "block_until_ready"):
            one.block_until_ready()  # type: ignore[attr-defined]
        else:
            pending += _parts(one)


def measure(
    fn: Callable[..., _Result], /, *args: Any, finalize: bool = False, most_kernels: int = _MOST_KERNELS, **kwargs: Any
) -> tuple[_Result, KernelTimes]:
    """Calls `fn(*args, **kwargs)` once, and returns its result and the kernels that any thread launched meanwhile.

    Arguments and results that have `block_until_ready` are waited for. The options are those of `start_timing`.
    """
    wait_for((args, kwargs))
    start_timing(finalize=finalize, most_kernels=most_kernels)
    try:
        result = fn(*args, **kwargs)
        wait_for(result)
    except BaseException:
        with contextlib.suppress(Error):
            _stop(None)
        raise
    return result, stop_timing()
