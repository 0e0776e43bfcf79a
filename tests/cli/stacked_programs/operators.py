"""PyTorch on the CPU, with operators of its own that launch kernels on the simulated GPU."""

import ctypes
import threading

import torch
from torch.utils.checkpoint import checkpoint

driver = ctypes.CDLL("libcuda.so.1")
driver.fake_capture_end.restype = driver.fake_graph_instantiate.restype = ctypes.c_void_p
library, aten = torch.library.Library("test", "DEF"), torch.library.Library("aten", "IMPL")
case = "start"


def launch(*_):
    driver.fake_kernel(case.encode(), ctypes.c_uint64(10), 7)


def product(left, right):
    for _ in range(3 if case.startswith("split") else 1):
        launch()
    return (left[:, :, None] * right[None]).sum(1)


class Custom(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        launch()
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        launch()
        return gradient


def forward(x):
    hidden = x @ first  # first product
    return (hidden.sin() @ second).sum()  # second product


aten.impl("mm", product, "CPU")
library.define("odd(Tensor a, Tensor? b, int c, int[] d, Tensor?[] e) -> ()")
library.impl("odd", launch, "CPU")
x, first, second = torch.ones(2, 3), torch.ones(3, 4, requires_grad=True), torch.ones(4, 5, requires_grad=True)
launch()

case = "training"
forward(x).backward()

case = "other thread"
results = []
thread = threading.Thread(target=lambda: results.append(forward(x)))
thread.start()
thread.join()
results[0].backward()

case = "graph"
driver.fake_capture_begin()
forward(x).backward()
graph = driver.fake_graph_instantiate(ctypes.c_void_p(driver.fake_capture_end()))
driver.fake_graph_launch(ctypes.c_void_p(graph), 7)

case = "profiled"
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
    forward(x).backward()
assert "aten::mm" in {event.name for event in profile.events()}

case = "checkpoint"
checkpoint(forward, x.clone().requires_grad_(), use_reentrant=True).backward()

case = "custom"
out = Custom.apply(first)  # custom
out.sum().backward()

case = "compiled"
torch.compile(forward, backend="aot_eager", dynamic=True, fullgraph=True)(x).backward()

case = "odd"
torch.ops.test.odd(torch.ones(1, 2, 1, 2, 1, 2, 3), None, 1, [2, 3], [None, x, torch.ones(())])
torch.ops.test.odd(x, x, 1, [], [x] * 100)

case = "split"
for _ in range(2):
    torch.ones(6, 7) @ torch.ones(7, 8)

case = "split in a graph"
driver.fake_capture_begin()
torch.ones(7, 8) @ torch.ones(8, 9)
graph = driver.fake_graph_instantiate(ctypes.c_void_p(driver.fake_capture_end()))
for _ in range(4):
    driver.fake_graph_launch(ctypes.c_void_p(graph), 7)

case = "after an error"
try:
    x @ x
except RuntimeError:
    case = "outside"
    launch()
driver.fake_synchronize()
