"""Small PyTorch programs, each with one planted fault that `warpsight report` finds, and the same program mended."""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

Step = Callable[[], object]
WIDTH, BATCH, WARM_UP_STEPS = 4096, 2048, 5


def layers(count: int, width: int = WIDTH) -> list[Any]:
    return [torch.nn.Linear(width, width, device="cuda", dtype=torch.bfloat16) for _ in range(count)]


def batch_of(rows: int, width: int = WIDTH, device: str = "cuda") -> Any:
    return torch.randn(rows, width, device=device, dtype=torch.bfloat16)


def forward(model: list[Any], values: Any) -> Any:
    with torch.cuda.nvtx.range("forward"):
        for layer in model:
            values = layer(values)
    return values


def as_graph(step: Step) -> Step:
    step()  # Libraries set themselves up outside the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    def replay(_owner_of_the_tensors: Step = step) -> None:
        graph.replay()

    return replay


def launch_bound(mended: bool) -> Step:
    """Python launches each layer more slowly than the GPU runs it. Mended: a CUDA graph."""
    model, batch = layers(60, 1024), batch_of(1024, 1024)

    def step() -> object:
        return forward(model, batch)

    return as_graph(step) if mended else step


def synchronisation(mended: bool) -> Step:
    """Each layer's output is checked on the host. Mended: the check stays on the GPU."""
    model, batch = layers(8), batch_of(BATCH)
    peaks: list[float] = []
    peak = torch.zeros((), device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        values = batch
        for layer in model:
            values = forward([layer], values)
            with torch.cuda.nvtx.range("check"):
                if mended:
                    torch.maximum(peak, values.amax(), out=peak)
                else:
                    peaks.append(values.amax().item())

    return step


def pageable_copies(mended: bool) -> Step:
    """The batch comes from ordinary memory. Mended: from pinned memory, beside the previous batch's work."""
    model, source = layers(8), batch_of(BATCH, device="cpu")
    if not mended:
        return lambda: forward(model, source.to("cuda"))
    source, copier, buffers = source.pin_memory(), torch.cuda.Stream(), [batch_of(BATCH), batch_of(BATCH)]

    def step() -> None:
        buffers.reverse()
        copier.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(copier):
            buffers[1].copy_(source, non_blocking=True)
        forward(model, buffers[0])
        torch.cuda.current_stream().wait_stream(copier)

    return step


def tiny_copies(mended: bool) -> Step:
    """The changed rows of the batch are sent one at a time. Mended: all at once."""
    model, batch, source = layers(4), batch_of(BATCH), batch_of(256, device="cpu").pin_memory()
    changed = batch[: len(source)]
    pairs = [(changed, source)] if mended else list(zip(changed, source, strict=True))

    def step() -> None:
        with torch.cuda.nvtx.range("upload"):
            for target, rows in pairs:
                target.copy_(rows, non_blocking=True)
        forward(model, batch)

    return step


class SlowFiles(torch.utils.data.IterableDataset):  # type: ignore[misc, unused-ignore]
    def __iter__(self) -> Iterator[Any]:
        while True:
            time.sleep(0.008)  # stands for reading and decoding
            yield torch.randint(1000, (BATCH,))


def starved_input(mended: bool) -> Step:
    """The training process loads its own data. Mended: workers do."""
    batches = iter(torch.utils.data.DataLoader(SlowFiles(), None, num_workers=8 if mended else 0, pin_memory=True))
    model, embedding = layers(24), batch_of(1000)

    def step() -> None:
        with torch.cuda.nvtx.range("load"):
            tokens = next(batches).to("cuda", non_blocking=True)
        forward(model, embedding[tokens])

    return step


def small_kernels(mended: bool) -> Step:
    """A graph decays each of 1,000 small tensors with a kernel of its own. Mended: they are one tensor."""
    model, batch, averages = layers(4), batch_of(BATCH), batch_of(1000, 256)
    parts = [averages] if mended else list(averages)

    def step() -> None:
        forward(model, batch)
        with torch.cuda.nvtx.range("decay"):
            for part in parts:
                part.mul_(0.999)

    return as_graph(step)


def small_grid(mended: bool) -> Step:
    """A softmax over four long rows gets four blocks. Mended: reductions that spread over the whole GPU."""
    model, batch, scores = layers(4), batch_of(BATCH), torch.randn(4, 1 << 20, device="cuda")

    def step() -> object:
        forward(model, batch)
        with torch.cuda.nvtx.range("normalise"):
            return (scores - scores.logsumexp(1, keepdim=True)).exp_() if mended else scores.softmax(1)

    return step


def memory_bound(mended: bool) -> Step:
    """A formula makes eight passes over a large tensor. Mended: one fused kernel. Record it with --counters."""
    model, batch, values = layers(4), batch_of(BATCH), torch.randn(1 << 26, device="cuda")

    def step() -> object:
        forward(model, batch)
        with torch.cuda.nvtx.range("activation"):
            if mended:
                return torch.nn.functional.gelu(values, approximate="tanh")
            return 0.5 * values * (1 + torch.tanh(0.7978846 * (values + 0.044715 * values**3)))

    return step


def stalled_line(mended: bool) -> Step:
    """A Triton kernel follows 16 links, one load after another. Mended: they are followed once. Record it with --pc."""
    from follow_links import follow

    model, batch = layers(8), batch_of(BATCH)
    links = torch.randperm(1 << 26, device="cuda", dtype=torch.int32)
    shortcuts = follow(links, len(links), 16) if mended else None

    def step() -> object:
        forward(model, batch)
        with torch.cuda.nvtx.range("lookup"):
            return follow(shortcuts, 1 << 22, 1) if mended else follow(links, 1 << 22, 16)

    return step


def throttling(mended: bool) -> Step:
    """Dense products reach the power limit. Mended: those of mostly zeroes draw less; a user would raise the limit."""
    left, right = batch_of(8192, 8192), batch_of(8192, 8192)
    if mended:
        left[:, 64:] = right[64:] = 0
    return lambda: [left @ right for _ in range(8)]


FAULTS: dict[str, Callable[[bool], Step]] = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        launch_bound,
        synchronisation,
        pageable_copies,
        tiny_copies,
        starved_input,
        small_kernels,
        small_grid,
        memory_bound,
        stalled_line,
        throttling,
    )
}


def main() -> None:
    listing = "\n".join(f"{name}: {fault.__doc__}" for name, fault in FAULTS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fault", choices=FAULTS, metavar="FAULT")
    parser.add_argument("--mended", action="store_true")
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    step = FAULTS[args.fault](args.mended)
    for _ in range(WARM_UP_STEPS):
        step()
    torch.cuda.synchronize()
    began_s = time.perf_counter()
    for _ in range(args.steps):
        with torch.cuda.nvtx.range("step"):
            step()
    torch.cuda.synchronize()
    print(f"{(time.perf_counter() - began_s) / args.steps * 1e3:.3f} ms a step")


if __name__ == "__main__":
    main()
