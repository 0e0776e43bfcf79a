"""Puts off what would slow a program under `record --standby`. Even a wrapper that only passes a call on would."""

from __future__ import annotations

import _thread
import ctypes
import os
import signal
from collections.abc import Callable

from . import progress


def at_first_start(action: Callable[[], None]) -> None:
    """Runs it now, or in standby on a thread that sleeps in the library, without the GIL, until the first start."""
    if not os.environ.get("WARPSIGHT_STANDBY"):
        action()
        return
    sleep = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).wsg_standby_wait
    waiting = [action]

    def wait() -> None:
        sleep()
        try:
            waiting.pop()()
        except Exception as error:  # Our trouble must not become the program's.
            progress.fail(error)

    def start_thread() -> None:
        if waiting:
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            try:
                _thread.start_new_thread(wait, ())  # The threading module does not list it, or wait for it at exit.
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    start_thread()
    os.register_at_fork(after_in_child=start_thread)
