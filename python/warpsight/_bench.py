"""Runs a function many times, and sums up its kernels' times on the GPU."""

import bisect
import contextlib
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _library
from ._common import synchronize
from ._kernel_timer import KernelTimes, measure, wait_for
from ._l2_flush import l2_flusher

_FEWEST_RUNS, _MOST_RUNS, _BUDGET_NS = 5, 100, 10**9
_NAME_WIDTH = 72


def _duration(ns: float) -> str:
    for unit, size in ("s", 1e9), ("ms", 1e6), ("us", 1e3):
        if ns >= size:
            return f"{ns / size:.2f} {unit}"
    return f"{ns:.0f} ns"


def _shown(name: str) -> str:
    text = "".join(character if character.isprintable() else "?" for character in name.removeprefix("void "))
    return text if len(text) <= _NAME_WIDTH else text[: _NAME_WIDTH - 3] + "..."


@dataclass(frozen=True, repr=False)
class Durations:
    """Times in the order in which they were taken."""

    samples_ns: tuple[int, ...]

    @property
    def median_ns(self) -> float:
        return statistics.median(self.samples_ns)

    @property
    def spread_ns(self) -> float | None:
        """The interquartile range, which holds the middle half of the samples. One sample has none."""
        if len(self.samples_ns) < 2:
            return None
        low, _, high = statistics.quantiles(self.samples_ns, method="inclusive")
        return high - low

    @property
    def min_ns(self) -> int:
        return min(self.samples_ns)

    @property
    def max_ns(self) -> int:
        return max(self.samples_ns)

    def _cells(self) -> str:
        figures = self.median_ns, self.spread_ns, self.min_ns, self.max_ns
        return "".join(f"{'-' if ns is None else _duration(ns):>11}" for ns in figures)

    def __repr__(self) -> str:
        return f"<median {_duration(self.median_ns)} of {len(self.samples_ns)}>"


@dataclass(frozen=True, repr=False)
class KernelDurations(Durations):
    """One kernel on one device, with a sample for each launch."""

    name: str
    device: int
    launches_per_run: float

    def __repr__(self) -> str:
        return f"<{_shown(self.name)} on GPU {self.device}: {super().__repr__()[1:]}"


@dataclass(frozen=True, repr=False)
class Benchmark(Durations):
    """Each sample is the sum of one run's kernel times. `kernels` are in order of their first launch."""

    kernels: tuple[KernelDurations, ...]
    flushed_l2: bool

    def __repr__(self) -> str:
        runs = len(self.samples_ns)
        if not self.kernels:
            return f"no kernels in {runs} runs"
        heading = "".join(f"{word:>11}" for word in ("median", "spread", "min", "max"))
        launches = sum(kernel.launches_per_run for kernel in self.kernels)
        lines = [f"{heading}  launches  GPU  kernel"]
        lines += [f"{k._cells()}{k.launches_per_run:>10g}{k.device:>5}  {_shown(k.name)}" for k in self.kernels]
        cache = "L2 flushed" if self.flushed_l2 else "L2 warm"
        lines.append(f"{self._cells()}{launches:>10g}       total of a run ({runs} runs, {cache})")
        return "\n".join(lines)


def _summarize(kernels: KernelTimes, run_starts_ns: Sequence[int], flushed_l2: bool) -> Benchmark:
    totals = [0] * len(run_starts_ns)
    samples: dict[tuple[str, int], list[int]] = {}
    for kernel in kernels:
        run = bisect.bisect_right(run_starts_ns, kernel.launched_ns or kernel.start_ns, lo=1) - 1
        totals[run] += kernel.duration_ns
        samples.setdefault((kernel.name, kernel.device), []).append(kernel.duration_ns)
    each = (KernelDurations(tuple(times), *key, len(times) / len(totals)) for key, times in samples.items())
    return Benchmark(tuple(totals), tuple(each), flushed_l2)


def bench(
    fn: Callable[..., object],
    /,
    *args: Any,
    warmup: int = 5,
    repeat: int | None = None,
    flush_l2: bool = False,
    **kwargs: Any,
) -> Benchmark:
    """Times the kernels of `fn(*args, **kwargs)`, each run on an idle GPU. Launches, gaps and copies are not counted.

    warmup: untimed runs that come first, to compile, tune and fill caches.
    repeat: timed runs. By default 100, or as many as fit in a second, but at least 5.
    flush_l2: empty the L2 cache before each run. One more untimed run finds the GPUs that `fn` uses.
    """
    warmup = _library.whole_number("warmup", warmup, least=0)
    fewest, most = (_FEWEST_RUNS, _MOST_RUNS) if repeat is None else (_library.whole_number("repeat", repeat),) * 2

    def run() -> None:
        wait_for(fn(*args, **kwargs))
        synchronize()

    def timed_runs(flushes: Sequence[Callable[[], None]]) -> list[int]:
        starts_ns: list[int] = []
        deadline_ns = time.monotonic_ns() + _BUDGET_NS
        while len(starts_ns) < fewest or (len(starts_ns) < most and time.monotonic_ns() < deadline_ns):
            for flush in flushes:
                flush()
            starts_ns.append(time.monotonic_ns())
            run()
        return starts_ns

    wait_for((args, kwargs))
    for _ in range(warmup):
        run()
    devices = {kernel.device for kernel in measure(run)[1]} if flush_l2 else set()
    with contextlib.ExitStack() as cleanup:
        starts_ns, kernels = measure(timed_runs, [cleanup.enter_context(l2_flusher(device)) for device in devices])
    return _summarize(kernels, starts_ns, flush_l2)
