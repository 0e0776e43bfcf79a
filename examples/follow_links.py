"""A Triton kernel that waits for memory at one line; faults.py runs it."""

from typing import Any

import torch
import triton
import triton.language as tl

BLOCK = 256


@triton.jit  # type: ignore[misc, untyped-decorator, unused-ignore]
def follow_links(links: tl.tensor, ends: tl.tensor, hops: tl.int32, block: tl.constexpr) -> None:
    starts = tl.program_id(0) * block + tl.arange(0, block)
    places = starts
    for _ in range(hops):
        places = tl.load(links + places)
    tl.store(ends + starts, places)


def follow(links: Any, count: int, hops: int) -> Any:
    """Where each of the first `count` places leads in so many hops."""
    ends = torch.empty(count, device="cuda", dtype=torch.int32)
    follow_links[(count // BLOCK,)](links, ends, hops, BLOCK)
    return ends
