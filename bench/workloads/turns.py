"""The worker's side of the turn-taking protocol: one decimal number a line, over two FIFOs.

Once set up, the worker sends its pid. For each request N > 0 it runs one untimed iteration, which takes the GPU over
from the previous process and warms the caches, then N timed ones, and sends their nanoseconds. On 0 or the end of the
requests it exits. FIFOs are used because some profilers take over their program's standard streams.
"""

import os
import time
from collections.abc import Callable


def serve(requests_path: str, replies_path: str, run: Callable[[int], None]) -> None:
    """`run(n)` runs n iterations and returns when the GPU has finished them."""
    # Opening for both reading and writing would hide the driver's death; opening without O_NONBLOCK would hang on it.
    requests_fd = os.open(requests_path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(requests_fd, True)
    with open(requests_fd) as requests, open(os.open(replies_path, os.O_WRONLY | os.O_NONBLOCK), "w") as replies:
        print(os.getpid(), file=replies, flush=True)
        while (count := int(requests.readline() or 0)) > 0:
            run(1)
            start_ns = time.perf_counter_ns()
            run(count)
            print(time.perf_counter_ns() - start_ns, file=replies, flush=True)
