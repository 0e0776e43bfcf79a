"""The slices that an export draws over GPU work: regions and graph replays."""

from recordings import Flag
from timelines import ORIGIN, at, export_fixture  # noqa: F401


def eager(process, region, launched, start, end, thread=None, **columns):
    thread = thread or process.pid
    call = process.call(
        "cudaLaunchKernel", *at(launched, launched + 1), flags=Flag.LAUNCHES, region=region, thread=thread
    )
    process.kernel("k", *at(start, end), region=region, call=call, launched=ORIGIN + launched, **columns)


def replay(process, around, launched, nodes, graph=3):
    """`nodes` holds a captured path, a start, an end and a stream for each."""
    call = process.call("cudaGraphLaunch", *at(launched, launched + 1), flags=Flag.LAUNCHES, region=around)
    for node, (path, start, end, stream) in enumerate(nodes, 1):
        columns = {"call": call, "launched": ORIGIN + launched, "graph": graph, "node": node, "stream": stream}
        process.kernel("k", *at(start, end), region=around + path, **columns)


def regions(timeline, stream=7):
    slices = [piece for piece in timeline.of("gpu_region") if piece.track.name == f"GPU 0 stream {stream} regions"]
    assert all(piece.args["region"].split("/")[piece.depth :] == [piece.name] for piece in slices)
    return [(piece.args["region"], *piece.span) for piece in slices]


def two_steps(process):
    """The host is far ahead of the GPU, and the steps' kernels follow each other with no gap."""
    for host, gpu in ((0, 1000), (100, 1400)):
        process.range("step", *at(host, host + 90))
        for i in range(2):
            process.range(("step", "layer"), *at(host + 10 + 30 * i, host + 30 + 30 * i))
        eager(process, ("step", "layer"), host + 10, gpu, gpu + 100)
        eager(process, ("step", "layer"), host + 20, gpu + 100, gpu + 200)
        eager(process, ("step", "layer"), host + 50, gpu + 200, gpu + 300)
        eager(process, ("step",), host + 80, gpu + 350, gpu + 400)


def test_each_instance_of_a_range_is_one_slice(export):
    process = export.process()
    two_steps(process)
    eager(process, (), 300, 1800, 1900)
    timeline = export()
    assert regions(timeline) == [
        *(("step", 1000, 1400), ("step/layer", 1000, 1200), ("step/layer", 1200, 1300)),
        *(("step", 1400, 1800), ("step/layer", 1400, 1600), ("step/layer", 1600, 1700)),
    ]
    assert timeline.of("gpu_region")[0].args == {"region": "step", "kernels": 4, "gpu_ns": 350}
    assert len(timeline.of("kernel")) == 9


def test_ranges_before_the_time_asked_for_still_part_instances(export):
    two_steps(export.process())
    assert regions(export("--from", "1360ns", "--to", "1450ns")) == [
        ("step", 1350, 1400),
        ("step", 1400, 1500),
        ("step/layer", 1400, 1500),
    ]


def test_another_threads_range_does_not_cut_a_slice(export):
    process = export.process()
    process.range("step", *at(0, 100))
    process.range("step", *at(30, 130), thread=555)
    process.mark("step", ORIGIN + 35)
    eager(process, "step", 10, 1000, 1100)
    eager(process, "step", 40, 1050, 1150, thread=555, stream=8)
    eager(process, "step", 50, 1100, 1200)
    eager(process, "step", 60, 1200, 1300, thread=555)
    timeline = export()
    assert regions(timeline) == [("step", 1000, 1200), ("step", 1200, 1300)]
    assert regions(timeline, stream=8) == [("step", 1050, 1150)]


def test_inherited_regions_follow_the_main_threads_ranges(export):
    process = export.process()
    for host in (0, 100):
        process.range("step", *at(host, host + 90))
        eager(process, "step", host + 10, 1000 + host, 1040 + host)
        eager(process, "step", host + 20, 1050 + host, 1100 + host, thread=555, flags=Flag.INFERRED)
    assert regions(export()) == [("step", 1000, 1100), ("step", 1100, 1200)]


def test_captured_names_end_with_each_replay_and_outer_ranges_go_on(export):
    process = export.process()
    process.range("serve", *at(0, 100))
    for launched, gpu in ((10, 1000), (20, 1300)):
        paths = (("model", "attention"), ("model", "attention"), ("model", "mlp"))
        replay(process, ("serve",), launched, [(p, gpu + 100 * i, gpu + 100 * i + 100, 7) for i, p in enumerate(paths)])
    assert regions(export()) == [
        ("serve", 1000, 1600),
        *(("serve/model", 1000, 1300), ("serve/model/attention", 1000, 1200), ("serve/model/mlp", 1200, 1300)),
        *(("serve/model", 1300, 1600), ("serve/model/attention", 1300, 1500), ("serve/model/mlp", 1500, 1600)),
    ]


def test_a_region_yields_to_the_next_where_their_kernels_overlap(export):
    process = export.process()
    eager(process, ("step", "a"), 10, 1000, 1500)
    eager(process, ("step", "b"), 20, 1100, 1200)
    timeline = export()
    assert regions(timeline) == [("step", 1000, 1500), ("step/a", 1000, 1100), ("step/b", 1100, 1200)]
    assert timeline.only("a").args["gpu_ns"] == 500


def test_a_replay_is_one_slice_across_streams(export):
    process = export.process()
    replay(process, (), 10, [((), 1000, 1100, 7), ((), 1100, 1500, 8), ((), 1150, 1200, 7)])
    replay(process, (), 20, [((), 1120, 1130, 9), ((), 1600, 1700, 9)], graph=4)
    replay(process, (), 30, [((), 1500, 1600, 7)])
    eager(process, (), 40, 2000, 2100)
    slices = export().of("graph_replay")
    assert [(piece.name, piece.span, piece.track.name) for piece in slices] == [
        ("graph 3", (1000, 1500), "GPU 0 graph replays"),
        ("graph 4", (1120, 1700), "GPU 0 graph replays, lane 2"),
        ("graph 3", (1500, 1600), "GPU 0 graph replays"),
    ]
    assert slices[0].args == {"graph": 3, "call": 1, "nodes": 3, "kernels": 3, "gpu_ns": 550}


def test_more_replays_than_are_held_at_once(export):
    process, count = export.process(), 17000
    for i in range(count):
        replay(process, (), i * 10, [((), i * 10 + 2, i * 10 + 4, 7), ((), i * 10 + 5, i * 10 + 8, 7)])
    assert [piece.span for piece in export().of("graph_replay")] == [(i * 10 + 2, i * 10 + 8) for i in range(count)]
