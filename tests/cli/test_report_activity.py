"""Attributing counters to kernels and regions, against a simulated GPU whose truth is known."""

import random
from typing import NamedTuple

import pytest
from recordings import Recording

US, MS = 1000, 1_000_000
PEAK = 3e12
START = 50 * MS


class Load(NamedTuple):
    sm: float
    issue: float
    tensor: float
    dram: float
    blocks: int = 1000


LOADS = {
    "copy": Load(95, 10, 0, 85),
    "gemm": Load(98, 30, 85, 20),
    "fma": Load(99, 85, 0, 2),
    "chase": Load(90, 5, 0, 10),
    "tiny": Load(0.8, 0.2, 0, 0, blocks=1),
}
VERDICTS = {
    "copy": "memory-bound",
    "gemm": "compute-bound",
    "fma": "compute-bound",
    "chase": "latency-bound",
    "tiny": "too small",
}
COLUMNS = ["sm_active", "tensor_active", "dram_bytes_per_s", "verdict", "confidence"]


class Gpu:
    """Runs kernels one after another, and samples them each millisecond."""

    def __init__(self, folder, seed=1):
        self.recording = Recording(folder / "warpsight.data")
        self.program = self.recording.stream()
        self.sampler = self.recording.stream(role="sampler", counter_interval_ns=MS)
        self.random = random.Random(seed)
        self.now, self.truth = START, []

    def run(self, name, ns, region=(), load=None, stream=None, recorded=True):
        load, end = load or LOADS[name], self.now + int(ns)
        if recorded:
            (stream or self.program).kernel(name, self.now, end, grid=(load.blocks, 1, 1), region=region)
        self.truth.append((self.now, end, load))
        self.now = end + US

    def idle(self, ns):
        self.now += int(ns)

    def write(self, noise=0.0, lag=0, jitter=0):
        """The counters see each kernel `lag` late, and each edge up to `jitter` off. `noise` is in percent."""
        samples = [[0.0] * 4 for _ in range(self.now // MS + 20)]
        for start, end, load in self.truth:
            start, end = (time + lag + self.random.randint(-jitter, jitter) for time in (start, end))
            for index in range(start // MS, end // MS + 1):
                share = max(min(end, (index + 1) * MS) - max(start, index * MS), 0) / MS
                samples[index] = [old + share * value for old, value in zip(samples[index], load, strict=False)]
        for index, exact in enumerate(samples[1:], 1):
            sm, issue, tensor, dram = (
                min(max(value + self.random.gauss(0, noise), 0), 100) if value else 0 for value in exact
            )
            times = index * MS, (index + 1) * MS
            for name, value in {"sm_active": sm, "sm_issue": issue, "tensor_active": tensor, "dram_busy": dram}.items():
                self.sampler.sample(f"gpu.{name}", *times, value)
            self.sampler.sample("gpu.dram_read", *times, dram / 100 * PEAK * 0.75, "B/s")
            self.sampler.sample("gpu.dram_write", *times, dram / 100 * PEAK * 0.25, "B/s")
        self.recording.write()


@pytest.fixture
def gpu(tmp_path):
    return Gpu(tmp_path)


def kernels(warpsight, *options):
    return {row["name"]: row for row in warpsight.table("kernels", *options)}


def regions(warpsight, *options):
    return {row["path"]: row for row in warpsight.table("regions", *options)}


def miss(row, load):
    """The largest error of the figures that are shown, in percent of the full range."""
    dram = row["dram_bytes_per_s"] and row["dram_bytes_per_s"] / PEAK * 100
    pairs = (row["sm_active"], load.sm), (row["tensor_active"], load.tensor), (dram, load.dram)
    return max((abs(shown - truth) for shown, truth in pairs if shown is not None), default=0)


def assert_never_confidently_wrong(rows, loads=LOADS):
    for name, row in rows.items():
        if row["confidence"] in ("high", "medium"):
            assert miss(row, loads[name]) < (6 if row["confidence"] == "high" else 14), row
            assert row["verdict"] == VERDICTS.get(name, row["verdict"]), row


def test_without_counters_all_is_null(warpsight, gpu):
    gpu.run("tiny", MS, "step")
    gpu.recording.write()
    for row in (*warpsight.table("kernels"), *warpsight.table("regions")):
        assert [row[name] for name in COLUMNS] == [None] * 5


@pytest.mark.parametrize(("lag", "jitter"), [(0, 0), (MS, 0), (-MS, 0), (0, MS)])
def test_long_kernels_are_measured(warpsight, gpu, lag, jitter):
    for name in [*LOADS] * 3:
        gpu.run(name, 30.3 * MS, ("step", name))
    gpu.write(noise=1, lag=lag, jitter=jitter)
    by_region = regions(warpsight)
    for name, row in kernels(warpsight).items():
        assert (row["verdict"], row["confidence"], row["basis"]) == (VERDICTS[name], "high", "measured")
        assert miss(row, LOADS[name]) < 1 and row["other_process"] is None
        assert by_region[f"step/{name}"]["verdict"] == VERDICTS[name]
    assert (by_region["step"]["confidence"], by_region["step/chase"]["confidence"]) == ("low", "high")
    assert miss(by_region["step"], Load(*(sum(values) / 5 for values in zip(*LOADS.values(), strict=True)))) < 1


@pytest.mark.parametrize("lag", [0, 130 * US, -700 * US, MS])
def test_short_kernels_are_estimated(warpsight, gpu, lag):
    for _ in range(3000):
        gpu.run(gpu.random.choice([*LOADS]), gpu.random.uniform(50, 400) * US)
    gpu.write(noise=2, lag=lag)
    for name, row in kernels(warpsight).items():
        assert (row["verdict"], row["basis"]) == (VERDICTS[name], "estimated")
        assert row["confidence"] in ("high", "medium") and miss(row, LOADS[name]) < 2


@pytest.mark.parametrize("seed", range(8))
def test_repeating_steps_with_wrong_dates_are_never_confidently_wrong(warpsight, tmp_path, seed):
    gpu = Gpu(tmp_path, seed)
    scale = gpu.random.choice([20, 100, 300, 1000, 3000]) * US
    step = [(name, gpu.random.uniform(0.5, 1.5) * scale) for name in gpu.random.sample([*LOADS], 2 + seed % 4)]
    pause = gpu.random.choice([0, scale])
    while gpu.now < 500 * MS:
        for name, ns in step:
            gpu.run(name, ns)
        gpu.idle(pause)
    gpu.write(noise=2, lag=gpu.random.randint(-MS, MS) // 2, jitter=min(scale // 3, MS // 2) * (seed % 3 == 0))
    assert_never_confidently_wrong(kernels(warpsight))


@pytest.mark.parametrize("lag", [0, 301 * US])
def test_a_lag_that_swaps_two_kernels_does_not_swap_their_verdicts(warpsight, gpu, lag):
    for name in ["copy", "gemm"] * 2000:
        gpu.run(name, 300 * US)
    gpu.write(noise=2, lag=lag)
    assert_never_confidently_wrong(kernels(warpsight))


def test_kernels_in_fixed_proportion_are_unknown_but_their_region_is_not(warpsight, gpu):
    for _ in range(40):
        for _ in range(gpu.random.randint(50, 150)):
            gpu.run("copy", 6 * US, ("pair", "copy"))
            gpu.run("gemm", 6 * US, ("pair", "gemm"))
            gpu.run("tiny", 3 * US, ("pair", "tiny"))
        gpu.run("fma", gpu.random.uniform(0.5, 1.5) * MS)
    gpu.write(noise=1)
    rows, by_region = kernels(warpsight), regions(warpsight)
    for row in rows["copy"], rows["gemm"], by_region["pair/copy"]:
        assert [row[name] for name in COLUMNS] == [None] * 5
    assert (rows["tiny"]["verdict"], rows["tiny"]["basis"], rows["tiny"]["sm_active"]) == ("too small", "grid", None)
    assert rows["fma"]["verdict"] == "compute-bound" and miss(rows["fma"], LOADS["fma"]) < 2
    assert by_region["pair"]["confidence"] and miss(by_region["pair"], Load(77.4, 0, 34, 42)) < 2


def test_thousands_of_names_over_many_excerpts(warpsight, gpu):
    loads = {f"k{i}": Load(*(gpu.random.uniform(0, 100) for _ in range(4))) for i in range(3000)}
    names = [*loads]
    for _ in range(20_000):
        name = gpu.random.choice(names[:20] if gpu.random.random() < 0.6 else names)
        gpu.run(name, gpu.random.uniform(0.2, 1.6) * MS, load=loads[name])
    gpu.write(noise=1)
    rows = kernels(warpsight)
    assert_never_confidently_wrong(rows, loads)
    assert all(rows[name]["sm_active"] is not None and miss(rows[name], loads[name]) < 3 for name in names[:20])


def test_filters_select_work_and_the_rest_still_explains_its_samples(warpsight, gpu):
    for _ in range(1500):
        region, load = gpu.random.choice([("a", "copy"), ("b", "gemm")])
        gpu.run("generic", gpu.random.uniform(100, 600) * US, region, LOADS[load])
    late = gpu.now
    gpu.run("generic", 50 * MS, "a", LOADS["fma"])
    gpu.write()
    assert miss(kernels(warpsight, "--region", "b")["generic"], LOADS["gemm"]) < 1
    assert miss(kernels(warpsight, "--from", f"{late}ns")["generic"], LOADS["fma"]) < 1
    assert miss(regions(warpsight, "--to", f"{late - 5 * MS}ns", "--process", "100")["a"], LOADS["copy"]) < 1


@pytest.mark.parametrize("tracing", [True, False])
def test_activity_without_recorded_work_shows_another_process(warpsight, gpu, tracing):
    for _ in range(3):
        start = gpu.now
        gpu.run("copy", 20 * MS)
        if not tracing:
            gpu.program.window(start, gpu.now)
        gpu.run("gemm", 20 * MS, recorded=False)
    gpu.write()
    row = kernels(warpsight)["copy"]
    assert (row["other_process"], row["confidence"]) == (("unrecorded", "low") if tracing else (None, "high"))
    assert ("was not recorded" in " ".join(warpsight.run("report").stdout.split())) == tracing


def test_recorded_processes_on_one_gpu_are_attributed_together(warpsight, gpu):
    other = gpu.recording.stream()
    for _ in range(1000):
        gpu.run("copy", gpu.random.uniform(100, 900) * US)
        gpu.run("gemm", gpu.random.uniform(100, 900) * US, stream=other)
    gpu.write(noise=1)
    (row,) = kernels(warpsight, "--process", "100").values()
    assert (row["verdict"], row["other_process"]) == ("memory-bound", "recorded") and miss(row, LOADS["copy"]) < 1


def test_a_kernel_that_shares_its_time_with_another_process_is_not_surely_latency_bound(warpsight, gpu):
    other = gpu.recording.stream()
    for _ in range(5):
        other.kernel("tiny", gpu.now, gpu.now + 60 * MS, grid=(1, 1, 1))
        gpu.run("copy", 30 * MS, load=Load(48, 5, 0, 42))  # every other turn is its own
        gpu.run("tiny", 30 * MS, recorded=False)
    gpu.write()
    row = kernels(warpsight)["copy"]
    assert (row["verdict"], row["confidence"], row["other_process"]) == ("latency-bound", "low", "recorded")


def test_small_launches_that_fill_the_chip_are_not_surely_too_small(warpsight, gpu):
    gpu.run("side by side", 100 * MS, "streams", Load(95, 45, 0, 10, blocks=8))
    gpu.idle(10 * MS)
    gpu.run("hungry", 3.5 * MS, load=Load(40, 5, 0, 60.2, blocks=60))
    gpu.write()
    assert regions(warpsight)["streams"]["verdict"] == "latency-bound"
    row = kernels(warpsight)["hungry"]
    assert (row["verdict"], row["confidence"]) == ("too small", "low")
