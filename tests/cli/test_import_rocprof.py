"""rocprofv3's JSON: made-up files with known contents, and a real one where it is at hand."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from conftest import Warpsight
from kineto_traces import outside_trace
from test_import_nsys import ask

BOOT = 63_855_948_165_371
KINDS = {
    "NONE": [],
    "HIP_RUNTIME_API": ["hipLaunchKernel", "hipMemcpyAsync", "hipDeviceSynchronize"],
    "HIP_COMPILER_API": ["__hipRegisterFunction"],
    "MARKER_CORE_RANGE_API": ["roctxMarkA", "roctxThreadRangeA", "roctxProcessRangeA", "roctxGetThreadId"],
    "RCCL_API": ["ncclAllReduce"],
}
CPU, GPU, PEER = ({"handle": handle} for handle in (900, 901, 902))


def record(call: int, start: int, end: int, operation: str = "", **more: Any) -> dict[str, Any]:
    for kind, operations in enumerate(KINDS.values()):
        if operation in operations:
            more |= {"kind": kind, "operation": operations.index(operation)}
    times = {"start_timestamp": BOOT + start, "end_timestamp": BOOT + end}
    return {"thread_id": 77, "correlation_id": {"internal": call, "external": 0}} | times | more


def dispatch(call: int, start: int, end: int, kernel: int = 5, **more: Any) -> dict[str, Any]:
    shape = {"workgroup_size": {"x": 256, "y": 1, "z": 1}, "grid_size": {"x": 1000, "y": 3, "z": 1}}
    info = {"agent_id": GPU, "queue_id": {"handle": 2}, "kernel_id": kernel, "group_segment_size": 96} | shape
    return record(call, start, end, dispatch_info=info, **more)


def process(pid: int = 77) -> dict[str, Any]:
    gpu = {"type": 2, "name": "gfx942", "product_name": "MI300X", "cu_count": 304}
    gpu |= {"mem_banks": [{"heap_type": 1, "size_in_bytes": 1 << 30}]}
    uuids = [{"bytes": {f"value{i}": i + first for i in range(16)}} for first in (1, 2)]
    symbol = {"kernel_id": 5, "kernel_name": "_Z4gemmPf.kd", "group_segment_size": 64, "arch_vgpr_count": 16}
    return {
        "metadata": {"pid": pid, "node": {"hostname": "amd0"}, "command": ["/bin/python3", "train.py", "--key=secret"]},
        "agents": [
            {"id": CPU, "type": 1},
            {"id": GPU, "logical_node_type_id": 0, "uuid": uuids[0]} | gpu,
            {"id": PEER, "logical_node_type_id": 1, "uuid": uuids[1]} | gpu,
        ],
        "strings": {
            "buffer_records": [{"kind": kind, "operations": operations} for kind, operations in KINDS.items()],
            "marker_api": [{"key": 1, "value": "step"}, {"key": 8, "value": "done"}],
        },
        "kernel_symbols": [symbol],
        "buffer_records": {
            "kernel_dispatch": [dispatch(2, 1000, 1200, stream_id={"handle": 4}), dispatch(7, 3000, 3300, kernel=6)],
            "hip_api": [
                record(2, 100, 200, "hipLaunchKernel"),
                record(3, 300, 400, "hipMemcpyAsync"),
                record(7, 510, 520, "hipLaunchKernel"),
                record(10, 9100, 9200, "hipDeviceSynchronize"),
                record(11, 9300, 9400, "__hipRegisterFunction"),
            ],
            "marker_api": [
                record(1, 0, 9000, "roctxThreadRangeA"),
                record(8, 8000, 8005, "roctxMarkA"),
                record(9, 8100, 8105, "roctxGetThreadId"),
            ],
            "rccl_api": [record(6, 500, 600, "ncclAllReduce")],
            "memory_copy": [
                record(3, 1500, 2000, src_agent_id=CPU, dst_agent_id=GPU, bytes=4096),
                record(4, 2000, 2100, src_agent_id=GPU, dst_agent_id=PEER, bytes=8),
                record(5, 2100, 2200, src_agent_id=GPU, dst_agent_id=CPU, bytes=4),
            ],
        },
    }


def encode(*processes: dict[str, Any], **options: Any) -> bytes:
    return json.dumps({"rocprofiler-sdk-tool": processes}, **options).encode()


def write(folder: Path, content: bytes) -> Path:
    (folder / "results").write_bytes(content)
    return folder / "results"


def test_records_become_work_calls_and_ranges(warpsight: Warpsight, tmp_path: Path) -> None:
    path = write(tmp_path, encode(process()))
    assert ask(
        warpsight,
        path,
        "start_ns, duration_ns, name, region, launched_ns, stream, bytes, target_device FROM work_events ORDER BY 1",
    ) == [
        (1000, 200, "gemm(float*)", "step", 100, 4, None, None),
        (1500, 500, "copy HtoD", "step", 300, None, 4096, None),
        (2000, 100, "copy PtoP", None, None, None, 8, 1),
        (2100, 100, "copy DtoH", None, None, None, 4, None),
        (3000, 300, "kernel 6", "step/ncclAllReduce", 510, 2, None, None),
    ]
    assert ask(
        warpsight,
        path,
        "grid_x, grid_y, block_x, registers, static_shared_bytes, dynamic_shared_bytes"
        " FROM kernel_events WHERE call = 2",
    ) == [(4, 3, 256, 16, 64, 32)]
    assert ask(warpsight, path, "class, count(*) FROM call_events GROUP BY 1") == [
        ("copy", 1),
        ("launch", 2),
        ("synchronize", 1),
    ]
    assert ask(warpsight, path, "region, duration_ns, mark FROM range_events ORDER BY start_ns") == [
        ("step", 9000, 0),
        ("step/ncclAllReduce", 100, 0),
        ("step/done", 0, 1),
    ]
    assert ask(warpsight, path, "pid, host, program, imported_from FROM process_info") == [
        (77, "amd0", "python3 train.py", "rocprofv3")
    ]
    assert ask(
        warpsight, path, "name, architecture, multiprocessors, memory_bytes, uuid FROM devices WHERE device = 0"
    ) == [("MI300X", "gfx942", 304, 1 << 30, "GPU-0807060504030201")]


def test_two_processes_share_a_gpu_and_a_failed_time_is_untimed(warpsight: Warpsight, tmp_path: Path) -> None:
    second = process(78)
    second["buffer_records"]["kernel_dispatch"][0]["start_timestamp"] = 0
    path = write(tmp_path, encode(process(), second))
    assert ask(warpsight, path, "processes, kernels, untimed, kernel_ns, busy_ns FROM summary") == [
        (2, 4, 1, 800, 1200)
    ]


def respell(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.upper(): respell(member) for key, member in reversed(value.items())}
    return [*map(respell, value)] if isinstance(value, list) else str(value)


@pytest.mark.parametrize(
    "variant",
    [
        lambda: b"\xef\xbb\xbf" + encode(process(), indent=1).replace(b"\n", b"\r\n"),
        lambda: encode(respell(process())),
        lambda: encode(process(), sort_keys=True).replace(b"rocprofiler-sdk-tool", b"ROCPROFILER-SDK-TOOL"),
        lambda: gzip.compress(encode(process())),
        lambda: encode(process()).replace(b"secret", b"\xff\xfe"),
        lambda: json.dumps([process()]).encode(),
    ],
)
def test_other_spellings_give_the_same(warpsight: Warpsight, tmp_path: Path, variant: Callable[[], bytes]) -> None:
    sql = "* FROM work_events JOIN devices USING (device) LEFT JOIN call_events USING (call)"
    expected = ask(warpsight, write(tmp_path, encode(process())), sql)
    assert len(expected) == 5 and ask(warpsight, write(tmp_path, variant()), sql) == expected


def test_a_cut_file_gives_what_it_holds_with_a_warning(warpsight: Warpsight, tmp_path: Path) -> None:
    content = encode(process())
    path = write(tmp_path, content[: content.index(b'"kernel_id": 6')])
    assert ask(warpsight, path, "kernels, kernel_ns, complete FROM summary") == [(1, 200, 0)]
    assert "cut off" in warpsight.run("report", path).stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            encode(process(), indent=1).replace(str(BOOT + 1200).encode(), b'"soon"'),
            ['"end_timestamp" is no whole', "line"],
        ),
        (encode(process()).replace(b"start_timestamp", b"begin"), ['"start_timestamp" is missing']),
        (b'{"rocprofiler-sdk-tool": 3}', ["no list of processes"]),
        (b'{"rocprofiler-sdk-tool": [', ["cut off"]),
        (b'{"rocprofiler-sdk-tool": [{"summary": ' + b"[" * 1000, ["64"]),
    ],
    ids=["word", "missing", "number", "stub", "deep"],
)
def test_bad_files_are_refused_with_the_cause(
    warpsight: Warpsight, tmp_path: Path, content: bytes, said: list[str]
) -> None:
    message = warpsight.run("report", write(tmp_path, content).name, status=1).stderr
    assert not [part for part in said if part not in message], message


def test_a_real_file(warpsight: Warpsight) -> None:
    unnamed = "SELECT count(*) FROM kernels WHERE name GLOB 'kernel [0-9]*' OR name GLOB '*.kd'"
    sql = f"summary.kernels, summary.kernel_ns, untimed, complete, name, ({unnamed}) FROM summary, devices"
    assert ask(warpsight, outside_trace("tracelens/rocprofv3.json.gz"), sql) == [
        (43915, 4441741378, 0, 1, "AMD Instinct MI350X", 0)
    ]
