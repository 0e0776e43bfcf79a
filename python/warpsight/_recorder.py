"""Records part of a program from within."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_void_p
from pathlib import Path
from typing import Literal

from . import _library
from ._handle import Handle
from ._telemetry import Names, TelemetryOptions


class _Options(_library.Options):
    _fields_ = [
        ("paused", ctypes.c_bool),
        ("pc_period_cycles", ctypes.c_uint64),
        ("pc_buffer_bytes", ctypes.c_uint64),
        ("pc_region", c_char_p),
        ("pc", ctypes.c_int),
        ("telemetry", POINTER(TelemetryOptions)),
        ("budget", ctypes.c_double),
        ("memory", ctypes.c_bool),
        ("stacks", ctypes.c_uint64),
    ]


_PC_MODES = {False: 0, True: 1, "regions": 2}


_start = _library.fallible("wsg_recorder_start", c_char_p, POINTER(_Options), POINTER(c_void_p))
_pause = _library.fallible("wsg_recorder_pause", c_void_p)
_resume = _library.fallible("wsg_recorder_resume", c_void_p)
_stop = _library.fallible("wsg_recorder_stop", c_void_p)
_folder = _library.function("wsg_recorder_folder", c_char_p, c_void_p)


class Recorder:
    """A recording in progress, as `record` starts it. One that is never stopped is finished at exit."""

    path: Path
    """The recording's folder, absolute and with its patterns expanded."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        paused: bool = False,
        pc: bool | Literal["regions"] = False,
        pc_region: str | None = None,
        pc_period: int | None = None,
        pc_buffer: int | None = None,
        telemetry: bool | Names = False,
        budget: float | None = None,
        memory: bool = False,
        stacks: bool | int = False,
    ) -> None:
        if pc not in _PC_MODES:
            raise ValueError(f'pc is True, False or "regions", not {pc!r}')
        options = _Options(
            paused=paused,
            pc=_PC_MODES[pc],
            pc_region=None if pc_region is None else _library.encode(pc_region),
            pc_period_cycles=_library.whole_number("pc_period", pc_period or 0, least=0),
            pc_buffer_bytes=_library.whole_number("pc_buffer", pc_buffer or 0, least=0),
            budget=budget or 0.0,
            memory=memory,
            stacks=_library.whole_number("stacks", 1 if stacks is True else stacks or 0, least=0),
        )
        if telemetry:
            options.telemetry = ctypes.pointer(TelemetryOptions.of(None if telemetry is True else telemetry))
        pointer = c_void_p()
        _start(None if path is None else _library.encode_path(path), options, pointer)
        _library.invite_nvtx()
        self._handle = Handle(pointer.value, "recorder")
        self.path = Path(os.fsdecode(_folder(pointer)))

    def pause(self) -> None:
        """Leaves out what is launched from now on. It does not wait for the GPU."""
        with self._handle as pointer:
            _pause(pointer)

    def resume(self) -> None:
        with self._handle as pointer:
            _resume(pointer)

    def stop(self) -> None:
        """Waits for the GPU and writes the rest. Stopping again, or in a forked child, does nothing."""
        self._handle.close(_stop)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<warpsight.Recorder of {str(self.path)!r}{', stopped' if self._handle.closed else ''}>"


def record(
    path: str | os.PathLike[str] | None = None,
    *,
    paused: bool = False,
    pc: bool | Literal["regions"] = False,
    pc_region: str | None = None,
    pc_period: int | None = None,
    pc_buffer: int | None = None,
    telemetry: bool | Names = False,
    budget: float | None = None,
    memory: bool = False,
    stacks: bool | int = False,
) -> Recorder:
    """Starts recording into a folder, which is treated as by `warpsight record -o`. Use it in `with`, or stop it.

    A recorder that begins `paused` traces nothing yet, but follows regions and graph captures.

    With `pc=True` it samples PCs throughout, every `pc_period` cycles into a buffer of `pc_buffer` bytes. With
    `pc="regions"` or a `pc_region` alone, it samples only in `region(..., sample_pcs=True)` and in regions of that
    name. Only kernels that first run after its start get source lines.

    With `telemetry`, which is True or metrics as for Telemetry, it records the machine too. With a `budget` such as
    0.01, it traces only as much as slows the program by that share. With `memory`, it records allocations and frees.

    With `stacks=True` it keeps the call stack of every launch, and with `stacks=N` of one in N.
    """
    return Recorder(
        path,
        paused=paused,
        pc=pc,
        pc_region=pc_region,
        pc_period=pc_period,
        pc_buffer=pc_buffer,
        telemetry=telemetry,
        budget=budget,
        memory=memory,
        stacks=stacks,
    )
