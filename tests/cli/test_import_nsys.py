"""Nsight Systems' SQLite exports: made-up ones with known contents, and real ones where they are at hand."""

import gzip
import json
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from conftest import Warpsight
from kineto_traces import outside_trace

EPOCH = 1_779_782_330_176_752_435
CUPTI = "CUPTI_ACTIVITY_KIND_"
NONE = 2**32 - 1


def thread(pid: int, tid: int = 0) -> int:
    return 1 << 48 | pid << 24 | tid


class Export:
    """Tables have just the columns that their rows use. Text given for a column of ids goes into StringIds."""

    def __init__(self) -> None:
        self.tables: dict[str, list[dict[str, Any]]] = {}
        self.strings: dict[str | bytes, int] = {}

    def add(self, table: str, /, **row: Any) -> None:
        for column in {"nameId", "textId", "mangledName", "demangledName", "shortName"} & set(row):
            row[column] = self.strings.setdefault(row[column], len(self.strings))
        self.tables.setdefault(table, []).append(row)

    def work(self, table: str, start: int, end: int, pid: int = 40, **row: Any) -> None:
        usual = {"deviceId": 0, "contextId": 1, "streamId": 7}
        self.add(CUPTI + table, start=start, end=end, globalPid=thread(pid), **(usual | row))

    def call(self, name: str, start: int, end: int, call: int, pid: int = 40, tid: int = 40, **row: Any) -> None:
        self.add(
            CUPTI + "RUNTIME", start=start, end=end, globalTid=thread(pid, tid), correlationId=call, nameId=name, **row
        )

    def nvtx(self, start: int, end: int | None, kind: int = 59, tid: int = 40, **row: Any) -> None:
        self.add("NVTX_EVENTS", start=start, end=end, eventType=kind, globalTid=thread(40, tid), **row)

    def write(self, path: Path) -> Path:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
            database.executemany("INSERT INTO StringIds VALUES (?2, ?1)", self.strings.items())
            for table, rows in self.tables.items():
                columns = list({column: None for row in rows for column in row})
                database.execute(f"CREATE TABLE {table} ({', '.join(f'[{column}]' for column in columns)})")
                marks = ", ".join("?" * len(columns))
                database.executemany(
                    f"INSERT INTO {table} VALUES ({marks})", ([*map(row.get, columns)] for row in rows)
                )
        return path


def sample() -> Export:
    export = Export()
    export.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=EPOCH)
    export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node7")
    export.add("PROCESSES", globalPid=thread(40), name="python3")
    export.add("ThreadNames", globalTid=thread(40, 41), nameId="backward")
    model = {"name": "NVIDIA H100", "smCount": 132, "totalMemory": 80 << 30, "computeMajor": 9, "computeMinor": 0}
    for gpu in (0, 1):
        export.add("TARGET_INFO_GPU", id=gpu, uuid=f"aa-{gpu}", **model)
    export.add("TARGET_INFO_CUDA_DEVICE", pid=40, cudaId=0, gpuId=1)
    export.nvtx(0, 9000, text="ProfilerStep#3, op_id = 1")
    export.nvtx(100, 900, text="aten::mm, seq = 5, op_id = 2, sizes = [[2, 2]]")
    export.call("cudaLaunchKernel_v7000", 200, 300, 1)
    shape = {"gridX": 4, "gridY": 2, "gridZ": 1, "blockX": 128, "registersPerThread": 32, "dynamicSharedMemory": 64}
    export.work("KERNEL", 1000, 1200, correlationId=1, mangledName="_Z4gemmPf", demangledName="other", **shape)
    export.call("cudaMemcpyAsync_v3020", 1300, 1400, 2, tid=41, returnValue=1)
    export.work("MEMCPY", 1500, 2500, correlationId=2, bytes=4096, copyKind=1, srcKind=0, dstKind=2)
    export.work("MEMSET", 2400, 2600, bytes=16, memKind=2)
    return export


def ask(warpsight: Warpsight, path: Path, sql: str) -> list[tuple[Any, ...]]:
    return [
        tuple(row.values()) for row in json.loads(warpsight.run("query", "-f", "json", "SELECT " + sql, path).stdout)
    ]


