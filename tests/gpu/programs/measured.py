"""Marks the part of a program whose kernels a test counts."""

import contextlib
import json
import os
import time


@contextlib.contextmanager
def measured(**facts):
    """The GPU must be idle on entry and on exit. Prints the part's bounds and `facts`, as a line of JSON."""

    def moment_amid_a_pause():
        time.sleep(0.05)
        now = time.monotonic_ns()
        time.sleep(0.05)
        return now

    start = moment_amid_a_pause()
    yield
    print(json.dumps({"from": start, "to": moment_amid_a_pause(), "pid": os.getpid(), **facts}))
