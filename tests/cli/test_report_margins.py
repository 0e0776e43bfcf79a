"""Estimates under a budget are unbiased and their margins hold, over many seeded recordings of known programs.

WARPSIGHT_TRIALS and WARPSIGHT_DRAWS make the study larger, and `pytest -s` prints what it measured.
"""

import os
from collections import defaultdict

import numpy as np
import pytest
from drawn_programs import BLOCK, MEANS_NS, PROGRAMS, REGIONS, record
from recordings import Recording

TRIALS = int(os.environ.get("WARPSIGHT_TRIALS", "40"))
DRAWS = int(os.environ.get("WARPSIGHT_DRAWS", "100"))
BATCH = 40  # trials that are the processes of one recording, each of a program of its own


def compare(warpsight, programs, found):
    """Adds (estimate, margin in percent, truth) to `found`, by figure."""
    kernels = {row["name"]: row for row in warpsight.table("kernels")}
    regions = {row["path"]: row for row in warpsight.table("regions")}
    graphs = {row["pid"]: row for row in warpsight.table("graphs")}
    missed = defaultdict(int, total_margin_percent=None, count_margin_percent=None)
    for process in warpsight.table("processes"):
        label = str(process["pid"])
        program = programs[label]
        for kernel in range(len(MEANS_NS)):
            count, ns = program.truth([kernel])
            if count:
                row = kernels.get(f"{label}.{kernel}", missed)
                found[f"time of kernel {kernel}"].append((row["total_ns"], row["total_margin_percent"], ns))
                found[f"count of kernel {kernel}"].append((row["count"], row["count_margin_percent"], count))
        for name in "attention", "mlp":
            row = regions[f"{label}/{name}"]
            _, ns = program.truth([kernel for kernel, path in enumerate(REGIONS) if path[0] == name])
            found[f"time of {name}"].append((row["gpu_ns"], row["gpu_margin_percent"], ns))
        for figure in "kernel", "busy":
            own = process[f"{figure}_ns"], process[f"{figure}_margin_percent"], program.durations.sum()
            found[f"{figure} time"].append(own)
        if replays := len(set(program.launches[program.in_graph])):
            row = graphs[process["pid"]]
            found["replays"].append((row["replays"], row["replays_margin_percent"], replays))


@pytest.mark.parametrize("make", PROGRAMS)
def test_estimates_are_unbiased_and_their_margins_hold(warpsight, make):
    rng = np.random.default_rng(PROGRAMS.index(make))
    found = defaultdict(list)
    for batch in range(0, TRIALS, BATCH):
        warpsight.folder /= str(batch)
        recording, programs = Recording(warpsight.folder / "warpsight.data"), {}
        for _ in range(BATCH):
            stream = recording.stream(budget="0.01")
            program = programs[str(stream.pid)] = make(rng, int((DRAWS + rng.random()) * 20 * BLOCK))
            record(program, rng, stream, str(stream.pid))
        recording.write()
        compare(warpsight, programs, found)
        warpsight.folder = warpsight.folder.parent

    held, errors, widths = {}, [], []
    for figure, rows in found.items():
        estimates, margins, truths = np.array(rows, float).T
        error, stated = estimates / truths - 1, ~np.isnan(margins)
        if figure != "busy time":  # which is cut at the recording's length
            assert abs(error.mean()) < 4 * error.std() / len(error) ** 0.5, f"{figure} is biased"
            errors.append(error.mean())
        held[figure] = (abs(estimates - truths) <= margins / 100 * estimates)[stated]
        widths.append(np.median((margins / 100 * estimates / truths)[stated]) / np.quantile(abs(error), 0.95))
    every = np.concatenate(list(held.values()))
    least, width = min(map(np.mean, held.values())), np.median(widths)
    print(f"\n| {make.__name__} | {every.mean():.1%} | {least:.1%} | {width:.2f} | {max(errors, key=abs):+.2%} |")
    assert every.mean() >= 0.9
    assert len(every) > 0.95 * len(found) * TRIALS, "too few figures have a margin"
    assert width < 1.6, "the margins are much wider than the errors"
