"""Keeps a C object from being used after it is freed, whatever threads and forks do."""

import errno
import os
import threading
from collections.abc import Callable

from . import _library
from ._errors import ForkedError


class Handle:
    """`with handle as pointer` lends the pointer to one thread at a time."""

    def __init__(self, pointer: int | None, what: str) -> None:
        self._pointer, self._what = pointer, what
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._lent = False

    @property
    def closed(self) -> bool:
        return self._pointer is None

    def __enter__(self) -> int:
        if self._pid != os.getpid():  # before the lock, which a thread of the parent may have held at the fork
            message = f"this {self._what} belongs to the parent process; make a new one after the fork"
            raise _library.failure(ForkedError, errno.ESTALE, message.encode())
        self._lock.acquire()
        if self._pointer is None or self._lent:
            problem = "can't be used from within a call to it" if self._lent else "has ended; make a new one"
            self._lock.release()
            raise ValueError(f"this {self._what} {problem}")
        self._lent = True
        return self._pointer

    def __exit__(self, *_: object) -> None:
        self._lent = False
        self._lock.release()

    def close(self, free: Callable[[int], None]) -> None:
        """Frees the object once. In a forked child it is only forgotten."""
        if self._pid != os.getpid():
            self._pointer = None
            return
        with self._lock:
            if not self.closed:
                with self as pointer:
                    self._pointer = None
                    free(pointer)
