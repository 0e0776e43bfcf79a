"""What a torch.profiler trace's events become."""

import csv
import gzip
import json
import random
import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import pytest
from conftest import BUILD, ROOT
from kineto_traces import Trace, outside_trace, training
from recordings import Flag, read, rows

CAPTURED = ROOT / "tests/cli/h100-kineto"
EPOCH_NS = 1_751_410_836_123_456_789


@pytest.fixture
def converted(warpsight):
    def convert(trace):
        path = trace.write(warpsight.folder / "trace.json") if isinstance(trace, Trace) else trace
        warpsight.run("export", "-i", path, "--format", "recording", "-o", "kept")
        return warpsight.folder / "kept"

    return convert


@pytest.mark.parametrize(
    ("name", "kernels", "others", "kernel_ns", "busy_ns", "span_ns"),
    [
        ("tracelens/h100_bert", 60, 1, 307197, 309437, 3907825),
        ("tracelens/mi300_bert", 60, 1, 388344, 390748, 3495976),
        ("tracelens/vllm_graph", 425, 9, 10674517, 10717708, 10743181),
        ("tracelens/b200_overlaps", 768, 161, 10862916, 11596482, 84487178),
        ("kineto/resnet50_2021", 8772, 324, 591532000, 603558000, 996477000),
        ("hta/two_ranks/rank-0", 1154, 50, 606519000, 547656000, 1222847000),
        ("hta/two_ranks/rank-1", 1104, 50, 651026000, 580050000, 1231186000),
        ("hta/cpu_only", 0, 0, 0, 0, 0),
    ],
)
def test_published_traces_give_their_figures(warpsight, name, kernels, others, kernel_ns, busy_ns, span_ns):
    path = outside_trace(f"{name}.json.gz")
    row = warpsight.summary("-i", path)
    assert (row["kernels"], row["copies"] + row["memsets"], row["complete"]) == (kernels, others, True)
    assert (row["kernel_ns"], row["busy_ns"], row["span_ns"]) == (kernel_ns, busy_ns, span_ns)
    assert "warning" not in warpsight.run("report", "-i", path).stderr


def test_a_published_amd_trace_has_its_model_and_its_graph(warpsight):
    (device,) = warpsight.table("devices", "-i", outside_trace("tracelens/mi300_bert.json.gz"))
    assert "AMD Instinct MI300X VF" in device.values()
    assert len(warpsight.table("replays", "-i", outside_trace("tracelens/vllm_graph.json.gz"))) == 1


def events_in(path):
    return json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]


def test_work_of_a_real_trace_belongs_to_the_operator_that_the_trace_names(converted):
    events = events_in(CAPTURED / "synchronisation.json.gz")
    operators = {event["args"]["External id"]: event["name"] for event in events if event.get("cat") == "cpu_op"}
    expected = {
        event["args"]["correlation"]: (operators[event["args"]["External id"]], event["dur"] * 1000)
        for event in events
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")
    }
    folder = converted(CAPTURED / "synchronisation.json.gz")
    work = rows(folder, "work")
    assert len(work) == 128 and {row["region"][0] for row in work} == {"ProfilerStep"}
    assert {row["call"]: (row["region"][-1], row["end"] - row["start"]) for row in work} == expected
    assert Counter((row["type"], row["stream"]) for row in rows(folder, "wait")) == {
        ("host_stream", 7): 32,
        ("host_device", 0): 1,
    }


def test_replays_of_a_real_trace_are_of_one_graph(warpsight):
    events = events_in(CAPTURED / "decode-graph.json.gz")
    launches = {event["args"]["correlation"] for event in events if event["name"] == "cudaGraphLaunch"}
    calls = [event["args"]["correlation"] for event in events if event.get("cat", "").startswith(("kernel", "gpu_mem"))]
    replays = warpsight.table("replays", "-i", CAPTURED / "decode-graph.json.gz")
    assert len(replays) == len(launches) == 5 and len({row["graph"] for row in replays}) == 1
    assert sum(row["nodes"] for row in replays) == sum(call in launches for call in calls)


