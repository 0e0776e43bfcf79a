"""Launches from many kinds of Python frames, and prints what the interpreter itself says of each kernel's stack."""

import asyncio
import atexit
import ctypes
import json
import os
import sys
import threading

released, held = ctypes.CDLL("libcuda.so.1"), ctypes.PyDLL("libcuda.so.1")
truth = {}


def own_stack(frame):
    while frame:
        code = frame.f_code
        yield [code.co_filename, getattr(code, "co_qualname", code.co_name), frame.f_lineno]
        frame = frame.f_back


def launch(name, library=released):
    truth[name] = list(own_stack(sys._getframe(1)))
    library.fake_kernel(name.encode(), ctypes.c_uint64(10), 7)


def generator():
    yield launch("generator")


def delegating():
    yield from generator()


async def inner():
    await asyncio.sleep(0)
    launch("coroutine")


async def outer():
    await inner()


class Built:
    def __init__(self, number):
        launch(f"built {number}")

    @property
    def value(self):
        return launch("property")

    def __del__(self):
        if "deleted" not in truth:
            launch("deleted")


def recurse(depth):
    return recurse(depth - 1) if depth else launch("deep")


def through_c(*_):
    launch("through c")
    return 0


def compiled_anew():
    """Each code object is freed before the next is made, at the same address as a rule."""
    for i in range(10, 60):
        exec(compile(f"launch('file {i}')", f"file {i}", "exec"))
    for i in range(10, 60):
        exec(compile("\n" * i + f"launch('line {i}')", "same", "exec"))
    for file in ("caf\xe9.py", "\u20ac.py", "\U0001f600.py", "bytes \udcff.py"):
        exec(compile(f"launch({ascii(ascii(file))})", file, "exec"))
    exec(compile("for i in range(2):\n" + " x = 1\n\n\n" * 3000 + " launch(\n\n f'long {i}')", "long", "exec"))


def in_threads():
    threads = [threading.Thread(target=launch, args=(f"thread {i}",)) for i in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_child():
    """It inherits the wait for other threads' walks at its shutdown."""
    if os.fork() == 0:
        atexit.unregister(finish)
        sys.exit()
    assert os.wait()[1] == 0


def finish():
    launch("at exit")
    released.fake_synchronize()
    print(json.dumps(truth), flush=True)


atexit.register(finish)
launch("first")
launch("with the GIL", held)
next(delegating())
asyncio.run(outer())
for number in range(100):  # Often enough for the interpreter to specialise the call.
    Built(number)
_ = Built(100).value
recurse(600)
ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, ctypes.CFUNCTYPE(ctypes.c_int)(through_c))
compiled_anew()
in_threads()
if "fork" in sys.argv:
    in_child()
