"""measure and bench on the simulated GPU."""

import dataclasses
import itertools
import threading
import time

import pytest
from fake_machine import STREAM, US, in_forked_child, on_fake_gpu, run_body

import warpsight


def assert_timing_works(gpu):
    assert [kernel[:3] for kernel in warpsight.measure(gpu.kernel, "next", US, STREAM)[1]] == [("next", 0, US)]


@on_fake_gpu
def test_measure_gives_the_result_and_the_kernels_in_order_of_launch(gpu):
    def work(first, *, second):
        gpu.kernel("_Z4slowi", first, STREAM)
        gpu.memset(64, US, STREAM)
        gpu.set_device(1)
        gpu.kernel("quick", second, STREAM)
        return "result"

    assert warpsight.cupti_interface() is None
    gpu.kernel("before", US, STREAM)
    before_ns = time.monotonic_ns()
    result, kernels = warpsight.measure(work, 2000 * US, second=US)
    assert (result, kernels.total_ns) == ("result", 2001 * US)
    assert [(k.name, k.device, k.duration_ns) for k in kernels] == [("slow(int)", 0, 2000 * US), ("quick", 1, US)]
    assert all(before_ns <= k.launched_ns <= k.start_ns for k in kernels)
    assert warpsight.measure(int) == (0, [])
    assert warpsight.cupti_interface() == "classic"


@on_fake_gpu
def test_measure_waits_for_asynchronous_arguments_and_results(gpu):
    class Later:
        def __init__(self, name):
            thread = threading.Timer(0.02, gpu.kernel, (name, US, STREAM))
            thread.start()
            self.thread = thread

        def block_until_ready(self):
            self.thread.join()

    @dataclasses.dataclass
    class Holder:
        inside: object

    def work(_):
        cycle = [Holder({"key": (Later("result"),)}), Later]
        cycle.append(cycle)
        return cycle

    assert [kernel.name for kernel in warpsight.measure(work, Later("argument"))[1]] == ["result"]


@on_fake_gpu
def test_each_error_has_its_class_and_the_next_timing_works(gpu):
    def two(then=lambda: None):
        gpu.kernel("k", US, STREAM)
        then()
        gpu.kernel("k", US, STREAM)

    def interrupt():
        raise KeyboardInterrupt

    failures = [
        (KeyboardInterrupt, lambda: warpsight.measure(two, interrupt)),
        (warpsight.TimingNestedError, lambda: warpsight.measure(warpsight.measure, two)),
        (warpsight.NotTimingError, warpsight.stop_timing),
        (warpsight.RecordsDroppedError, lambda: warpsight.measure(two, most_kernels=1)),
        (warpsight.RecordsDroppedError, lambda: warpsight.measure(two, lambda: gpu.drop_records(1))),
    ]
    for kind, fail in failures:
        with pytest.raises(kind):
            fail()
        assert_timing_works(gpu)

    assert gpu.other_tool_subscribe("rival", False) == 0
    for start in warpsight.start_timing, warpsight.NodeTimer, warpsight.record:
        with pytest.raises(warpsight.CuptiBusyError):
            start()
    gpu.other_tool_unsubscribe()
    assert_timing_works(gpu)


@on_fake_gpu
def test_a_refused_start_or_a_fork_leaves_the_running_timing_alone(gpu):
    warpsight.start_timing(finalize=True)
    gpu.kernel("k", US, STREAM)
    with pytest.raises(warpsight.TimingNestedError):
        warpsight.measure(int)
    in_forked_child(lambda: pytest.raises(warpsight.NotTimingError, warpsight.stop_timing))
    assert len(warpsight.stop_timing()) == 1
    assert gpu.cupti_state().finalizations == 1
    assert_timing_works(gpu)


def share_cupti(gpu):
    assert gpu.other_tool_subscribe("neighbour", True) == 0
    assert_timing_works(gpu)
    assert warpsight.cupti_interface() == "several"


def test_a_new_cupti_is_shared_with_another_tool(tmp_path):
    run_body(tmp_path, share_cupti, several=True)


@on_fake_gpu
def test_bench_gives_median_and_spread_for_each_kernel_and_in_total(gpu):
    lengths = iter([900, 900, 10, 50, 20, 40, 30])

    def work(stream):
        gpu.kernel("varies\x1b", next(lengths) * US, stream)
        gpu.kernel("twice", 2 * US, stream)
        gpu.kernel("twice", 2 * US, stream + 1)

    result = warpsight.bench(work, STREAM, warmup=2, repeat=5)
    assert result.samples_ns == (14 * US, 54 * US, 24 * US, 44 * US, 34 * US)
    assert (result.median_ns, result.spread_ns) == (34 * US, 20 * US)
    assert repr(result).splitlines() == [
        "     median     spread        min        max  launches  GPU  kernel",
        "   30.00 us   20.00 us   10.00 us   50.00 us         1    0  varies?",
        "    2.00 us       0 ns    2.00 us    2.00 us         2    0  twice",
        "   34.00 us   20.00 us   14.00 us   54.00 us         3       total of a run (5 runs, L2 warm)",
    ]
    assert warpsight.bench(gpu.kernel, "k", US, STREAM, repeat=1).spread_ns is None
    assert repr(warpsight.bench(int, repeat=3)) == "no kernels in 3 runs"
    with pytest.raises(ValueError, match="repeat must be at least 1"):
        warpsight.bench(int, repeat=0)


class DriverWithMemory:
    """Adds memory to the fake driver. Its memsets are slow, and on a stream that no other waits for."""

    CACHE_BYTES = 50 << 20

    def __init__(self, gpu):
        self.gpu, self.allocated, self.allocation_status = gpu, [], 0

    def __getattr__(self, name):
        return getattr(self.gpu.library, name)

    def cuDeviceGetAttribute(self, value, _attribute, _device):
        value._obj.value = self.CACHE_BYTES
        return 0

    def cuMemAlloc_v2(self, _address, size):
        self.allocated += [] if self.allocation_status else [size.value]
        return self.allocation_status

    def cuMemFree_v2(self, _address):
        self.allocated.pop()

    def cuMemsetD8_v2(self, _address, _byte, size):
        assert self.CACHE_BYTES <= size.value <= self.allocated[-1]
        self.gpu.memset(size.value, 3000 * US, 1)
        return 0


@on_fake_gpu
def test_bench_flushes_the_right_gpu_before_each_run_and_does_not_count_it(gpu):
    from warpsight import _l2_flush

    driver = DriverWithMemory(gpu)
    _l2_flush._driver = lambda: driver
    gpu.set_device(1)
    with warpsight.NodeTimer(["kernel", "memset"]) as timer:
        result = warpsight.bench(gpu.kernel, "k", 1000 * US, STREAM, warmup=0, repeat=3, flush_l2=True)
        spans = timer.drain(flush=True)
    assert result.samples_ns == (1000 * US,) * 3
    work = sorted(zip(spans.start_ns, spans.end_ns, spans.kind, strict=True))
    assert [warpsight.SpanKind(kind).name for *_, kind in work] == ["KERNEL"] + ["MEMSET", "KERNEL"] * 3
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(work))
    assert (set(spans.device), driver.allocated) == ({1}, [])

    driver.allocation_status = 2
    with pytest.raises(warpsight.Error, match="cuMemAlloc_v2.*flush_l2=False"):
        warpsight.bench(gpu.kernel, "k", US, STREAM, flush_l2=True)
    assert len(warpsight.bench(gpu.kernel, "k", US, STREAM).samples_ns) >= 5