def test_work_has_its_exact_times_shape_call_and_region(warpsight: Warpsight, tmp_path: Path) -> None:
    path = sample().write(tmp_path / "a report?#%41")
    assert ask(
        warpsight,
        path,
        "start_ns, duration_ns, name, region, launched_ns, bytes, source_memory FROM work_events ORDER BY 1",
    ) == [
        (1000, 200, "gemm(float*)", "ProfilerStep/aten::mm", 200, None, None),
        (1500, 1000, "copy HtoD", "ProfilerStep", 1300, 4096, "pageable"),
        (2400, 200, "memset", None, None, 16, None),
    ]
    assert ask(
        warpsight, path, "grid_x, grid_y, block_x, registers, dynamic_shared_bytes, stream FROM kernel_events"
    ) == [(4, 2, 128, 32, 64, 7)]
    assert ask(warpsight, path, "name, class, thread_name, failed FROM call_events ORDER BY start_ns") == [
        ("cudaLaunchKernel", "launch", None, 0),
        ("cudaMemcpyAsync", "copy", "backward", 1),
    ]
    assert ask(
        warpsight, path, "start_wall_ns, pid, host, program, rank, imported_from FROM recording_info, process_info"
    ) == [(EPOCH, 40, "node7", "python3", None, "nsys")]
    assert ask(warpsight, path, "name, uuid, architecture, multiprocessors FROM devices") == [
        ("NVIDIA H100", "GPU-aa-1", "sm_90", 132)
    ]
    assert ask(warpsight, path, "busy_ns, complete FROM summary") == [(1300, 1)]


def test_processes_keep_their_own_calls_and_share_a_gpu_by_uuid(warpsight: Warpsight, tmp_path: Path) -> None:
    export = sample()
    export.add("TARGET_INFO_CUDA_DEVICE", pid=50, cudaId=1, gpuId=1)
    export.call("cuLaunchKernel", 250, 260, 1, pid=50, tid=50)
    export.work("KERNEL", 1100, 1300, pid=50, deviceId=1, correlationId=1, shortName=b"bad\xff")
    export.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value='SLURM_PROCID="9"')
    export.add("MPI_RANKS", globalTid=thread(50, 50), rank=3)
    assert ask(
        warpsight, export.write(tmp_path / "two"), "pid, rank, device, launched_ns, name FROM kernel_events ORDER BY 1"
    ) == [
        (40, None, 0, 200, "gemm(float*)"),
        (50, 3, 0, 250, "bad\ufffd"),
    ]


def test_a_lone_process_takes_its_rank_from_the_innermost_launcher(warpsight: Warpsight, tmp_path: Path) -> None:
    export = sample()
    for variable in ('SLURM_PROCID="9"', 'RANK="5"', 'RANKS="6"', 'PMI_RANK="7"', 'TOKEN="secret"'):
        export.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value=variable)
    assert ask(warpsight, export.write(tmp_path / "one"), "rank FROM process_info") == [(5,)]


def test_a_wait_finds_the_latest_recording_of_its_event(warpsight: Warpsight, tmp_path: Path) -> None:
    export = sample()
    for call, stream, event in ((10, 20, 5), (12, 21, 5), (13, 22, 6), (15, 23, 5)):
        export.add(CUPTI + "CUDA_EVENT", globalPid=thread(40), streamId=stream, correlationId=call, eventId=event)
    export.work("SYNCHRONIZATION", 3000, 3100, correlationId=14, syncType=2, eventId=5)
    export.work("SYNCHRONIZATION", 3200, 3300, correlationId=16, syncType=1, eventId=7, streamId=NONE)
    export.work("SYNCHRONIZATION", 3400, 3500, correlationId=17, syncType=3, deviceId=5, eventId=NONE)
    export.add("PROFILER_OVERHEAD", start=50, end=60, globalTid=thread(40, 44), nameId="CUPTI Buffer flush")
    export.add("PROFILER_OVERHEAD", start=50, end=60, globalTid=thread(99, 99), nameId="of nsys itself")
    path = export.write(tmp_path / "waits")
    assert ask(warpsight, path, "type, stream, event_stream, event_call FROM wait_events ORDER BY start_ns") == [
        ("stream waits for event", 7, 21, 12),
        ("host waits for event", None, None, None),
        ("host waits for stream", 7, None, None),
    ]
    assert ask(warpsight, path, "DISTINCT device FROM wait_events") == [(0,)]
    assert ask(warpsight, path, "name, duration_ns, thread FROM overhead_events") == [("CUPTI Buffer flush", 10, 44)]


