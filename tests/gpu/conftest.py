"""Fixtures of the tests that need a GPU. They skip without one, and one marked `serial` has the GPU to itself."""

import ctypes
import fcntl
import os

import pytest
from recorder import Recorder


@pytest.fixture(scope="session")
def gpu():
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        pytest.skip("no NVIDIA driver is installed")
    if status != 0:
        pytest.skip(f"no usable GPU: cuInit returned {status}")


@pytest.fixture
def turn(request, tmp_path_factory):
    """Shares the GPU among xdist's workers. A waiting test holds the gate, lest a serial one be starved."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with open(folder / "gpu.lock", "w") as lock:
        with open(folder / "gate.lock", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if request.node.get_closest_marker("serial") else fcntl.LOCK_SH)
        yield


@pytest.fixture
def recorder(gpu, turn, tmp_path):
    one = Recorder(tmp_path)
    yield one
    one.end_leftovers()
