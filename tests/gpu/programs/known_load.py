"""Loads of a known size for telemetry, with no GPU. Prints as JSON what the kernel itself says was used."""

import json
import mmap
import os
import resource
import socket
import sys
import threading
import time
from collections.abc import Callable

HELD_BYTES, PEAK_BYTES, SENT_BYTES = 64 << 20, 96 << 20, 400 << 20
WAITS = 2000


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20_000))


def in_child(body: Callable[[], object]) -> None:
    if (pid := os.fork()) == 0:
        body()
        os._exit(0)
    os.waitpid(pid, 0)


def touch(size: int) -> mmap.mmap:
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    memory[:: mmap.PAGESIZE] = b"x" * (size // mmap.PAGESIZE)
    return memory


def compute() -> dict[str, float]:
    """One child that samples see, twenty that most miss, two threads, and a peak just before the end."""
    in_child(lambda: spin(0.3))
    for _ in range(20):
        in_child(lambda: spin(0.015))
    with touch(HELD_BYTES):
        with open("/proc/self/statm") as statm:
            held_bytes = int(statm.read().split()[1]) * mmap.PAGESIZE
        thread = threading.Thread(target=spin, args=[0.4])
        thread.start()
        spin(0.4)
        thread.join()
        held_until_ns = time.monotonic_ns()
    touch(PEAK_BYTES).close()
    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "own_s": own.ru_utime + own.ru_stime,
        "all_s": own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime,
        "own_faults": own.ru_minflt,
        "all_faults": own.ru_minflt + children.ru_minflt,
        "held_bytes": held_bytes,
        "held_until_ns": held_until_ns,
        "peak_bytes": own.ru_maxrss * 1024,
    }


def wait() -> dict[str, float]:
    """Four threads that sleep often, and are still there at the next reading."""
    done = threading.Barrier(5)

    def sleep() -> None:
        for _ in range(WAITS // 4):
            time.sleep(0.0001)
        done.wait()
        time.sleep(60)

    for _ in range(4):
        threading.Thread(target=sleep, daemon=True).start()
    done.wait()
    time.sleep(1.5)
    return {"waits": resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw}


def send() -> dict[str, float]:
    time.sleep(0.2)
    block, room = bytes(1 << 20), bytearray(1 << 20)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as sender:
        receiver = server.accept()[0]
        thread = threading.Thread(target=lambda: [sender.sendall(block) for _ in range(SENT_BYTES // len(block))])
        thread.start()
        received = 0
        while received < SENT_BYTES:
            received += receiver.recv_into(room)
        thread.join()
        receiver.close()
    return {"bytes": received}


used = {"compute": compute, "wait": wait, "send": send}[sys.argv[1]]()
print(json.dumps(used | {"pid": os.getpid()}), flush=True)
os._exit(0)