@pytest.mark.parametrize("seed", range(3))
def test_events_in_any_order_give_the_same_rows(converted, seed):
    trace = training(baseTimeNanoseconds=EPOCH_NS)
    random.Random(seed).shuffle(trace.events)
    folder = converted(trace)
    copy, gemm, relu = rows(folder, "work")[3:6]
    assert (copy["type"], copy["bytes"], copy["source_memory"]) == ("HtoD", 4096, "pageable")
    assert (copy["region"], relu["region"]) == (("ProfilerStep",), ("ProfilerStep", "aten::relu"))
    assert [gemm[key] - EPOCH_NS for key in ("launched", "start", "end")] == [1_011_100, 1_012_000, 1_014_001]
    assert (gemm["name"], gemm["grid_x"], gemm["grid_y"], gemm["flags"]) == ("gemm", 4, 2, Flag.FIRST)
    assert [row["payload"] for row in rows(folder, "range") if row["region"] == ("ProfilerStep",)] == [5, 6, 7]
    calls = [(row["call_class"], row["flags"]) for row in rows(folder, "call")[:2]]
    assert calls == [("copy", Flag.LAUNCHES), ("launch", Flag.LAUNCHES)]
    assert read(folder)["origin_wall_ns"] == EPOCH_NS + 1_000_000


@pytest.mark.parametrize("start", [EPOCH_NS, 0, -5_000])
def test_a_short_kernel_is_exact_at_any_time_without_rank_steps_or_calls(warpsight, start):
    trace = Trace()
    trace.kernel("short", start, start + 200)
    trace.kernel("short", start + 201, start + 401)
    row = warpsight.summary("-i", trace.write(warpsight.folder / "t"))
    assert (row["kernel_ns"], row["span_ns"], row["untimed"], row["complete"]) == (400, 401, 0, True)


def test_times_that_the_tracer_failed_to_take_are_counted_and_not_summed(warpsight):
    trace = training(1, start=EPOCH_NS)
    trace.kernel("at zero", 0, 0)
    trace.kernel("backwards", EPOCH_NS + 50, EPOCH_NS + 20)
    row = warpsight.summary("-i", trace.write(warpsight.folder / "t"))
    assert (row["untimed"], row["kernel_ns"], row["span_ns"]) == (2, 2_201, 4_800)


def test_ranges_that_tie_cross_or_are_on_other_threads(converted):
    trace = Trace()
    trace.annotation("ProfilerStep#1", 1_000, 9_000)
    trace.operator("outer", 2_000, 3_000)
    trace.operator("inner", 2_000, 3_000)
    trace.annotation("first", 4_000, 5_000)
    trace.annotation("second", 4_500, 6_000)
    trace.operator("aten::item", 7_000, 8_500)
    trace.operator("MmBackward0", 7_100, 7_500, thread=101)
    trace.annotation("loader", 7_100, 7_500, thread=102)
    launches = [(2_500, 0), (3_000, 0), (4_600, 0), (5_500, 0), (7_200, 101), (7_300, 102), (7_400, 103), (9_500, 0)]
    for start, thread in launches:
        trace.kernel("k", start + 10_000, start + 10_010, trace.call(start, start + 50, thread=thread))
    trace.events.reverse()
    assert [
        ("/".join(row["region"]), bool(row["flags"] & Flag.INFERRED)) for row in rows(converted(trace), "work")
    ] == [
        ("ProfilerStep/outer/inner", False),
        ("ProfilerStep", False),
        ("ProfilerStep/first/second", False),
        ("ProfilerStep/second", False),
        ("ProfilerStep/MmBackward0", True),
        ("loader", False),
        ("ProfilerStep", True),
        ("", False),
    ]


def test_the_format_of_2021(converted):
    trace = Trace()
    trace.add("Operator", "aten::zero_", 1_000, 5_000, "100", {})
    trace.add("Runtime", "cudaMemsetAsync", 2_000, 3_000, "100", {"correlation": 9})
    trace.add("Memset", "Memset (Device)", 4_000, 5_000, "stream 13", {"correlation": 9, "bytes": 64}, pid=1)
    (row,) = rows(converted(trace), "work")
    assert (row["type"], row["stream"], row["bytes"], row["region"]) == ("memset", 13, 64, ("aten::zero_",))


def test_graphs_are_told_apart_by_their_work_unless_the_trace_numbers_them(converted):
    trace = Trace()
    for replay, names in enumerate(["aba", "baa", "cc"]):
        call = trace.call(replay * 1_000 + 1, replay * 1_000 + 50, "hipGraphLaunch")
        for node, name in enumerate(names):
            trace.kernel(name, replay * 1_000 + 100 * node + 100, replay * 1_000 + 100 * node + 150, call)
    trace.kernel("d", 5_000, 5_100, trace.call(4_000, 4_100, "cudaGraphLaunch"), **{"graph id": 1, "graph node id": 8})
    assert [(row["graph"], row["node"]) for row in rows(converted(trace), "work")] == [
        *((2, 1), (2, 2), (2, 3), (2, 2), (2, 1), (2, 3)),
        *((3, 1), (3, 2), (1, 8)),
    ]


