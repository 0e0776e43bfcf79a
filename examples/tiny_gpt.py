"""Trains a small transformer, or decodes with it as a CUDA graph, the way that a first draft would."""

import argparse
from typing import Any

import torch

nn, functional = torch.nn, torch.nn.functional
LAYERS, WIDTH, HEADS, VOCABULARY, BATCH, SEQUENCE = 6, 768, 12, 8192, 32, 1024


class Attention(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.cache: Any = None

    def forward(self, x: Any) -> Any:
        query, key, value = self.qkv(self.norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if self.cache is not None:
            self.cache[:, :, :, -1:] = torch.stack([key, value])
            key, value = self.cache
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=self.cache is None)
        return x + self.out(attended.transpose(1, 2).flatten(2))


class Mlp(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Any) -> Any:
        wide = self.up(self.norm(x))
        wide = wide * torch.sigmoid(1.702 * wide)
        return x + self.down(wide)


class Gpt(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.head = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY)
        self.attention = nn.ModuleList(Attention() for _ in range(LAYERS))
        self.mlp = nn.ModuleList(Mlp() for _ in range(LAYERS))

    def forward(self, tokens: Any) -> Any:
        x = self.embedding(tokens)
        for attention, mlp in zip(self.attention, self.mlp, strict=True):
            x = mlp(attention(x))
        return self.head(x)


def train(model: Any, steps: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    for step in range(steps):
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("load"):
                text = torch.randint(VOCABULARY, (BATCH, SEQUENCE + 1)).cuda()
            loss = functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            latest = loss.item()
        if step % 20 == 0:
            print(f"step {step}: loss {latest:.3f}")


def decode(model: Any, steps: int) -> None:
    torch.set_grad_enabled(False)
    for attention in model.attention:
        attention.cache = torch.randn(2, 1, HEADS, SEQUENCE, WIDTH // HEADS, device="cuda", dtype=torch.bfloat16)
    token = torch.zeros(1, 1, dtype=torch.long, device="cuda")
    model(token)  # Libraries set themselves up outside the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        token.copy_(model(token).argmax(-1))
    text = []
    for _ in range(steps):
        with torch.cuda.nvtx.range("step"):
            graph.replay()
            text.append(token.item())
    print(f"{len(text)} tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "decode"])
    parser.add_argument("--steps", type=int, default=60)
    args = parser.parse_args()
    # cuDNN's attention takes seconds to compile its kernels.
    torch.backends.cuda.enable_cudnn_sdp(False)
    {"train": train, "decode": decode}[args.job](Gpt().to("cuda", torch.bfloat16), args.steps)


if __name__ == "__main__":
    main()
