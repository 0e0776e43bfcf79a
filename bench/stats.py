"""Confidence intervals for a function of several tools' mean times.

A tool's times form a grid: a row for each process, a column for each round. Rounds are shared by all tools, so they
are resampled together, which cancels what drifts for everyone. Processes belong to one tool and are resampled tool by
tool. With a handful of processes a percentile bootstrap is far too narrow, so the bootstrap only gives each source's
variance, and the interval is Student's, with Satterthwaite's degrees of freedom. Turn-to-turn noise enters both kinds
of source, which errs on the wide side.

Times are averaged, never trimmed: a tool's rare, long pause is part of its cost.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

Grid = Sequence[Sequence[float]]
RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    across_processes: bool  # False if some tool had one process, so that drift between processes is not covered


def student_975(freedom: float) -> float:
    """The 97.5th percentile of Student's t, by Fisher's expansion; rounded up below 3 degrees, where that fails."""
    if freedom < 3:
        return 12.707 if freedom < 2 else 4.303
    z = NormalDist().inv_cdf(0.975)
    terms = (z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return sum(term / freedom**power for power, term in enumerate(terms))


def estimate(statistic: Callable[..., float], *grids: Grid, resamples: int = RESAMPLES) -> Estimate:
    """`statistic` takes each grid's mean. The 95% interval is unbounded if nothing was repeated."""
    generator = random.Random(0)
    by_process = [[fmean(row) for row in grid] for grid in grids]
    by_round = [[fmean(column) for column in zip(*grid, strict=True)] for grid in grids]
    if len({len(times) for times in by_round}) != 1:
        raise ValueError("the tools did not run the same rounds")
    means = [fmean(times) for times in by_process]
    value = statistic(*means)

    def variance(units: int, resampled: dict[int, list[float]]) -> float:
        total = 0.0
        for _ in range(resamples):
            # Drawing one fewer than there are undoes the bootstrap's bias towards a small variance.
            drawn = generator.choices(range(units), k=units - 1)
            moved = {tool: sum(times[i] for i in drawn) / len(drawn) for tool, times in resampled.items()}
            total += (statistic(*(moved.get(tool, mean) for tool, mean in enumerate(means))) - value) ** 2
        return total / resamples

    sources = [(len(times), {tool: times}) for tool, times in enumerate(by_process)]
    sources.append((len(by_round[0]), dict(enumerate(by_round))))
    parts = [(variance(units, resampled), units - 1) for units, resampled in sources if units > 1]
    total = sum(part for part, _ in parts)
    if not parts or not math.isfinite(total):
        margin = math.inf
    elif total == 0:
        margin = 0.0
    else:
        margin = student_975(1 / sum((part / total) ** 2 / freedom for part, freedom in parts)) * math.sqrt(total)
    return Estimate(value, value - margin, value + margin, all(len(grid) > 1 for grid in grids))


def slowdown(tool: Grid, baseline: Grid) -> Estimate:
    return estimate(lambda a, b: a / b, tool, baseline)


def added(tool: Grid, baseline: Grid, kernels: int = 1) -> Estimate:
    """The time added to each of an iteration's kernels."""
    return estimate(lambda a, b: (a - b) / kernels, tool, baseline)


def added_ratio(tool: Grid, floor: Grid, baseline: Grid) -> Estimate | None:
    """The tool's added time over the floor's; None if the floor's might be zero, which leaves the ratio unbounded."""
    if added(floor, baseline).low <= 0:
        return None
    return estimate(lambda a, f, b: (a - b) / (f - b) if f > b else math.inf, tool, floor, baseline)
