#!/usr/bin/env python3
"""Measures what sampling hardware counters costs traced programs, and what the sampler itself takes.

A sampler covers the whole GPU and only one can run, so tools can't take turns as in overhead.py. Instead one traced
worker for each workload stays alive, and `warpsight record --counters` is started and ended beside it, in shuffled
order within each pair of turns. The status is 1 if sampling failed or, with --hold, left time unaccounted for.
"""

import argparse
import contextlib
import json
import os
import random
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import catalog
import cores
import stats
import tables
from catalog import PRODUCT, TOOLS, WORKLOADS, MissingError
from measure import Setup, start_worker
from overhead import describe_gpu, names_from, positive
from worker import START_TIMEOUT_S, Worker, WorkerError, children_named, memory_bytes

LOAD = "graph-copy"
TURN_FACTOR = 3  # times a workload's usual turn, since a pair costs a sampler's start
FOOTPRINT_S = 5
HOLD_INTERVAL_NS = 100_000

Busy = Callable[[], object]


class Sampler:
    """A recorder with counters, around a program that only waits. `busy` keeps the GPU warm while it comes and goes."""

    def __init__(self, setup: Setup, busy: Busy, *options: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="counters.", dir=setup.scratch))
        self._busy = busy
        command = [
            catalog.built(setup.build, "bin/warpsight"),
            "record",
            "--telemetry=none",
            "--counters",
            *options,
            "-o",
            self.folder,
        ]
        pipe = subprocess.PIPE
        self._recorder = subprocess.Popen(
            [*map(str, command), "--", "sh", "-c", "echo; exec cat"], stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )
        output = self._recorder.stdout
        assert output
        self._wait(lambda: bool(select.select([output], [], [], 0)[0]))

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not done():
            if time.monotonic() > deadline:
                self._recorder.kill()
                raise WorkerError("the recorder of counters hangs")
            self._busy()

    def process_id(self) -> int:
        for pid in children_named(self._recorder.pid, "wsg-sampler"):
            return pid
        raise WorkerError(f"no sampler runs:\n{self.end(must_sample=False)}")

    def end(self, *, must_sample: bool = True) -> str:
        """Returns the closing line on counters."""
        assert self._recorder.stdin and self._recorder.stderr
        self._recorder.stdin.close()
        self._wait(lambda: self._recorder.poll() is not None)
        with self._recorder:
            said = self._recorder.stderr.read()
        line = re.search(r"counters: [1-9].*", said)
        if must_sample and (not line or "warning" in said):
            raise WorkerError(f"sampling failed:\n{said}")
        return line[0] if line else said


@contextlib.contextmanager
def traced(setup: Setup, name: str) -> Iterator[Worker]:
    with contextlib.closing(start_worker(setup, WORKLOADS[name], TOOLS[PRODUCT], PRODUCT)) as worker:
        yield worker


