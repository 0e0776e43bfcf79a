"""Counters on the simulated GPU, whose counters follow its work."""

import gc
import os
import subprocess
import sys
import time
import warnings

import fake_machine
import numpy
import pytest
from fake_machine import STREAM, fake_gpu, in_forked_child, on_fake_gpu

import warpsight

MS = 1_000_000
READ = "dram__bytes_read.sum"


def next_samples(counters):
    deadline = time.monotonic() + 30
    while not (samples := counters.poll()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return samples


@on_fake_gpu
def test_columns_by_name_add_up_to_the_work(gpu):
    before_ns = time.monotonic_ns()
    with warpsight.Counters(["gpu.sm_active", READ, READ], device=1) as counters:
        assert counters.hardware_bytes == gpu.counters_state(1).hardware_bytes > 0
        gpu.kernel("elsewhere", 5 * MS, STREAM)
        gpu.set_device(1)
        gpu.set_load(0.5, 0, 0, 0, 0)
        gpu.kernel("half", 20 * MS, STREAM)
        gpu.copy(fake_gpu.DEVICE_TO_DEVICE, 10**9, 10 * MS, STREAM)
        gpu.synchronize()
        time.sleep(0.005)
    samples = counters.poll()
    assert counters.units == {"gpu.sm_active": "%", READ: "B"}
    assert list(samples.columns()) == ["start_ns", "end_ns", "device", "gpu.sm_active", READ]
    assert {len(column) for column in samples.columns().values()} == {len(samples)}
    assert samples[READ].sum() == pytest.approx(10**9)
    assert samples["gpu.sm_active"] @ (samples.end_ns - samples.start_ns) / 100 == pytest.approx(10 * MS, rel=1e-3)
    assert before_ns < samples.start_ns[0] < samples.end_ns[-1] < time.monotonic_ns()
    assert (set(samples.device), samples.gaps, samples.expired) == ({1}, [], 0)
    assert (counters.poll(), counters.hardware_bytes) == (None, 0)
    assert READ in samples and "gpu.dram_read" not in samples
    with pytest.raises(KeyError, match="gpu.sm_active"):
        samples["gpu.dram_read"]


@on_fake_gpu
def test_columns_are_read_only_views_that_outlive_all_else(gpu):
    gpu.counters_number_samples(0, True)
    counters = warpsight.Counters(READ)
    samples = next_samples(counters)
    column = samples[READ]
    assert numpy.shares_memory(column, samples[READ]) and not column.flags.writeable
    del samples
    for _ in range(3):  # These would reuse the memory.
        next_samples(counters)
    del counters
    gc.collect()
    assert column.tolist() == [number + gpu.counters_mark(READ) for number in range(len(column))]


@on_fake_gpu
def test_the_last_to_detach_or_be_dropped_frees_the_hardware(gpu):
    first, second = warpsight.Counters(READ), warpsight.Counters("gpu.sm_active")
    first.detach()
    first.detach()
    assert gpu.counters_state().running
    del second
    state = gpu.counters_state()
    assert (state.enabled, state.initializations, state.deinitializations) == (0, 1, 1)


@on_fake_gpu
def test_gaps_and_expired_samples_are_told(gpu):
    warpsight.configure_counters(look_back_ns=500 * MS)
    with warpsight.Counters(READ) as counters:
        next_samples(counters)
        gpu.counters_trouble(0, fake_gpu.BREAK)
        while not (gaps := next_samples(counters).gaps):
            pass
        assert [round((end - start) / MS) for start, end in gaps] == [5]
        time.sleep(0.8)
    assert counters.poll().expired >= 250


@on_fake_gpu
def test_settings_are_fixed_once_and_a_later_change_warns(gpu):
    assert warpsight.counter_settings() == (MS, 10_000 * MS)
    for bad in 0, -1, 1, 10**15, 2**63, 2**64 + MS:
        with pytest.raises(ValueError, match="interval"):
            warpsight.configure_counters(interval_ns=bad)
    with pytest.raises(TypeError, match="look_back_ns"):
        warpsight.configure_counters(look_back_ns=1.5)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warpsight.configure_counters(interval_ns=2 * MS)
        warpsight.configure_counters(interval_ns=2 * MS)
    with pytest.warns(RuntimeWarning, match="interval_ns=2000000") as caught:
        warpsight.configure_counters(interval_ns=5 * MS)
    assert caught[0].filename == __file__
    assert warpsight.counter_settings().interval_ns == 2 * MS
    with warpsight.Counters(READ):
        assert gpu.counters_state().interval == 2 * MS


@on_fake_gpu
def test_each_refusal_has_its_own_exception(gpu):
    refusals = [
        (warpsight.MetricError, "metric", [], 0),
        (warpsight.MetricError, "dram__bytes_read", "dram__bytes_raed.sum", 0),
        (warpsight.TooManyPassesError, "lts__t_sector_hit_rate", [READ, "lts__t_sector_hit_rate.pct"], 0),
        (warpsight.NoDeviceError, "2", READ, 2),
        (ValueError, "device", READ, 2**32),
        (ValueError, "NUL", READ + "\0", 0),
        (TypeError, "str", [7], 0),
    ]
    for kind, words, metrics, device in refusals:
        with pytest.raises(kind, match=words):
            warpsight.Counters(metrics, device)
    os.environ["FAKE_COUNTERS"] = "no-permission"
    with pytest.raises(warpsight.CountersPermissionError, match="NVreg_RestrictProfilingToAdminUsers"):
        warpsight.Counters(READ)
    del os.environ["FAKE_COUNTERS"]
    os.environ["FAKE_FAULT"] = "cuptiPmSamplingDecodeData=999"
    with warpsight.Counters(READ) as counters, pytest.raises(warpsight.SamplerError):
        while True:
            next_samples(counters)


@on_fake_gpu
def test_another_process_has_the_gpu_until_it_exits(gpu):
    os.environ["FAKE_MACHINE"] = "machine"
    code = f"import warpsight; kept = warpsight.Counters({READ!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(warpsight.CountersBusyError):
            warpsight.Counters(READ)
        assert len(next_samples(warpsight.Counters(READ, device=1)))
        other.communicate(b"\n")
    assert other.returncode == 0
    assert len(next_samples(warpsight.Counters(READ)))


def refused_as_unsupported(gpu):
    with pytest.raises(warpsight.CountersUnsupportedError, match="CUPTI"):
        warpsight.Counters(READ)
    assert len(warpsight.measure(gpu.kernel, "traced", MS, STREAM)[1]) == 1


def test_an_old_cupti_traces_but_does_not_sample(tmp_path):
    fake_machine.run_body(tmp_path, refused_as_unsupported, cupti="12.1")


@on_fake_gpu
def test_a_forked_child_can_only_let_go(gpu):
    counters = warpsight.Counters(READ)
    samples = next_samples(counters)

    def child():
        with pytest.raises(warpsight.ForkedError):
            counters.poll()
        with pytest.raises(warpsight.ForkedError):
            warpsight.Counters(READ)
        counters.detach()
        assert samples[READ].sum() == 0

    in_forked_child(child)
    assert next_samples(counters).start_ns[0] >= samples.end_ns[-1]
