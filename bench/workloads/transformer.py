"""The PyTorch workloads: a 12-layer, 768-wide transformer in bf16, trained or decoding one token."""

from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

LAYERS, WIDTH, HEADS, VOCABULARY = 12, 768, 12, 8192
BATCH, SEQUENCE = 16, 1024

nn = torch.nn
functional = torch.nn.functional
Step = Callable[[], object]


def build_model() -> Any:
    torch.manual_seed(0)
    # cuDNN's attention compiles kernels on first use, which takes seconds in each of many processes.
    torch.backends.cuda.enable_cudnn_sdp(False)
    where: dict[str, Any] = {"device": "cuda", "dtype": torch.bfloat16}

    def layer() -> Any:
        return nn.ModuleDict(
            {
                "attention_norm": nn.LayerNorm(WIDTH, **where),
                "qkv": nn.Linear(WIDTH, 3 * WIDTH, **where),
                "projection": nn.Linear(WIDTH, WIDTH, **where),
                "mlp_norm": nn.LayerNorm(WIDTH, **where),
                "up": nn.Linear(WIDTH, 4 * WIDTH, **where),
                "down": nn.Linear(4 * WIDTH, WIDTH, **where),
            }
        )

    return nn.ModuleDict(
        {
            "embedding": nn.Embedding(VOCABULARY, WIDTH, **where),
            "layers": nn.ModuleList(layer() for _ in range(LAYERS)),
            "norm": nn.LayerNorm(WIDTH, **where),
            "head": nn.Linear(WIDTH, VOCABULARY, **where),
        }
    )


def logits(model: Any, tokens: Any, cache: Any = None) -> Any:
    """With a key-value cache, `tokens` is the one token that takes the cache's last place."""
    batch, length = tokens.shape
    x = model.embedding(tokens)
    for index, layer in enumerate(model.layers):
        qkv = layer.qkv(layer.attention_norm(x)).view(batch, length, 3, HEADS, WIDTH // HEADS)
        query, key, value = (part.transpose(1, 2) for part in qkv.unbind(2))
        if cache is not None:
            keys, values = cache[index]
            keys[:, :, -1:] = key
            values[:, :, -1:] = value
            key, value = keys, values
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=cache is None)
        x = x + layer.projection(attended.transpose(1, 2).reshape(batch, length, WIDTH))
        x = x + layer.down(functional.gelu(layer.up(layer.mlp_norm(x))))
    return model.head(model.norm(x))


def train() -> Step:
    model = build_model()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    tokens, targets = torch.randint(VOCABULARY, (2, BATCH, SEQUENCE), device="cuda")

    def step() -> None:
        functional.cross_entropy(logits(model, tokens).flatten(0, 1), targets.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def decode() -> Step:
    model = build_model()
    token = torch.randint(VOCABULARY, (1, 1), device="cuda")
    shape = (2, 1, HEADS, SEQUENCE, WIDTH // HEADS)
    cache = [torch.randn(shape, device="cuda", dtype=torch.bfloat16).unbind() for _ in range(LAYERS)]

    def step() -> object:
        with torch.no_grad():
            return logits(model, token, cache).argmax(-1)

    return step


def decode_graph() -> Step:
    step = decode()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()  # Libraries allocate on first use, which a capture forbids.
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()

    def replay(_owner_of_the_tensors: Step = step) -> None:
        graph.replay()

    return replay


WORKLOADS: dict[str, Callable[[], Step]] = {"train": train, "decode": decode, "decode-graph": decode_graph}
