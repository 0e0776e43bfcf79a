"""Turns a workload's measurements into the figures that are published for each tool."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median

import stats
from catalog import BASELINE, CALLBACK_FLOOR, FLOOR, NODE_TIMER, PRODUCT
from measure import Instance, Result
from stats import Estimate


@dataclass
class Figures:
    """None stands for a figure that could not be had or does not apply."""

    iteration_ns: float
    slowdown: Estimate | None = None
    added_ns_per_kernel: Estimate | None = None
    added_over_floor: Estimate | None = None
    added_over_callback_floor: Estimate | None = None
    time_over_warpsight: Estimate | None = None
    rss_above_floor_bytes: float | None = None
    launcher_rss_bytes: float | None = None
    added_exit_s: float | None = None
    disk_bytes_per_kernel: float | None = None


def middle(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None


def excess(field: str, ours: list[Instance], theirs: list[Instance]) -> float | None:
    a, b = (middle(getattr(instance, field) for instance in group) for group in (ours, theirs))
    return None if a is None or b is None else a - b


def compute(result: Result) -> dict[str, Figures]:
    """The figures of every tool that has a process which ran all the rounds."""
    ran = {name: tool.instances for name, tool in result.tools.items() if tool.instances}
    grids = {name: [instance.iteration_ns for instance in instances] for name, instances in ran.items()}
    figures = {}
    for name, instances in ran.items():
        grid = grids[name]
        one = figures[name] = Figures(fmean(fmean(row) for row in grid))
        if name == BASELINE:
            continue
        if BASELINE in ran:
            one.slowdown = stats.slowdown(grid, grids[BASELINE])
            if result.kernels_per_iteration:
                one.added_ns_per_kernel = stats.added(grid, grids[BASELINE], result.kernels_per_iteration)
            if FLOOR in ran and name != FLOOR:
                one.added_over_floor = stats.added_ratio(grid, grids[FLOOR], grids[BASELINE])
            if CALLBACK_FLOOR in ran and name in (PRODUCT, NODE_TIMER):
                one.added_over_callback_floor = stats.added_ratio(grid, grids[CALLBACK_FLOOR], grids[BASELINE])
        if PRODUCT in ran and name != PRODUCT:
            one.time_over_warpsight = stats.slowdown(grid, grids[PRODUCT])
        if name != FLOOR:
            one.rss_above_floor_bytes = excess("peak_rss_bytes", instances, ran.get(FLOOR, []))
        one.launcher_rss_bytes = middle(instance.launcher_rss_bytes for instance in instances)
        one.added_exit_s = excess("exit_s", instances, ran.get(BASELINE, []))
        one.disk_bytes_per_kernel = middle(i.disk_bytes / i.kernels for i in instances if i.disk_bytes and i.kernels)
    return figures
