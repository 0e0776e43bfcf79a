#!/usr/bin/env python3
"""Measures what telemetry takes at its default 10 Hz: CPU time, memory and disk, and with --slowdown a program's time.

The recorders run side by side, each around an idle program with as many threads as a PyTorch process. The status is 1
if the host's collectors take more than 1% of a core, or with one GPU's more than 3%.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import catalog
import cores
import stats
import tables
from catalog import PRODUCT, TOOLS, WORKLOADS, MissingError
from measure import Setup, start_worker
from overhead import describe_gpu, names_from, positive
from worker import WorkerError, children_named, memory_bytes

SAMPLER = "wsg-telemetry"
IDLE = """
import threading, time
for _ in range(63):
    threading.Thread(target=time.sleep, args=[3600], daemon=True).start()
print(flush=True)
open(0).read()
"""
CORES, GPUS = (16, 32, 64, 128, 256), (1, 2, 4, 8)
SETTLE_S, TURN_S = 2.5, 0.3


def cpu_seconds(pid: int) -> float:
    """From the clock that clock_getcpuclockid would name, which is finer than the ticks of /proc."""
    return time.clock_gettime(~pid << 3 | 2)


class MadeUpHost:
    """A sysroot whose cores have a random load."""

    def __init__(self, root: Path, count: int) -> None:
        self.root, self._ticks = root, [[0, 0] for _ in range(count)]
        for core in range(count):
            folder = root / f"sys/devices/system/cpu/cpu{core}/cpufreq"
            folder.mkdir(parents=True)
            (folder / "scaling_cur_freq").write_text(f"{random.randrange(800_000, 3_500_000)}\n")
        (root / "proc").mkdir()
        self.advance()

    def advance(self) -> None:
        for ticks in self._ticks:
            busy = random.randint(0, 5)
            ticks[:] = ticks[0] + busy, ticks[1] + 5 - busy
        rows = [("", [sum(column) for column in zip(*self._ticks, strict=True)]), *enumerate(self._ticks)]
        text = "".join(f"cpu{core} {10**7 + busy} 0 0 {10**8 + idle} 0 0 0 0 0 0\n" for core, (busy, idle) in rows)
        (self.root / "proc/next").write_text(text)
        (self.root / "proc/next").replace(self.root / "proc/stat")


@dataclass
class Case:
    label: str
    command: list[str]
    env: dict[str, str]
    folder: Path | None = None  # of a recorder; None for a peer
    most_share: float | None = None


@dataclass
class Found:
    share: float
    resident_bytes: int
    disk_bytes_per_s: float


def disk_bytes(folder: Path | None) -> int:
    return sum(path.stat().st_size for path in folder.glob("*.wsg")) if folder else 0


@contextlib.contextmanager
def running(case: Case) -> Iterator[int]:
    output = subprocess.PIPE if case.folder else subprocess.DEVNULL
    with subprocess.Popen(
        case.command, env=os.environ | case.env, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL
    ) as process:
        try:
            if process.stdout and not process.stdout.readline():
                raise WorkerError(f"{case.label}: the recorder did not start")
            yield process.pid
        finally:
            if not case.folder:
                process.terminate()


def measure(cases: list[Case], hosts: list[MadeUpHost], seconds: float) -> list[Found]:
    def wait(duration_s: float) -> None:
        end = time.monotonic() + duration_s
        while time.monotonic() < end:
            for host in hosts:
                host.advance()
            time.sleep(0.04)

    with contextlib.ExitStack() as cleanup:
        started = [cleanup.enter_context(running(case)) for case in cases]
        wait(SETTLE_S)
        groups = [children_named(pid, SAMPLER) if c.folder else [pid] for c, pid in zip(cases, started, strict=True)]

        def read() -> list[tuple[float, int]]:
            return [(sum(map(cpu_seconds, pids)), disk_bytes(c.folder)) for c, pids in zip(cases, groups, strict=True)]

        began, before = time.monotonic(), read()
        wait(seconds)
        elapsed_s, after = time.monotonic() - began, read()
        return [
            Found(
                (b[0] - a[0]) / elapsed_s, sum(memory_bytes(p, "RssAnon") or 0 for p in pids), (b[1] - a[1]) / elapsed_s
            )
            for a, b, pids in zip(before, after, groups, strict=True)
        ]


class Bench:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.scratch, self._numbers = build, scratch, itertools.count()
        self.command = catalog.built(build, "bin/warpsight")

    def recorder(self, label: str, *options: str, most_share: float | None = None, **env: str) -> Case:
        folder = self.scratch / f"{next(self._numbers)}.data"
        command = [self.command, "record", "-o", str(folder), *options, "--", sys.executable, "-S", "-c", IDLE]
        return Case(label, command, env, folder, most_share)

    def tracks(self, case: Case, of_gpus: bool) -> int:
        command = [self.command, "report", "-i", str(case.folder), "--table", "counters", "--format", "json"]
        rows = json.loads(subprocess.check_output(command))
        return sum(1 for row in rows if row["device"] is not None or not of_gpus)

    def on_this_machine(self) -> list[Case]:
        host_only = "--telemetry=cpu,host,net,rdma,program,process,-process.gpu_memory,-process.sdma_busy"
        cases = [self.recorder("the host's collectors", host_only, most_share=0.01)]
        if shutil.which("top"):
            cases.append(Case("peer: top, at 10 Hz", ["top", "-b", "-d", "0.1"], {}))
        if shutil.which("nvidia-smi"):
            cases.append(self.recorder("the host's and one GPU's", "--telemetry-devices=0", most_share=0.03))
            fields = "utilization.gpu,memory.used,power.draw,temperature.gpu,clocks.sm"
            command = ["nvidia-smi", "-i", "0", f"--query-gpu={fields}", "--format=csv", "-lms", "100"]
            cases.append(Case("peer: nvidia-smi, five values at 10 Hz", command, {}))
        return cases

    def with_fake_gpus(self, count: int) -> Case:
        fakes = Path(catalog.built(self.build, "tests/fakes/nvml")).parent
        env = {"LD_LIBRARY_PATH": f"{fakes}:{fakes / 'nvml'}", "FAKE_GPUS": str(count)}
        return self.recorder(f"{count} fake GPUs", "--telemetry=gpu", "--telemetry-devices=all", most_share=None, **env)

    def show(self, title: str, cases: list[Case], found: list[Found], sizes: tuple[int, ...] = ()) -> bool:
        rows = []
        for index, (case, one) in enumerate(zip(cases, found, strict=True)):
            tracks = self.tracks(case, "GPU" in case.label) if case.folder else None
            if tracks == 0:
                raise WorkerError(f"{case.label}: nothing was sampled")
            row = [case.label, f"{one.share:.2%}", f"{one.resident_bytes / 1e6:.1f}"]
            rows.append(row + ([f"{one.disk_bytes_per_s:,.0f}", str(tracks)] if case.folder else ["", ""]))
            if sizes:
                added = (one.share - found[0].share) / (sizes[index] - sizes[0]) * 1e6 if index else None
                rows[-1].append("" if added is None else f"{added:.1f}")
        header = [title, "of one core", "private MB", "bytes on disk a second", "tracks"]
        print(tables.markdown(header + ["µs a second for each one more"] * bool(sizes), rows), end="\n\n", flush=True)
        return all(c.most_share is None or one.share <= c.most_share for c, one in zip(cases, found, strict=True))


def measure_costs(bench: Bench, seconds: int, made_up: bool) -> bool:
    cases = bench.on_this_machine()
    passed = bench.show("this machine", cases, measure(cases, [], seconds))
    if made_up:
        hosts = [MadeUpHost(bench.scratch / f"host-{count}", count) for count in CORES]
        cases = [
            bench.recorder(f"{count} cores", "--telemetry=cpu", f"--sysroot={host.root}")
            for count, host in zip(CORES, hosts, strict=True)
        ]
        bench.show("made-up hosts", cases, measure(cases, hosts, seconds), CORES)
        cases = [bench.with_fake_gpus(count) for count in GPUS]
        bench.show("fake NVML", cases, measure(cases, [], seconds), GPUS)
    return passed


def measure_slowdown(setup: Setup, name: str, seconds: int) -> list[str]:
    """One recorded process takes turns with its own samplers running and stopped, so processes can't drift apart."""
    with contextlib.closing(start_worker(setup, WORKLOADS[name], TOOLS[PRODUCT], PRODUCT)) as worker:
        worker.wait_ready()
        samplers = worker.helpers(SAMPLER)
        if not samplers:
            raise worker.error("no sampler of telemetry runs")
        iterations = max(1, round(TURN_S * 1e9 / worker.turn(WORKLOADS[name].iterations, setup.cores)))
        times: dict[bool, list[float]] = {False: [], True: []}
        end = time.monotonic() + seconds
        while len(times[True]) < 3 or time.monotonic() < end:
            for on in random.sample([False, True], 2):
                for pid in samplers:
                    os.kill(pid, signal.SIGCONT if on else signal.SIGSTOP)
                times[on].append(worker.turn(iterations, setup.cores))
    ratio = stats.slowdown([times[True]], [times[False]])
    interval = f"{ratio.value:.4f} ({ratio.low:.4f} to {ratio.high:.4f})"
    return [name, str(len(times[True])), f"{fmean(times[False]) / 1e6:.3f} ms", interval]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build", help="the build folder")
    add("--seconds", type=positive, default=10, help="for each table or workload (default 10)")
    add("--made-up", action="store_true", help="also on made-up hosts of 16 to 256 cores, and 1 to 8 fake GPUs")
    add("--slowdown", type=names_from(WORKLOADS), metavar="WORKLOADS", help="instead, time these, such as decode")
    args = parser.parse_args()
    print(f"GPU and driver: {describe_gpu()}; {os.cpu_count()} cores\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="telemetry.") as scratch:
        try:
            if not args.slowdown:
                return 0 if measure_costs(Bench(args.build.resolve(), Path(scratch)), args.seconds, args.made_up) else 1
            setup = Setup(args.build.resolve(), Path(scratch).resolve(), cores.reserve())
            rows = [measure_slowdown(setup, name, args.seconds) for name in args.slowdown]
            print(tables.markdown(["workload", "pairs", "traced", "with telemetry, over traced (95%)"], rows))
            return 0
        except (MissingError, WorkerError, OSError, subprocess.SubprocessError) as error:
            print(f"telemetry: {error}", file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(main())