def test_a_wait_names_the_event_that_it_waited_for(converted):
    trace = Trace()
    record, wait = trace.call(100, 200, "cudaEventRecord"), trace.call(300, 400, "cudaStreamWaitEvent_ptsz")
    trace.kernel(
        "Stream Wait Event", 310, 390, wait, "cuda_sync", wait_on_stream=20, wait_on_cuda_event_record_corr_id=record
    )
    folder = converted(trace)
    (row,) = rows(folder, "wait")
    assert (row["type"], row["call"], row["stream"]) == ("stream_event", wait, 7)
    assert (row["event_stream"], row["event_call"]) == (20, record)
    assert [(row["name"], row["call_class"]) for row in rows(folder, "call")] == [
        ("cudaEventRecord", "event_record"),
        ("cudaStreamWaitEvent", "stream_wait"),
    ]


def test_collectives_and_shapes_become_payloads(converted):
    trace = Trace()
    gather = {"Collective name": "_allgather_base", "Process Group Name": "3", "Group size": 8, "dtype": "BFloat16"}
    inputs = {"Input Dims": [[5, 20]], "Input type": ["long int"]}
    trace.operator("record_param_comms", 100, 400, args=gather | {"In msg nelems": 10, "Out msg nelems": 80, "Seq": 4})
    trace.annotation("nccl:_all_gather_base", 200, 300, args=inputs)
    trace.annotation("nccl:all_reduce", 500, 600, args=inputs)
    trace.operator("aten::sum", 700, 800, args=inputs)
    trace.operator("aten::cat", 900, 950, args={"Input Dims": [[[123456]] * 99], "Input type": ["TensorList"]})
    assert [row["payload_text"] for row in rows(converted(trace), "range")] == [
        "collective=_allgather_base communicator=3 sequence=4 bytes=20 ranks=8",
        "",
        "collective=all_reduce bytes=800",
        "shapes=[[5,20]] dtypes=[long_int]",
        "dtypes=[TensorList]",
    ]


def test_what_the_trace_says_of_itself(converted):
    gpu = {"id": 0, "name": "H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132, "totalGlobalMem": 80}
    trace = training(1, deviceProperties=[gpu, gpu | {"id": 1}], distributedInfo={"rank": 3}, host_name="node7")
    trace.events.append({"ph": "M", "name": "process_name", "pid": 100, "args": {"name": "trainer"}})
    dump = read(converted(trace))
    (stream,) = dump["streams"]
    facts = stream["facts"]
    assert (stream["rank"], facts["host"], stream["pid"], facts["program"]) == (3, "node7", 100, "trainer")
    assert facts["imported_from"] == "kineto"
    (device,) = dump["devices"][1:]
    assert (device["name"], device["architecture"], device["multiprocessors"]) == ("H100", "sm_90", 132)


def test_the_benchmark_finds_the_breakdown_that_its_generator_knows():
    command = [sys.executable, ROOT / "bench/reading/import_speed.py", "--build", BUILD, "--megabytes", "2"]
    assert "| Warpsight |" in subprocess.check_output([*command, "--memory-gb", "0"], text=True)


def test_no_cell_of_any_table_begins_like_a_formula(warpsight):
    trace = Trace(host_name="=host", deviceProperties=[{"id": 0, "name": "@gpu", "uuid": "u"}])
    trace.events.append({"ph": "M", "name": "process_name", "pid": 100, "args": {"name": "+program"}})
    names = ["=cmd|' /C calc'!A0", "+x", "-x", "@x", "\t=x", "\r=x", " =x"]
    for step in range(8):
        for i, name in enumerate(names):
            at = (step * 10 + i + 1) * 100_000
            trace.annotation(name, at, at + 5_000)
            launch = trace.call(at + 100, at + 200, "cudaGraphLaunch" if i % 2 else name)
            trace.kernel(name, at + 1_000, at + 2_000, launch)
    path = trace.write(warpsight.folder / "t")
    tables = re.findall(r"^  ([a-z_]+)  ", warpsight.run("report", "--help").stdout, re.M)
    outputs = [warpsight.run("report", "-i", path, "--table", table, "-f", "csv").stdout for table in tables]
    outputs.append(warpsight.run("query", "-i", path, "-f", "csv", 'select name as "=x" from kernels').stdout)
    outputs.append(warpsight.run("diff", path, path, "--table", "kernels", "-f", "csv").stdout)
    cells = {cell for output in outputs for row in csv.reader(output.splitlines()) for cell in row}
    assert {"'" + names[0], "'@gpu", "'=host"} <= cells and len(tables) > 15
    assert not [cell for cell in cells if re.match(r" *[-=+@\t\r]", cell) and not re.fullmatch(r"-[\d.e+-]+", cell)]
