"""NodeTimer on the simulated GPU, whose work has exactly the length that it is given."""

import gc
import time

import numpy
import pytest
from fake_machine import STREAM, US, capture, in_forked_child, on_fake_gpu

import warpsight


def layer(gpu):
    with warpsight.region("layer"):
        for name, length in ("attention", 3 * US), ("mlp", 5 * US):
            with warpsight.region(name):
                gpu.kernel(name, length, STREAM)


def lengths(timer):
    warpsight.synchronize()
    return {name: spans.duration_ns.tolist() for name, spans in timer.drain_annotated(flush=True).items()}


@on_fake_gpu
def test_a_drain_gives_every_column_and_starts_afresh(gpu):
    with warpsight.NodeTimer() as timer:
        graph = capture(gpu, lambda: layer(gpu))
        before_ns = time.monotonic_ns()
        gpu.graph_launch(graph, STREAM)
        gpu.graph_launch(graph, STREAM)
        gpu.set_device(1)
        gpu.kernel("eager", 9 * US, 3)
        warpsight.synchronize()
        spans = timer.drain(flush=True)
        empty = timer.drain(flush=True)
        assert timer.drain_annotated() == {}
    assert (len(spans), spans.lost, spans.untimed) == (5, 0, 0)
    order = numpy.lexsort((spans.start_ns, spans.device))
    columns = {name: column[order].tolist() for name, column in spans.columns().items()}
    assert columns["node"] == [gpu.graph_node_id(graph, index) for index in (0, 1, 0, 1)] + [0]
    assert spans.duration_ns[order].tolist() == [3 * US, 5 * US, 3 * US, 5 * US, 9 * US]
    assert (columns["stream"], columns["device"]) == ([STREAM] * 4 + [3], [0] * 4 + [1])
    assert columns["kind"] == [warpsight.SpanKind.KERNEL] * 5
    first, _, second, _, _ = columns["replay"]
    assert columns["replay"] == [first, first, second, second, 0] and 0 < first < second
    assert before_ns <= min(columns["start_ns"]) < max(columns["end_ns"]) <= time.monotonic_ns()
    assert [(len(c), c.dtype) for c in empty.columns().values()] == [(0, c.dtype) for c in spans.columns().values()]


@on_fake_gpu
def test_columns_are_views_that_keep_their_memory_until_the_last_goes(gpu):
    from warpsight._spans import Drained

    freed, free = [], Drained._free
    Drained._free = lambda pointer: freed.append(free(pointer))
    with warpsight.NodeTimer() as timer:
        layer(gpu)
        warpsight.synchronize()
        groups = timer.drain_annotated(flush=True)
    view = groups["mlp"].end_ns[:1]
    assert numpy.shares_memory(view, groups.all.end_ns) and not view.flags.writeable
    value = int(view[0])
    del groups, timer
    assert (len(freed), view[0]) == (0, value)
    del view
    assert len(freed) == 1


@on_fake_gpu
def test_names_come_from_capture_labels_and_eager_regions(gpu):
    innermost, path, unnamed = (warpsight.NodeTimer(eager_names=how) for how in ("innermost", "path", None))
    layer(gpu)
    assert lengths(innermost) == {"attention": [3 * US], "mlp": [5 * US]}
    assert lengths(path) == {"layer/attention": [3 * US], "layer/mlp": [5 * US]}
    assert lengths(unnamed) == {"": [3 * US, 5 * US]}
    graph = capture(gpu, lambda: layer(gpu))
    warpsight.label_node(numpy.uint64(gpu.graph_node_id(graph, 1)), "labelled")
    gpu.graph_launch(graph, STREAM)
    assert lengths(innermost) == {"layer/attention": [3 * US], "labelled": [5 * US]}


