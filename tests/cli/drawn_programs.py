"""Full traces of made-up programs, and recordings of them as a budget would draw them."""

from dataclasses import dataclass

import numpy as np

ORIGIN = 10**9
GAP_NS = 1500
BLOCK = 24  # pieces of work
STEP = [0, 1, 2, 1, 3, 4, 1, 5]
MEANS_NS = np.array([4_000, 30_000, 90_000, 12_000, 250_000, 6_000, 400_000])
REGIONS = [("attention",), ("attention",), ("attention", "softmax"), ("mlp",), ("mlp",), ("mlp", "gelu"), ("log",)]
RARE = 6


@dataclass
class Program:
    """An entry for each piece of work, in order of launch."""

    kernels: np.ndarray
    durations: np.ndarray
    launches: np.ndarray | None = None  # the first piece of its launch, if some are graph replays
    blocks: tuple = (20,)  # a stratum's, in each part of the run

    def __post_init__(self):
        self.durations = self.durations.astype(np.int64)
        self.starts = ORIGIN + np.cumsum(self.durations + GAP_NS) - self.durations
        self.in_graph = np.zeros(len(self.kernels), bool)
        if self.launches is None:
            self.launches = np.arange(len(self.kernels))
        else:
            self.in_graph = np.bincount(self.launches)[self.launches] > 1

    def truth(self, kernels, pieces=True):
        """The count and the time of these kernels."""
        chosen = np.isin(self.kernels, kernels) & pieces
        return int(chosen.sum()), int(self.durations[chosen].sum())


def noisy(rng, kernels, spread=0.05):
    return MEANS_NS[kernels] * rng.lognormal(0, spread, len(kernels))


def period_divides_the_block(rng, size):
    kernels = np.resize(STEP, size)
    return Program(kernels, noisy(rng, kernels))


def period_is_the_stratum(rng, size):
    kernels = np.resize(np.repeat(STEP, 20 * BLOCK // len(STEP)), size)
    return Program(kernels, noisy(rng, kernels))


def drifting(rng, size):
    kernels = np.resize([*STEP * 6, 2, 4], size)
    return Program(kernels, noisy(rng, kernels, 0.2) * np.linspace(0.5, 2, size))


def bursty(rng, size):
    """Long spells of decoding, and shorter ones of other and slower kernels."""
    lengths = rng.geometric(np.resize([1 / 600, 1 / 150], size // 100))
    spell = np.resize(np.repeat(np.arange(len(lengths)) % 2, lengths), size)
    kernels = np.where(spell, np.resize([2, 4, 1], size), np.resize([0, 1, 3, 5, 1], size))
    return Program(kernels, noisy(rng, kernels, 0.3) * (1 + 3 * spell))


def rare_kernel(rng, size):
    kernels = np.where(rng.random(size) < 1 / 200, RARE, np.resize([*STEP, 0, 3], size))
    return Program(kernels, noisy(rng, kernels, 0.3))


def graphs_and_eager(rng, size):
    """A replay is longer than a block, so some blocks are empty."""
    kernels, launches = [], []
    while len(kernels) < size:
        eager = rng.choice([0, 3, 5], rng.integers(5, 30)).tolist()
        launches += [len(kernels)] * 32 + list(range(len(kernels) + 32, len(kernels) + 32 + len(eager)))
        kernels += STEP * 4 + eager
    return Program(np.array(kernels), noisy(rng, kernels), np.array(launches))


def changing_weight(rng, size):
    kernels = np.resize([*STEP * 3, 2, 5], size)
    return Program(kernels, noisy(rng, kernels, 0.2), blocks=(1, *[8] * 9, *[60] * 20, 1, *[25] * 19))


PROGRAMS = [
    *(period_divides_the_block, period_is_the_stratum, drifting, bursty),
    *(rare_kernel, graphs_and_eager, changing_weight),
]


def draw_blocks(program, rng):
    """The first position and the weight of each draw. The program's end cuts the last stratum short."""
    size, position = len(program.kernels), 0
    while position < size:
        weight = program.blocks[position * len(program.blocks) // size]
        yield position + int(rng.integers(weight)) * BLOCK, weight
        position += weight * BLOCK


def record(program, rng, stream, label):
    """Kernels are named "LABEL.N", and all regions lie within one named LABEL."""
    pieces, columns = [], []
    for position, weight in draw_blocks(program, rng):
        first, end = np.searchsorted(program.launches, [position, position + BLOCK])
        start_ns, end_ns = (int(program.starts[min(at, len(program.starts) - 1)]) for at in (first, end))
        own = stream.draw(start_ns, end_ns, weight)
        pieces.append(np.arange(first, end))
        columns.append(np.tile(np.array([own["draw"], own["weight"]], np.uint64), (end - first, 1)))
    pieces, columns = np.concatenate(pieces), np.concatenate(columns)
    kernels = program.kernels[pieces]
    stream.many(
        "work",
        start=program.starts[pieces],
        end=program.starts[pieces] + program.durations[pieces],
        name=np.array([stream.string(f"{label}.{kernel}") for kernel in range(len(MEANS_NS))])[kernels],
        region=np.array([stream.region((label, *path)) for path in REGIONS])[kernels],
        device=stream.device(uuid=f"GPU-{label}"),
        call=program.launches[pieces] + 1,
        graph=program.in_graph[pieces],
        draw=columns[:, 0],
        weight=columns[:, 1],
    )
