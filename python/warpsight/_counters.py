"""Hardware counters over time."""

import contextlib
import errno
import warnings
import weakref
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import NamedTuple

from . import _errors, _library
from ._handle import Handle
from ._samples import Polled, RawSamples, Samples

_ERRORS: _library.ErrorClasses = {
    errno.EINVAL: _errors.MetricError,
    errno.E2BIG: _errors.TooManyPassesError,
    errno.ENODEV: _errors.NoDeviceError,
    errno.EACCES: _errors.CountersPermissionError,
    errno.EBUSY: _errors.CountersBusyError,
    errno.ENOTSUP: _errors.CountersUnsupportedError,
    errno.EIO: _errors.SamplerError,
}

_last_error = _library.function("wsg_last_error", c_char_p)
_configure = _library.function("wsg_counters_configure", c_int, c_int64, c_int64)
_settings = _library.function("wsg_counters_settings", None, POINTER(c_int64), POINTER(c_int64))
_attach = _library.fallible(
    "wsg_counters_attach", c_int, POINTER(c_char_p), c_size_t, POINTER(c_void_p), errors=_ERRORS
)
_poll = _library.fallible("wsg_counters_poll", c_void_p, POINTER(POINTER(RawSamples)), errors=_ERRORS)
_detach = _library.fallible("wsg_counters_detach", c_void_p, errors=_ERRORS)
_unit = _library.function("wsg_counters_unit", c_char_p, c_void_p, c_size_t)
_hardware_bytes = _library.function("wsg_counters_hardware_bytes", c_size_t, c_void_p)
_close = _library.function("wsg_counters_close", None, c_void_p)


class CounterSettings(NamedTuple):
    interval_ns: int
    look_back_ns: int


def counter_settings() -> CounterSettings:
    """The settings in force, or the defaults."""
    interval, look_back = c_int64(), c_int64()
    _settings(interval, look_back)
    return CounterSettings(interval.value, look_back.value)


def configure_counters(*, interval_ns: int | None = None, look_back_ns: int | None = None) -> None:
    """Sets the time between samples, and how long an unread one is kept. None leaves a setting as it is.

    The first of this call and the first consumer fixes both for the process. A later change gives a RuntimeWarning.
    """
    now = counter_settings()
    status = _configure(
        now.interval_ns if interval_ns is None else _library.whole_number("interval_ns", interval_ns, bits=63),
        now.look_back_ns if look_back_ns is None else _library.whole_number("look_back_ns", look_back_ns, bits=63),
    )
    if status == -errno.ESTALE:
        raise _library.failure(_errors.ForkedError, -status, _last_error())
    if status < 0:
        raise ValueError(_library.decode(_last_error()))
    if status:
        message = f"the counters keep their {counter_settings()}; configure them once, before the first Counters"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


class Counters:
    """Samples a GPU's hardware counters until it is detached or dropped. Any number of these share the GPU.

    metrics: Warpsight's names ("gpu.sm_active") or NVIDIA's ("dram__bytes_read.sum"); `warpsight metrics` lists both.
    device: a CUDA index.
    """

    metrics: tuple[str, ...]
    """Each once, in the order given."""
    units: dict[str, str]
    """By metric: "%", "B/s" and so on, or "" if it has none."""
    device: int

    def __init__(self, metrics: str | Iterable[str], device: int = 0) -> None:
        self.metrics = tuple(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
        self.device = _library.whole_number("device", device, least=0, bits=31)
        names = (c_char_p * len(self.metrics))(*map(_library.encode, self.metrics))
        pointer = c_void_p()
        _attach(self.device, names, len(names), pointer)
        self._handle = Handle(pointer.value, "consumer of counters")
        # Not at exit, where it would wait for a daemon thread's poll, and run before handlers that still poll.
        weakref.finalize(self, self._handle.close, _close).atexit = False
        self.units = {metric: _library.decode(_unit(pointer, index)) for index, metric in enumerate(self.metrics)}

    def poll(self) -> Samples | None:
        """The unread samples, or None. It does not wait; samples arrive within about a tenth of a second."""
        polled = Polled()
        with self._handle as pointer:
            _poll(pointer, polled.pointer)
        return Samples(polled, self.metrics) if polled.pointer else None

    @property
    def hardware_bytes(self) -> int:
        """The size of the buffer that the hardware writes to; 0 once detached."""
        with self._handle as pointer:
            return int(_hardware_bytes(pointer))

    def detach(self) -> None:
        """Takes no more samples; one last poll gives the finished ones. Again, or after a fork, it does nothing."""
        with contextlib.suppress(_errors.ForkedError), self._handle as pointer:
            _detach(pointer)

    def __enter__(self) -> "Counters":
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()

    def __repr__(self) -> str:
        return f"<warpsight.Counters of device {self.device}: {', '.join(self.metrics)}>"
