"""Twenty products of two 8192-square bf16 matrices, in the range `product`."""

import torch

a, b = (torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16) for _ in range(2))
out = a @ b
torch.cuda.synchronize()
with torch.cuda.nvtx.range("product"):
    for _ in range(20):
        torch.mm(a, b, out=out)
torch.cuda.synchronize()
