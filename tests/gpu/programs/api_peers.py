"""Times a matrix product with `measure`, and then with a framework's own timer: api_peers.py torch|jax."""

import json
import sys
import time
from statistics import median

import warpsight

SIZE = 4096
RUNS = 15


def warm_up(product):
    """Briefly: after 200 products in a row the power limit holds the clock down by a few percent for a while."""
    for _ in range(5):
        product()
        time.sleep(0.02)


def ours(product, *inputs):
    timings = [warpsight.measure(product, *inputs)[1] for _ in range(RUNS)]
    return {"ns": median(kernels.total_ns for kernels in timings), "kernels": len(timings[-1])}


def ours_again(product, *inputs):
    try:
        return ours(product, *inputs)
    except warpsight.CuptiBusyError as error:
        return {"busy": str(error)}


def against_torch():
    import torch

    # Ones draw little power.
    matrix = torch.ones(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
    warm_up(lambda: torch.matmul(matrix, matrix))
    torch.cuda.synchronize()
    first = ours(torch.matmul, matrix, matrix)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(RUNS):
            torch.matmul(matrix, matrix)
            torch.cuda.synchronize()
    on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    times_ns = [event.time_range.elapsed_us() * 1e3 for event in on_gpu if not event.name.startswith("Mem")]
    each = len(times_ns) // RUNS
    theirs = {"ns": median(sum(times_ns[run * each : (run + 1) * each]) for run in range(RUNS)), "kernels": each}
    return first, theirs, ours_again(torch.matmul, matrix, matrix)


def against_jax():
    import jax
    import jax.numpy as jnp
    from jax.experimental.mosaic.gpu import profiler

    matrix = jnp.ones((SIZE, SIZE), jnp.bfloat16)
    product = jax.jit(lambda a, b: a @ b)
    warm_up(lambda: product(matrix, matrix).block_until_ready())
    first = ours(product, matrix, matrix)
    timings = [profiler.measure(product, aggregate=False)(matrix, matrix)[1] for _ in range(RUNS)]
    theirs = {"ns": median(sum(ms for _, ms in kernels) * 1e6 for kernels in timings), "kernels": len(timings[-1])}
    return first, theirs, ours_again(product, matrix, matrix)


if __name__ == "__main__":
    results = {"torch": against_torch, "jax": against_jax}[sys.argv[1]]()
    print(json.dumps(dict(zip(("ours", "theirs", "ours_again"), results, strict=True))))
