"""Times the kernels of a PyTorch function, then records it and reads the recording."""

import torch

import warpsight


def main() -> None:
    matrix = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)

    def scores() -> object:
        return torch.softmax(matrix @ matrix.T, dim=-1)

    print(warpsight.bench(scores, flush_l2=True))

    with warpsight.record("scores.data") as recorder, warpsight.region("scores"):
        scores()
    for row in warpsight.open(recorder.path).table("regions"):
        print(f"{row['path']}: {row['kernels']} kernels, {row['gpu_ns']} ns")


if __name__ == "__main__":
    main()