def keep_busy(busy: Busy, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        busy()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(count: int | None) -> str:
    return "unknown" if count is None else f"{count / 1e6:.1f} MB"


def watch(sampler: Sampler, busy: Busy, seconds: float) -> list[list[str]]:
    """The sampler process's share of a core and its memory."""
    pid = sampler.process_id()
    keep_busy(busy, 0.3)
    first_bytes, cpu_s, began = memory_bytes(pid, "VmRSS"), cpu_seconds(pid), time.monotonic()
    keep_busy(busy, seconds)
    share = (cpu_seconds(pid) - cpu_s) / (time.monotonic() - began)
    return [
        ["share of one core", f"{share:.1%}"],
        ["resident at the start, with the driver and CUPTI", megabytes(first_bytes)],
        ["resident at the end", megabytes(memory_bytes(pid, "VmRSS"))],
        ["of that, not from files", megabytes(memory_bytes(pid, "RssAnon"))],
    ]


def measure_footprint(setup: Setup, busy: Busy) -> None:
    sampler = Sampler(setup, busy)
    rows = [*watch(sampler, busy, FOOTPRINT_S), ["closing line", sampler.end()]]
    # During a long delay the process has loaded all that it needs and holds no session.
    idle = Sampler(setup, busy, "--delay", "1h")
    rows.append(["resident without a session", megabytes(memory_bytes(idle.process_id(), "VmRSS"))])
    idle.end(must_sample=False)
    print(tables.markdown(["sampler at 1 kHz", "found"], rows), end="\n\n", flush=True)


def measure_slowdown(setup: Setup, workers: dict[str, Worker], busy: Busy, seconds: int, interval: str) -> None:
    times: dict[tuple[str, bool], list[float]] = {(name, on): [] for name in workers for on in (False, True)}
    sampler, pairs, end = None, 0, time.monotonic() + seconds
    for name, worker in workers.items():
        worker.turn(WORKLOADS[name].iterations, setup.cores)
    while pairs < 3 or time.monotonic() < end:
        for on in random.sample([False, True], 2):
            if on and not sampler:
                sampler = Sampler(setup, busy, "--counter-interval", interval)
            elif sampler and not on:
                sampler.end()
                sampler = None
            for name, worker in workers.items():
                times[name, on].append(worker.turn(TURN_FACTOR * WORKLOADS[name].iterations, setup.cores))
        pairs += 1
    if sampler:
        sampler.end()
    rows = []
    for name in workers:
        ratio = stats.slowdown([times[name, True]], [times[name, False]])
        interval = f"{ratio.value:.4f} ({ratio.low:.4f} to {ratio.high:.4f})"
        rows.append([name, str(pairs), f"{fmean(times[name, False]) / 1e6:.3f} ms", interval])
    print(tables.markdown(["workload", "pairs", "traced", "with counters, over traced (95%)"], rows), flush=True)


def hold(setup: Setup, busy: Busy, seconds: int) -> bool:
    checker = catalog.built(setup.build, "bench/sample_tiling")
    sampler = Sampler(setup, busy, "--counter-interval", f"{HOLD_INTERVAL_NS}ns")
    from_ns = time.monotonic_ns()
    rows = watch(sampler, busy, seconds)
    to_ns = time.monotonic_ns()
    rows.append(["closing line", sampler.end()])
    found: dict[str, int] = json.loads(subprocess.check_output([checker, sampler.folder, str(from_ns), str(to_ns)]))
    whole_ns = to_ns - from_ns
    # A missing sample would leave a whole interval; the clocks' conversion may leave a sliver.
    tiled = found["longest_untold_ns"] < HOLD_INTERVAL_NS / 2 and found["overlap_ns"] < whole_ns / 10_000
    kept_up = found["samples"] > 0.99 * whole_ns / HOLD_INTERVAL_NS
    rows += [[name, f"{value:,}"] for name, value in found.items()]
    rows.append(["on disk", megabytes(sum(path.stat().st_size for path in sampler.folder.iterdir()))])
    rows.append(["samples and gaps tile the time", "yes" if tiled else "NO"])
    rows.append(["at least 99% of the samples due", "yes" if kept_up else "NO"])
    print(tables.markdown([f"10 kHz for {whole_ns / 1e9:.1f} s", "found"], rows))
    return tiled and kept_up


def run(setup: Setup, args: argparse.Namespace, cleanup: contextlib.ExitStack) -> bool:
    names = [] if args.hold else args.workloads
    workers = {name: cleanup.enter_context(traced(setup, name)) for name in dict.fromkeys([*names, LOAD])}
    load = workers[LOAD]
    load.wait_ready()

    def busy() -> float:
        return load.turn(1, setup.cores)

    if args.hold:
        return hold(setup, busy, args.hold)
    measure_footprint(setup, busy)  # while the other workers start
    for worker in workers.values():
        if worker is not load:
            worker.wait_ready()
    measure_slowdown(setup, {name: workers[name] for name in names}, busy, args.seconds, args.interval)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the build folder")
    add("--workloads", type=names_from(WORKLOADS), default=["train", LOAD], help=f"default train,{LOAD}")
    add("--interval", default="1ms", help="of the sampler during those pairs (default 1ms)")
    add("--seconds", type=positive, default=16, help="spent on pairs of turns (default 16)")
    add("--hold", type=positive, metavar="SECONDS", help="instead, sample at 10 kHz under load and check every break")
    args = parser.parse_args()
    print(f"GPU and driver: {describe_gpu()}\n", flush=True)
    with contextlib.ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="counters."))
        try:
            return 0 if run(Setup(args.build.resolve(), Path(scratch).resolve(), cores.reserve()), args, cleanup) else 1
        except (MissingError, WorkerError, OSError, subprocess.SubprocessError) as error:
            print(f"counters: {error}", file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(main())
