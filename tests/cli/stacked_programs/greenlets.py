"""Two greenlets take turns. Each overwrites the other's part of the thread's stack, and that of their makers."""

import ctypes

from greenlet import greenlet

kernel = ctypes.CDLL("libcuda.so.1").fake_kernel


def ping():
    for _ in range(50):
        kernel(b"ping", ctypes.c_uint64(10), 7)  # ping
        second.switch(2)


def pong(depth):
    if depth:
        list(map(pong, [depth - 1]))  # nested
    while True:
        kernel(b"pong", ctypes.c_uint64(10), 7)  # pong
        first.switch()


first, second = greenlet(ping), greenlet(pong)
first.switch()
ctypes.CDLL("libcuda.so.1").fake_synchronize()
