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
    """Is deleted once the other threads' frames are gone, and so may the module's globals be."""

    def __init__(self):
        self.ask, self.state, self.sleep = driver.fake_cupti_state, (ctypes.c_uint64 * 6)(), time.sleep

    def wait_for_launches(self):
        self.ask(self.state)
        wanted = self.state[-1] + 200  # records
        while self.state[-1] < wanted:
            self.sleep(0.001)
            self.ask(self.state)

    __del__ = wait_for_launches


sys.late = Late()
driver.fake_synchronize()
for _ in range(3):
    threading.Thread(target=launch, args=(900,), daemon=True).start()
started.wait()
sys.late.wait_for_launches()
