"""Three PyTorch loops that leave the GPU idle for different reasons, each in a region of its own."""

import time

import torch

STEPS = 50
large, small = torch.randn(4096, 4096, device="cuda"), torch.zeros(16, device="cuda")


def synchronise() -> None:
    (large @ large).amax().item()


def launch_bound() -> None:
    for _ in range(100):
        small.add_(1)


def host_stall() -> None:
    with torch.cuda.nvtx.range("load"):
        time.sleep(0.01)
    large.mul_(1)


loops = (launch_bound, host_stall, synchronise)
for step in loops:
    step()
for step in loops:
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range(step.__name__):
        for _ in range(STEPS):
            step()