def test_graphs_by_node_and_whole(warpsight: Warpsight, tmp_path: Path) -> None:
    export = Export()
    for call in (1, 2, 3):
        export.call("cudaGraphLaunch_v10000", 1000 * call, 1000 * call + 10, call)
    for call in (1, 2):
        export.work(
            "KERNEL", 1000 * call + 100, 1000 * call + 200, correlationId=call, graphNodeId=2 << 32, shortName="k"
        )
        export.work("MEMSET", 1000 * call + 200, 1000 * call + 250, correlationId=call, graphNodeId=2 << 32 | 1)
    export.work("GRAPH_TRACE", 3100, 3600, correlationId=3, graphId=5)
    path = export.write(tmp_path / "graphs")
    assert ask(warpsight, path, "graph, name, count, total_ns FROM nodes ORDER BY 1, 2") == [
        (2, "k", 2, 200),
        (2, "memset", 2, 100),
        (5, "whole graph 5", 1, 500),
    ]
    assert "--cuda-graph-trace=node" in warpsight.run("report", path).stderr


def test_nvtx_domains_marks_open_ranges_and_payloads(warpsight: Warpsight, tmp_path: Path) -> None:
    export = Export()
    fields = [
        (18, "NCCL communicator ID", None),
        (5, "No. of ranks", 8),
        (5, "Rank", 12),
        (2**24 + 16, "Operation", 16),
    ]
    for index, (kind, name, offset) in enumerate(fields):
        export.add(
            "NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, schemaId=77, idx=index, type=kind, name=name, offset=offset
        )
    blob = struct.pack("<4QQiiq", 1, 77, 24, 56, 2**64 - 1, 8, 6, 0)
    export.nvtx(10, 20, textId="ncclCommInitRank", domainId=1, binaryData=blob)
    export.nvtx(30, 40, textId="ncclSend", domainId=1, binaryData=blob[:-9])
    export.nvtx(50, 60, textId="ncclRecv", domainId=1, jsonText='{"Message size [bytes]": 64, "Peer rank": 1}')
    export.nvtx(70, None, kind=34, text="mark", int32Value=-4, category=2)
    export.nvtx(80, 95, kind=60, text="by id", doubleValue=0.5)
    export.nvtx(90, None, text="never popped", tid=41)
    export.nvtx(5, None, kind=75, text="NCCL", domainId=1)
    export.nvtx(6, None, kind=39, text="a thread's name")
    export.call("cudaFree_v3020", 100, 110, 1)
    path = export.write(tmp_path / "nvtx")
    assert ask(
        warpsight,
        path,
        "name, duration_ns, coalesce(payload, payload_real, payload_text), mark, unfinished"
        " FROM range_events ORDER BY start_ns",
    ) == [
        ("NCCL:ncclCommInitRank", 10, f"NCCL communicator ID={2**64 - 1} No. of ranks=8 Rank=6", 0, 0),
        ("NCCL:ncclSend", 10, None, 0, 0),
        ("NCCL:ncclRecv", 10, "Message size [bytes]=64 Peer rank=1", 0, 0),
        ("mark", 0, -4, 1, 0),
        ("by id", 15, 0.5, 0, 0),
        ("never popped", 20, None, 0, 1),
    ]
    assert ask(warpsight, path, "rank FROM process_info") == [(6,)]


def test_other_spellings_and_packing_give_the_same(warpsight: Warpsight, tmp_path: Path) -> None:
    clean = sample().write(tmp_path / "clean")
    expected = warpsight.run("query", "-f", "json", "SELECT * FROM work_events", clean).stdout
    (tmp_path / "packed").write_bytes(gzip.compress(clean.read_bytes()))
    export = sample()
    export.tables = {
        table.lower(): [{column.upper(): str(value) for column, value in reversed(row.items())} for row in rows]
        for table, rows in export.tables.items()
    }
    with closing(sqlite3.connect(export.write(tmp_path / "respelt"))) as database:
        database.executescript(
            "CREATE TABLE s AS SELECT * FROM StringIds; DROP TABLE StringIds; ALTER TABLE s RENAME TO stringids;"
            "PRAGMA journal_mode = WAL"
        )
    for name in ("packed", "respelt"):
        assert warpsight.run("query", "-f", "json", "SELECT * FROM work_events", name).stdout == expected


def many_kernels(path: Path) -> Path:
    export = Export()
    for i in range(3000):
        export.work("KERNEL", 1000 * i + 1, 1000 * i + 201, shortName="k", gridX=i + 1)
    return export.write(path)


