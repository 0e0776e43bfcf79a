"""Ends while daemon threads launch without ever coming back for the GIL, from frames that the interpreter frees."""

import ctypes
import sys
import threading
import time

driver, plugin = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(sys.argv[1])
started = threading.Barrier(4)


def launch(depth):
    if depth:
        launch(depth - 1)
    started.wait()
    plugin.plugin_repeat(driver.fake_kernel)


class Late:
    def __init__(self):
        self.call = (driver.fake_kernel, b"late", ctypes.c_uint64(10), 7)

    def __del__(self):
        self.call[0](*self.call[1:])
        self.sleep(0.05)  # The other threads' frames are gone by now.

    sleep = time.sleep


sys.late = Late()
driver.fake_synchronize()
for _ in range(3):
    threading.Thread(target=launch, args=(900,), daemon=True).start()
started.wait()
time.sleep(0.05)