@on_fake_gpu
def test_only_the_kinds_asked_for_are_given(gpu):
    timers = [warpsight.NodeTimer(kinds) for kinds in ("peer_copy", ["copy", "memset", "copy"])]
    gpu.kernel("k", 1 * US, STREAM)
    gpu.copy(1, 64, 2 * US, STREAM)
    gpu.peer_copy(1, 64, 3 * US, STREAM)
    gpu.memset(64, 4 * US, STREAM)
    assert list(map(lengths, timers)) == [{"": [3 * US]}, {"": [2 * US, 4 * US]}]
    for kinds in "kernels", ["kernel", "runtime"], []:
        with pytest.raises(ValueError, match="the kinds are kernel, copy, peer_copy, memset"):
            warpsight.NodeTimer(kinds)
    for option in {"eager_names": "outer"}, {"most_spans": -1}, {"most_spans": 1.5}, {"resolver": {}}:
        with pytest.raises((TypeError, ValueError), match=next(iter(option))):
            warpsight.NodeTimer(**option)


@on_fake_gpu
def test_a_resolver_is_asked_once_a_node_and_may_decline(gpu):
    asked = []

    def resolve(node):
        asked.append(node)
        return f"node {len(asked)}" if node == gpu.graph_node_id(graph, 0) else None

    timer = warpsight.NodeTimer(resolver=resolve)
    graph = capture(gpu, lambda: layer(gpu))
    for _ in range(2):
        gpu.graph_launch(graph, STREAM)
        assert lengths(timer) == {"node 1": [3 * US], "layer/mlp": [5 * US]}
    assert len(asked) == 2


@on_fake_gpu
def test_a_resolvers_failure_surfaces_and_loses_nothing(gpu):
    failures = {KeyError: {}.__getitem__, TypeError: lambda _: 3, ValueError: lambda _: timer.close()}
    for cause, resolver in failures.items():
        timer = warpsight.NodeTimer(resolver=resolver)
        graph = capture(gpu, lambda: layer(gpu))
        gpu.graph_launch(graph, STREAM)
        with pytest.raises(warpsight.ResolverError) as caught:
            lengths(timer)
        assert isinstance(caught.value.__cause__, cause)
        assert set(caught.value.spans) == {"layer/attention", "layer/mlp"}
        gpu.graph_launch(graph, STREAM)
        assert len(lengths(timer)) == 2


@on_fake_gpu
def test_what_does_not_fit_or_has_no_time_is_counted(gpu):
    timer = warpsight.NodeTimer(most_spans=4)
    for _ in range(10):
        gpu.kernel("k", US, STREAM)
    gpu.kernel_dated("k", 0, 0, STREAM)
    warpsight.synchronize()
    groups = timer.drain_annotated(flush=True)
    assert (len(groups.all), groups.lost, groups.untimed) == (4, 6, 1)


@on_fake_gpu
def test_a_timer_closes_when_dropped_and_is_inert_once_closed_or_forked(gpu):
    gc.disable()
    gpu.kernel("k", US, STREAM)
    timer = warpsight.NodeTimer(resolver=str)
    assert gpu.cupti_state().kinds
    del timer
    assert not gpu.cupti_state().kinds

    def child():
        with pytest.raises(warpsight.ForkedError, match="parent"):
            timer.drain()
        timer.close()
        with warpsight.region("harmless"):
            pass

    with warpsight.NodeTimer() as timer:
        layer(gpu)
        in_forked_child(child)
        assert len(lengths(timer)) == 2
    timer.close()
    with pytest.raises(ValueError, match="has ended"):
        timer.drain()


@on_fake_gpu
def test_a_timer_with_a_budget_gets_a_weighted_sample_beside_one_that_gets_all(gpu):
    with warpsight.NodeTimer(budget=0.001) as thrifty, warpsight.NodeTimer() as full:
        graph = capture(gpu, lambda: [layer(gpu) for _ in range(50)])
        for _ in range(400):
            for _ in range(10):
                gpu.graph_launch(graph, STREAM)
            time.sleep(0.001)
        warpsight.synchronize()
        some, everything = thrifty.drain_annotated(flush=True), full.drain(flush=True)
    assert len(everything) == 400_000 and set(everything.weight) == {1} and some.lost == 0
    assert set(numpy.unique(some.all.replay, return_counts=True)[1]) == {100} and len(some.all) < 200_000
    assert some["layer/mlp"].weight.sum() == some["layer/attention"].weight.sum() and some.all.weight.min() >= 1
    with pytest.raises(warpsight.Error, match=r"such as 0\.01"):
        warpsight.NodeTimer(budget=5)
