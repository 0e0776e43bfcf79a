"""Runs 30 kernels, ten of them under torch.profiler: own_profiler.py first|later says when that starts."""

import json
import sys

import torch


def add_ten(total):
    for _ in range(10):
        total.add_(1)
    torch.cuda.synchronize()


def main():
    total = None
    if sys.argv[1] == "later":
        total = torch.zeros(1).cuda()
        add_ten(total)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        if total is None:
            total = torch.zeros(1).cuda()
        add_ten(total)
    for _ in range(1 if sys.argv[1] == "later" else 2):
        add_ten(total)
    seen = sum("elementwise" in event.name for event in profile.events())
    print(json.dumps({"sum": total.item(), "seen_by_torch_profiler": seen}))


if __name__ == "__main__":
    main()
