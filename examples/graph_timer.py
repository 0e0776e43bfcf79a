"""Times the parts of a PyTorch CUDA graph while it is being replayed."""

import torch

import warpsight


def main() -> None:
    torch.set_grad_enabled(False)
    layers = [torch.nn.Linear(2048, 2048, device="cuda") for _ in range(3)]
    batch = torch.randn(256, 2048, device="cuda")

    def forward() -> None:
        values = batch
        for index, layer in enumerate(layers):
            with warpsight.region(f"layer{index}"):
                with warpsight.region("linear"):
                    values = layer(values)
                with warpsight.region("gelu"):
                    values = torch.nn.functional.gelu(values)

    forward()  # Libraries set themselves up outside the capture.
    with warpsight.NodeTimer() as timer:  # before the capture, so that it sees the regions
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            forward()
        replays = 100
        for _ in range(replays):
            graph.replay()
        warpsight.synchronize()
        for name, spans in timer.drain_annotated(flush=True).items():
            print(f"{name or '(no region)':<16}{spans.duration_ns.sum() / replays / 1e3:8.1f} us a replay")


if __name__ == "__main__":
    main()
