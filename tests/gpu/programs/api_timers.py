"""Uses the timers on kernels of known length, and prints what they gave: api_timers.py CASE."""

import json
import sys

import cupy
import numpy
from spin import spin, wait

import warpsight


def spin_in_region(name, us):
    with warpsight.region(name):
        spin(us)


def all_at_once():
    with (
        warpsight.record("inner") as recorder,
        warpsight.NodeTimer() as kernels,
        warpsight.NodeTimer(["copy", "memset"]) as transfers,
    ):
        _, measured = warpsight.measure(lambda: [spin_in_region("timed", 200) for _ in range(3)])
        recorder.pause()
        spin_in_region("paused", 200)
        recorder.resume()
        spin_in_region("resumed", 200)
        memory = cupy.cuda.alloc(1 << 20)
        memory.memset(0, 1 << 20)
        memory.copy_to_host((host := numpy.empty(1 << 20, "u1")).ctypes.data, host.size)
        wait()
        named = {name: len(spans) for name, spans in kernels.drain_annotated(flush=True).items()}
        kinds = [warpsight.SpanKind(kind).name for kind in sorted(transfers.drain(flush=True).kind)]
    regions = {row["path"]: row["kernels"] for row in warpsight.open("inner").table("regions")}
    return {"measured": [k.name for k in measured], "named": named, "kinds": kinds, "regions": regions}


def in_a_row(count=200, **options):
    def launch(kernels):
        for _ in range(kernels):
            spin(20)

    counts = []
    for i in range(count):
        spin(20)  # between timings
        counts.append(len(warpsight.measure(launch, 1 + i % 3, **options)[1]))
    return {"counts": counts, "interface": warpsight.cupti_interface()}


def finalized():
    return in_a_row(6, finalize=True)


def outlived():
    """A kernel outlives one timer, and ends before the next one opens or under it."""
    slow, found = cupy.cuda.Stream(non_blocking=True), {}
    for ends in "before", "under":
        with warpsight.NodeTimer(), slow:
            spin(1_000_000)
        if ends == "before":
            outlives = not slow.done
            wait()
        with warpsight.NodeTimer() as timer:
            if ends == "under":
                outlives = not slow.done
            spin_in_region("ours", 200)
            wait()
            spans = timer.drain_annotated(flush=True)
        named = {name: len(some) for name, some in spans.items()}
        found[ends] = {"outlives": outlives, "named": named, "lost": spans.lost, "untimed": spans.untimed}
    return found


def budgeted(launches=200_000):
    with warpsight.NodeTimer(budget=0.03) as timer:
        for _ in range(launches):
            spin(1)
        wait()
        spans = timer.drain(flush=True)
    return {"launches": launches, "spans": len(spans), "weight": float(spans.weight.sum())}


def benched():
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    lines = cupy.zeros(1 << 18, cupy.int32)
    chase = cupy.RawKernel(
        """extern "C" __global__ void chase(int *lines) {
            int at = 0;
            while (at < 1 << 18) at += 256 + __ldcg(lines + at);
            if (at < 1 << 19) return;
            lines[0] = at;
        }""",
        "chase",
    )
    wait()

    def work():
        with streams[0]:
            spin(200)
            spin(200)
        streams[0].synchronize()
        with streams[1]:
            chase((1,), (1,), (lines,))

    found = {}
    for cache, flush_l2 in ("warm", False), ("flushed", True):
        result = warpsight.bench(work, repeat=20, flush_l2=flush_l2)
        print(result, file=sys.stderr)
        kernels = {k.name: {"ns": k.median_ns, "launches": k.launches_per_run} for k in result.kernels}
        found[cache] = {"kernels": kernels, "total_ns": result.median_ns}
    return found


if __name__ == "__main__":
    spin_in_region("warmup", 1)
    wait()
    cases = all_at_once, in_a_row, finalized, outlived, budgeted, benched
    print(json.dumps({case.__name__: case for case in cases}[sys.argv[1]]()))
