"""The long run: graphs of kernel, copy and memset nodes and eager launches under NVTX ranges, checked exactly."""

import contextlib
import math
import sys
import time
from dataclasses import dataclass
from statistics import median

import catalog
import recording
from catalog import FLOOR, NODE_TIMER, PRODUCT, TOOLS, Workload
from measure import Setup, start_worker, wait_ready
from worker import Worker, memory_bytes

WORKLOAD = Workload("soak", pytorch=False, iterations=100, instances=1)
# What an iteration of workloads/cuda_worker.cu holds.
EAGER_KERNELS, TRANSFERS = 100, 10
GRAPH_KERNELS = catalog.CUDA_KERNELS_PER_ITERATION - EAGER_KERNELS

MAX_GROWTH_MB, MAX_ABOVE_FLOOR_MB = 2, 20


@dataclass(frozen=True)
class Check:
    what: str
    found: str
    wanted: str
    passed: bool


@dataclass(frozen=True)
class Run:
    worker: Worker
    wall_ns: int
    rss_bytes: list[int]  # after each turn


def run(setup: Setup, tool: str, seconds: float = math.inf, turns: float = math.inf) -> Run:
    start_ns = time.monotonic_ns()
    with contextlib.closing(start_worker(setup, WORKLOAD, TOOLS[tool], tool)) as worker:
        wait_ready(worker, TOOLS[tool])
        rss_bytes: list[int] = []
        deadline = time.monotonic() + seconds
        while not rss_bytes or (time.monotonic() < deadline and len(rss_bytes) < turns):
            worker.turn(WORKLOAD.iterations, setup.cores)
            rss_bytes.append(memory_bytes(worker.pid, "VmRSS") or 0)
        exit_s, status = worker.finish()
        if status != 0:
            raise worker.error(f"exited with status {status}")
    course = " ".join(f"{rss / 1e6:.1f}" for rss in rss_bytes[:: len(rss_bytes) // 10 + 1])
    print(
        f"soak: {tool} ran {worker.iterations} iterations, wrote {worker.output_bytes()} bytes and left in "
        f"{exit_s:.2f} s; resident MB: {course}\n{worker.log_tail()}",
        file=sys.stderr,
        flush=True,
    )
    return Run(worker, time.monotonic_ns() - start_ns, rss_bytes)


def equal(what: str, found: int | None, wanted: int) -> Check:
    return Check(what, str(found), str(wanted), found == wanted)


def at_most(what: str, found: float | None, limit: float) -> Check:
    return Check(
        what, "unknown" if found is None else f"{found:.2f}", f"≤ {limit:.2f}", found is not None and found <= limit
    )


def check_recording(setup: Setup, product: Run) -> list[Check]:
    summaries, kernels, regions = (
        recording.table(setup.build, product.worker.output, name) for name in ("summary", "kernels", "regions")
    )
    summary, n = summaries[0], product.worker.iterations
    print(f"soak: {summary}", file=sys.stderr)
    in_region = {row["path"]: row["kernels"] for row in regions}

    def named(name: str) -> int:
        return sum(row["count"] for row in kernels if name in row["name"])

    # The driver may run a graph's copy or memset as a kernel of its own, so those are checked in the total.
    work = summary["kernels"] + summary["copies"] + summary["memsets"]
    return [
        equal("graph kernels", named("empty_kernel"), n * GRAPH_KERNELS),
        equal("eager kernels", named("eager_kernel"), n * EAGER_KERNELS),
        equal("kernels, copies and memsets", work, n * (GRAPH_KERNELS + EAGER_KERNELS + 2 * TRANSFERS)),
        equal("kernels in `step`", in_region.get("step"), summary["kernels"]),
        equal("kernels in `step/eager`", in_region.get("step/eager"), n * EAGER_KERNELS),
        *(equal(column, summary[column], 0) for column in ("lost", "untimed", "unfinished")),
        equal("complete", summary["complete"], True),
        at_most("span, s", summary["span_ns"] / 1e9, product.wall_ns / 1e9),
        at_most("sum of kernel times, s", summary["kernel_ns"] / 1e9, product.wall_ns / 1e9),
        at_most("longest kernel, ms", max((row["max_ns"] or 0 for row in kernels), default=0) / 1e6, 100),
    ]


def growth_mb(run: Run) -> float | None:
    """From the first half to the second, by medians, which a buffer more or less does not move."""
    half = len(run.rss_bytes) // 2
    return (median(run.rss_bytes[half:]) - median(run.rss_bytes[:half])) / 1e6 if half and all(run.rss_bytes) else None


def check_memory(tool: str, ours: Run, floor: Run) -> list[Check]:
    """CUPTI's own heap grows on this workload, so growth too is measured against the floor's."""
    our_growth, floor_growth = growth_mb(ours), growth_mb(floor)
    growth = None if our_growth is None or floor_growth is None else our_growth - floor_growth
    our_peak, floor_peak = ours.worker.peak_rss_bytes, floor.worker.peak_rss_bytes
    above = (our_peak - floor_peak) / 1e6 if our_peak and floor_peak else None
    return [
        at_most(f"{tool}: growth of memory above the floor's, MB", growth, MAX_GROWTH_MB),
        at_most(f"{tool}: peak memory above the floor's, MB", above, MAX_ABOVE_FLOOR_MB),
    ]


def soak(setup: Setup, seconds: float) -> list[Check]:
    """The floor and the node timer do the work that Warpsight got through in `seconds`."""
    product = run(setup, PRODUCT, seconds=seconds)
    floor, timer = (run(setup, tool, turns=len(product.rss_bytes)) for tool in (FLOOR, NODE_TIMER))
    return [
        *check_recording(setup, product),
        *check_memory(PRODUCT, product, floor),
        *check_memory(NODE_TIMER, timer, floor),
    ]
