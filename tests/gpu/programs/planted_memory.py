"""Trains a small model with a leak and a peak at marked lines, prints PyTorch's own figures, and may die of memory."""

import json
import sys

import torch

history = []


def main():
    model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(512, 1024, device="cuda")
    for step in range(20):
        with torch.cuda.nvtx.range("step"):
            output = model(batch)
            output.square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            history.append(output.detach().clone())  # the leak
            if step == 9:
                torch.ones(1 << 30, dtype=torch.uint8, device="cuda")  # the peak
    torch.cuda.synchronize()
    figures = {"peak": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}
    print(json.dumps(figures | {"live": torch.cuda.memory_allocated()}), flush=True)
    if "die" in sys.argv:
        torch.empty(1 << 42, dtype=torch.uint8, device="cuda")  # the failure


if __name__ == "__main__":
    main()
