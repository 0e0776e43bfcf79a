"""The regions that each thread has open in libwarpsight.so."""

from __future__ import annotations

import ctypes
import os
import threading
from typing import Any

Path = tuple[bytes, ...]
INHERIT = 1  # WSG_REGION_INHERIT

# PyDLL keeps the GIL: letting go of it twice a module would hand it to the program's other threads for milliseconds.
_library = ctypes.PyDLL(os.environ["CUDA_INJECTION64_PATH"])
_push, _pop = _library.wsg_region_push_bytes, _library.wsg_region_pop
_push.restype = _pop.restype = None


class Thread:
    """Where one thread stands."""

    __slots__ = ("calls", "lead", "open", "task")

    def __init__(self) -> None:
        self.open: Path = ()
        self.lead: Path = ()  # what comes before a module's path: an optimizer's step, "backward"
        self.calls: list[tuple[Any, int]] = []  # the modules that run: the scope and first sequence number of each
        self.task: int | None = None  # the backward pass that it works for

    def move(self, target: Path, flags: int = 0) -> None:
        """Closes and opens as few regions as it takes."""
        shared = len(self.open)
        while self.open[:shared] != target[:shared]:
            shared -= 1
        while len(self.open) > shared:
            self.open = self.open[:-1]
            _pop()
        for name in target[shared:]:
            length = ctypes.c_size_t(len(name))
            # No signal handler runs between these two, so `open` stays true through a KeyboardInterrupt.
            self.open += (name,)
            _push(name, length, flags)


class _Local(threading.local):
    def __init__(self) -> None:
        self.thread = Thread()


local = _Local()
