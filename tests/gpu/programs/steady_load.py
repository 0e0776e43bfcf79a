"""Keeps up each load that is named as NAME:SECONDS, in a range of its name, and prints what it reached as JSON."""

import json
import os
import sys
import time
from pathlib import Path

import torch

SIDE = 8192
a = torch.randn(SIDE, SIDE, device="cuda", dtype=torch.bfloat16)
b = a @ a
host = torch.empty(a.shape, dtype=a.dtype, pin_memory=True)
ballast = torch.empty(4 << 30, device="cuda", dtype=torch.uint8)
LOADS = {
    "matmul": (lambda: torch.mm(a, a, out=b), 2 * SIDE**3),
    "copy": (lambda: b.copy_(a), 2 * a.nbytes),
    "upload": (lambda: b.copy_(host, non_blocking=True), a.nbytes),
}

found = {"pid": os.getpid(), "reserved_bytes": torch.cuda.memory_reserved()}
for name, seconds in (word.split(":") for word in sys.argv[1:]):
    step, amount = LOADS[name]
    Path(f"{name}.began").touch()
    start, steps = time.monotonic_ns(), 0
    with torch.cuda.nvtx.range(name):
        while time.monotonic_ns() - start < float(seconds) * 1e9:
            for _ in range(20):
                step()
            torch.cuda.synchronize()
            steps += 20
    end = time.monotonic_ns()
    found[name] = {"start": start, "end": end, "per_s": steps * amount * 1e9 / (end - start)}
print(json.dumps(found))