@pytest.mark.parametrize("lacking", [4096, 5000, 4096 * 5 + 1, 4096 * 5 + 4000])
def test_a_cut_file_gives_its_whole_pages_with_a_warning(warpsight: Warpsight, tmp_path: Path, lacking: int) -> None:
    path = many_kernels(tmp_path / "cut")
    path.write_bytes(path.read_bytes()[:-lacking])
    ((count, total, last, complete),) = ask(
        warpsight, path, "count(*), sum(duration_ns), max(grid_x), (SELECT complete FROM summary) FROM kernel_events"
    )
    assert 2000 < count < 3000 and (total, last, complete) == (200 * count, count, 0)
    assert "cut off" in warpsight.run("report", path).stderr


def test_bad_files_are_refused_with_the_place_and_the_fix(warpsight: Warpsight, tmp_path: Path) -> None:
    def refusal(name: str) -> str:
        return str(warpsight.run("report", name, status=1).stderr)

    whole = many_kernels(tmp_path / "whole").read_bytes()
    (tmp_path / "damaged").write_bytes(whole[: 4096 * 10] + b"\xff" * 4096 + whole[4096 * 11 :])
    assert f"table {CUPTI}KERNEL, row " in refusal("damaged")
    (tmp_path / "stub").write_bytes(whole[:200])
    assert "cut off before its first event" in refusal("stub")
    export = sample()
    export.tables[CUPTI + "MEMSET"][0]["end"] = "soon"
    assert "MEMSET, row 1: end is no number" in refusal(export.write(tmp_path / "wordy").name)
    (tmp_path / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026@2\0")
    assert "nsys export --type sqlite 'my run.nsys-rep'" in refusal("my run.nsys-rep")
    warpsight.run("export", "-i", "whole", "-o", "own.sqlite")
    assert "Warpsight's own SQLite export" in refusal("own.sqlite")
    assert "name another file" in warpsight.run("export", "-i", "whole", "-f", "sqlite", "-o", "whole", status=2).stderr
    assert (tmp_path / "whole").read_bytes() == whole


def test_a_folder_passes_over_reports_with_an_export_and_other_databases(warpsight: Warpsight, tmp_path: Path) -> None:
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "a.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026@2\0")
    assert "nsys export --type sqlite runs/a.nsys-rep" in warpsight.run("report", "runs", status=1).stderr
    sample().write(tmp_path / "runs" / "a.sqlite")
    done = warpsight.run("query", "-f", "csv", "SELECT kernels, complete FROM summary", "runs")
    assert (done.stdout, done.stderr) == ("kernels,complete\n1,1\n", "")
    warpsight.run("export", "-i", "runs", "-o", "runs/own.sqlite")
    assert warpsight.summary("runs")["kernels"] == 1


def test_a_run_without_cuda_is_empty_and_a_view_is_never_run(warpsight: Warpsight, tmp_path: Path) -> None:
    with closing(sqlite3.connect(Export().write(tmp_path / "empty"))) as database:
        endless = "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT start FROM n"
        database.execute(f"CREATE VIEW {CUPTI}KERNEL AS {endless}")
    assert warpsight.summary("empty")["kernels"] == 0


@pytest.mark.parametrize(("name", "figures"), [("before", (4010, 1289, 535200650)), ("after", (3587, 1146, 488835406))])
def test_real_exports(warpsight: Warpsight, name: str, figures: tuple[int, ...]) -> None:
    path = outside_trace(f"nsys-ai/{name}.sqlite")
    summary = warpsight.summary(path)
    assert (summary["kernels"], summary["copies"] + summary["memsets"], summary["kernel_ns"]) == figures
    assert (summary["devices"], summary["processes"], summary["untimed"], summary["complete"]) == (2, 2, 0, True)
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        queued = database.execute(
            f"SELECT count(*), sum(k.start - r.start) FROM {CUPTI}KERNEL k JOIN {CUPTI}RUNTIME r"
            " ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24"
        ).fetchall()
    assert ask(warpsight, path, "count(launched_ns), sum(start_ns - launched_ns) FROM kernel_events") == queued
    assert ask(warpsight, path, "DISTINCT device FROM work_events ORDER BY 1") == [(0,), (1,)]
    assert ask(warpsight, path, "count(*) FROM regions WHERE path LIKE '%op_id%'") == [(0,)]
