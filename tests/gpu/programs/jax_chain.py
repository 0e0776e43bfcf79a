"""Calls two compiled JAX functions 29 times, and says how many kernels that takes: one for each fusion XLA made."""

import jax
import numpy as np
from measured import measured

CALLS = 29


def single(x):
    return jax.numpy.sin(x) * 2 + 1


def chain(x):
    """The barriers ask for separate kernels, which XLA may then launch as a graph."""
    for _ in range(8):
        x = jax.lax.optimization_barrier(single(x))
    return x


def main():
    x = jax.device_put(np.ones(4096, np.float32), jax.devices("gpu")[0])
    functions = [jax.jit(function).lower(x).compile() for function in (single, chain)]
    jax.block_until_ready([function(x) for function in functions])
    with measured(kernels=CALLS * sum(function.as_text().count(" fusion(") for function in functions)):
        jax.block_until_ready([function(x) for function in functions for _ in range(CALLS)])


if __name__ == "__main__":
    main()
