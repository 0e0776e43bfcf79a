"""Measures the host time that `record --annotate torch` adds, on tensors so small that the host's time is all there is.

Runs on the CPU, under a Python that has PyTorch. Both variants are recorded, so regions cost what they really do.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

LAYERS, ROUNDS = 50, 3
CALLS = 1 + 3 * LAYERS
NODES = 3 * LAYERS + 1  # a transpose, a product and a ReLU for each layer, and the sum


def best_us(step: Callable[[], object]) -> float:
    """The least CPU time of the calling thread, which other load on the host disturbs least."""
    times = []
    for _ in range(300):
        began = time.thread_time_ns()
        step()
        times.append(time.thread_time_ns() - began)
    return min(times) / 1000


def work() -> None:
    import torch

    torch.set_num_threads(1)
    nn = torch.nn
    model = nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(LAYERS)))
    x = torch.ones(1, 4)
    training = best_us(lambda: model(x).sum().backward())
    with torch.no_grad():
        print(json.dumps({"inference": best_us(lambda: model(x)), "training": training}))


def run(warpsight: Path, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(warpsight), "record", "-o", f"{folder}/data", *options, sys.executable, __file__, "--work"]
        return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        work()
        return
    warpsight = args.build / "bin/warpsight"
    rounds = [(run(warpsight, []), run(warpsight, ["--annotate", "torch"])) for _ in range(ROUNDS)]
    added = {}
    for name in ("inference", "training"):
        plain, annotated = (min(pair[side][name] for pair in rounds) for side in (0, 1))
        added[name] = annotated - plain
        print(f"{name}: {plain:.0f} us a step, {annotated:.0f} us annotated")
    print(f"{added['inference'] / CALLS:.1f} us a module call")
    print(f"{(added['training'] - added['inference']) / NODES:.1f} us an autograd node")


if __name__ == "__main__":
    main()
