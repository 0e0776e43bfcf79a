"""`warpsight query` and `export --format sqlite`, on recordings with known contents."""

import csv
import io
import json
import os
import re
import resource
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import BUILD, ROOT, Warpsight
from recordings import WALL_ZERO_NS, Flag, Recording

DEMO = ROOT / "examples" / "demo.data"
MANUAL = (ROOT / "docs" / "sql.md").read_text()
ORIGIN = 1000
HOSTILE = b"=cmd|'x'\"\x1b[31m\xff\x00; DROP TABLE kernels"
Rows = list[dict[str, Any]]


def ask(warpsight: Warpsight, sql: str, *args: object) -> Rows:
    rows: Rows = json.loads(warpsight.run("query", "-f", "json", sql, *args).stdout)
    return rows


def values(warpsight: Warpsight, sql: str, *args: object) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in ask(warpsight, sql, *args)]


def close_to(row: Iterable[Any], margin: float = 0) -> tuple[Any, ...]:
    """JSON has 15 digits, and report's percentages 4 decimals."""
    return tuple(pytest.approx(value, rel=1e-12, abs=margin) if isinstance(value, float) else value for value in row)


def schema(warpsight: Warpsight) -> dict[str, list[str]]:
    tables: dict[str, list[str]] = {}
    for row in json.loads(warpsight.run("query", "-f", "json").stdout):
        tables.setdefault(row["table"], []).append(row["column"])
    return tables


@pytest.fixture(scope="module")
def known(tmp_path_factory: pytest.TempPathFactory) -> Path:
    recording = Recording(tmp_path_factory.mktemp("known") / "run")
    first = recording.stream(pid=41, rank=0, start=ORIGIN)
    first.thread(41, "main")
    first.range(("step",), 1000, 9000, payload=-7)
    first.range(("step", "attention"), 1100, 2000, payload=0.5, payload_text="bytes=8")
    call = first.call("cudaLaunchKernel", 1200, 1300, region=("step", "attention"))
    shape = {"grid": (4, 2, 1), "block": (128, 1, 1), "registers": 32}
    first.kernel("_Z4gemmPfi", 2000, 2200, region=("step", "attention"), call=call, launched=1200, **shape)
    first.kernel("untimed", 0, 0, flags=Flag.UNTIMED | Flag.UNFINISHED)
    first.copy("HtoD", 3000, 3500, bytes=4096, source_memory="pageable", target_memory="device")
    first.memset(3600, 3700, bytes=16)
    first.wait("host_stream", 4000, 4100, device=1, stream=7, call=first.call("sync", 4000, 4100, "synchronize"))
    first.overhead("flush", 4200, 4300)
    first.sample("gpu.busy", 5000, 6000, 12.5)
    first.sample("cpu.load", 5000, 6000, float("nan"), device=0)
    first.stall("_Z4gemmPfi", 16, "barrier", 9, 4, cubin=2**64 - 2)
    first.loss(3, start=7000, end=7100)
    second = recording.stream(pid=42, rank=1)
    second.kernel(HOSTILE, 8000, 8900, call=second.call("cuLaunchKernel", 7000, 7100))
    second.window(6500)
    return Path(recording.write())


@pytest.fixture
def exported(warpsight: Warpsight, known: Path) -> Iterator[sqlite3.Connection]:
    assert "and every table" in warpsight.run("export", "-i", known, "-o", "file:run.sqlite").stderr
    with closing(sqlite3.connect(warpsight.folder / "file:run.sqlite")) as database:
        database.row_factory = sqlite3.Row
        yield database


def test_a_kernel_has_its_names_and_times_and_null_for_the_unknown(warpsight: Warpsight, known: Path) -> None:
    (row,) = ask(warpsight, "SELECT * FROM work_events WHERE short_name = 'gemm'", known)
    assert {name: value for name, value in row.items() if value is not None} == {
        **{"start_ns": 1000, "end_ns": 1200, "duration_ns": 200, "name": "gemm(float*, int)", "short_name": "gemm"},
        **{"region": "step/attention", "device": 0, "stream": 7, "context": 1, "type": "kernel", "call": 1},
        **{"grid_x": 4, "grid_y": 2, "grid_z": 1, "block_x": 128, "block_y": 1, "block_z": 1, "registers": 32},
        **{"static_shared_bytes": 0, "dynamic_shared_bytes": 0, "local_bytes": 0, "launched_ns": 200, "weight": 1},
        **{"unfinished": 0, "source": 0, "pid": 41, "rank": 0, "host": "node0", "process": "app (rank 0, pid 41)"},
    }


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("start_ns, duration_ns, unfinished FROM kernel_events WHERE name = 'untimed'", [(None, None, 1)]),
        ("name, type, bytes, source_memory FROM copy_events", [("copy HtoD", "HtoD", 4096, "pageable")]),
        ("count(*) FROM work_events", [(5,)]),
        ("class, thread_name, region FROM call_events WHERE start_ns = 200", [("launch", "main", "step/attention")]),
        (
            "name, depth, payload, payload_real, payload_text FROM range_events ORDER BY start_ns",
            [("step", 1, -7, None, None), ("attention", 2, None, 0.5, "bytes=8")],
        ),
        ("type, call, stream, event_call FROM wait_events", [("host waits for stream", 2, 7, None)]),
        ("name, duration_ns, thread FROM overhead_events", [("flush", 100, None)]),
        ("name, value, device FROM sample_events ORDER BY 1", [("cpu.load", None, None), ("gpu.busy", 12.5, 0)]),
        ("function, reason, samples, cubin FROM stall_events", [("gemm(float*, int)", "barrier", 9, "f" * 15 + "e")]),
        ("cause, kind, count FROM loss_events", [("buffers full", "work", 3)]),
        ("start_ns, open, rank FROM window_events", [(5500, 1, 1)]),
        ("start_wall_ns, duration_ns, filtered FROM recording_info", [(WALL_ZERO_NS + ORIGIN, 8000, 0)]),
        ("source, pid, rank, program FROM process_info", [(0, 41, 0, "app"), (1, 42, 1, "app")]),
        # Columns that only USING names are loaded too, and equal call ids of two processes stay apart.
        (
            "c.name, k.duration_ns FROM kernel_events k JOIN call_events c USING (source, call) ORDER BY 2",
            [("cudaLaunchKernel", 200), ("cuLaunchKernel", 900)],
        ),
        ("count(*) FROM (SELECT * FROM work_events UNION SELECT * FROM work_events)", [(5,)]),
        ("(SELECT sum(duration_ns) FROM kernel_events) - kernel_ns FROM summary; -- done", [(0,)]),
        ("1 FROM call_events WHERE 0", []),
    ],
)
def test_each_table_holds_what_was_recorded(warpsight: Warpsight, known: Path, sql: str, expected: object) -> None:
    assert values(warpsight, "SELECT " + sql, known) == expected


def test_every_table_of_report_is_there_with_the_same_rows(warpsight: Warpsight) -> None:
    reported = json.loads(warpsight.run("report", "-f", "json", DEMO).stdout)
    assert set(reported) <= set(schema(warpsight))
    for name, rows in reported.items():
        assert values(warpsight, f'SELECT * FROM "{name}"', DEMO) == [close_to(row.values(), 1e-4) for row in rows], (
            name
        )


def test_names_of_tables_and_columns_are_distinct_and_documented(warpsight: Warpsight) -> None:
    listing = warpsight.run("query").stdout
    for table, columns in schema(warpsight).items():
        assert len(re.findall(f"^{table}: ", listing, re.M)) == 1 and len(set(columns)) == len(columns)
        if table.endswith(("_events", "_info")):
            assert not [name for name in (table, *columns) if f"`{name}`" not in MANUAL]


def test_the_manuals_examples_give_the_same_in_a_query_and_in_the_export(warpsight: Warpsight) -> None:
    examples = re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
    assert len(examples) >= 6
    warpsight.run("export", "-i", DEMO, "-o", "demo.db")
    with closing(sqlite3.connect(warpsight.folder / "demo.db")) as database:
        for sql in examples:
            rows = values(warpsight, sql, DEMO)
            assert rows and rows == [close_to(row) for row in database.execute(sql)], sql
        for where in ("start_ns BETWEEN 5 AND 6", "call = 5"):
            (plan,) = database.execute(f"EXPLAIN QUERY PLAN SELECT end_ns FROM work_events WHERE {where}")
            assert "USING INDEX" in plan[3]


def test_filters_apply_to_events_and_tables(warpsight: Warpsight, known: Path) -> None:
    sql = "SELECT count(*), (SELECT kernels FROM summary), (SELECT filtered FROM recording_info) FROM work_events"
    assert values(warpsight, sql, "-i", known, "--region", "attention") == [(1, 1, 1)]
    assert values(warpsight, sql, "-i", known, "--process", "rank:0", "--from", "2us") == [(2, 0, 1)]
    warpsight.run("export", "-i", known, "--name", "gemm", "-f", "sqlite")
    with closing(sqlite3.connect(warpsight.folder / "warpsight.sqlite")) as database:
        assert database.execute(sql).fetchall() == [(1, 1, 1)]


def test_values_keep_their_types_and_text_has_units(warpsight: Warpsight, known: Path) -> None:
    mixed = "SELECT column1 AS v FROM (VALUES (9007199254740993), (NULL), (-2), (0.25), ('a'), (3))"
    assert values(warpsight, mixed, known) == [(2**53 + 1,), (None,), (-2,), (0.25,), ("a",), (3,)]
    assert values(warpsight, mixed, known, "--limit", 1) == [(2**53 + 1,)]
    assert warpsight.run("query", mixed, DEMO).stdout.split() == [
        "v",
        "9.00719925474099e+15",
        "-",
        "-2",
        "0.25",
        "a",
        "3",
    ]
    sql = "SELECT -1500 AS lag_ns, 2500.4 AS mean_ns, 4242 AS pid"
    assert warpsight.run("query", sql, DEMO).stdout.split() == [
        "lag",
        "mean",
        "pid",
        "-1.50",
        "us",
        "2.50",
        "us",
        "4242",
    ]
    assert warpsight.run("query", sql, DEMO, "--full-names").stdout.split()[3:] == ["-1500", "2500.4", "4242"]
    prose = warpsight.run("query", f"SELECT 'a' AS id, '{'word ' * 60}' AS evidence", DEMO).stdout
    assert prose.count("word") == 60
    assert warpsight.run("query", "SELECT 1 WHERE 0", DEMO).stdout == "No rows.\n"


def test_users_text_stays_text_in_cells_and_headings(warpsight: Warpsight, known: Path) -> None:
    sql = 'SELECT name AS "=a,""b""\x1b", -1 AS n FROM kernel_events WHERE rank = 1'
    clean = HOSTILE.decode(errors="replace").replace("\0", "\ufffd")
    assert ask(warpsight, sql, known) == [{'=a,"b"\x1b': clean, "n": -1}]
    heading, row = csv.reader(io.StringIO(warpsight.run("query", "-f", "csv", sql, known).stdout))
    assert heading[0].startswith('\'=a,"b"') and row[0].startswith("'=cmd") and row[1] == "-1"
    assert "\x1b" not in warpsight.run("query", sql, known).stdout + heading[0] + row[0]


@pytest.mark.parametrize(
    "sql",
    [
        *("DELETE FROM kernels", "DROP TABLE kernels", "CREATE TABLE t (a)", "CREATE TEMP VIEW v AS SELECT 1"),
        *("ATTACH 'new.db' AS n", "VACUUM INTO 'new.db'", "PRAGMA temp_store_directory = '.'", "BEGIN"),
        *("SELECT 1; ATTACH 'new.db' AS n", "UPDATE kernels SET count = 0 RETURNING name"),
        "SELECT load_extension('./new.db')",
    ],
)
def test_a_query_only_reads(warpsight: Warpsight, sql: str) -> None:
    done = warpsight.run("query", sql, DEMO, status=2)
    assert re.search("can only read|one statement|not authorized", done.stderr) and not done.stdout
    assert not list(warpsight.folder.iterdir())


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT name,\n  duraton_ns FROM call_events", ["line 2, column 3", "mean duration_ns?", "thread_name"]),
        ("SELECT * FROM kernel_event", ["column 15", "mean kernel_events?", "summary, kernels"]),
        ('SELECT 1 FROM kernels WHERE name = "zzzzzz"', ["'single quotes'"]),
        ("SELECT 1 FORM kernels", ["syntax error"]),
        ("SELECT ?", ["parameter"]),
        ("/* */", ["empty"]),
        (".", ["is a path", "-i"]),
    ],
)
def test_a_mistake_is_explained_before_a_recording_is_opened(warpsight: Warpsight, sql: str, said: list[str]) -> None:
    message = warpsight.run("query", sql, "missing", status=2).stderr
    assert not [part for part in said if part not in message], message


def test_sql_comes_from_standard_input(warpsight: Warpsight, tmp_path: Path) -> None:
    (tmp_path / "q.sql").write_bytes(b"\xef\xbb\xbf-- all\r\nSELECT count(*) AS n\r\nFROM copy_events;\r\n")
    with (tmp_path / "q.sql").open() as source:
        assert warpsight.run("query", "-f", "csv", "-", DEMO, stdin=source).stdout == "n\n96\n"


def test_the_export_has_the_schema_and_rows_of_query(
    warpsight: Warpsight, known: Path, exported: sqlite3.Connection
) -> None:
    assert exported.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    for table, columns in schema(warpsight).items():
        cursor = exported.execute(f'SELECT * FROM "{table}"')
        assert [column[0] for column in cursor.description] == columns
        assert values(warpsight, f'SELECT * FROM "{table}"', known) == [close_to(row) for row in cursor]


def test_a_failed_export_leaves_the_earlier_file(warpsight: Warpsight) -> None:
    (warpsight.folder / "run.db").write_text("earlier")
    done = warpsight.run(
        *("export", "-i", DEMO, "-o", "run.db"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)),
    )
    assert "can't write run.db" in done.stderr
    assert {path.name: path.read_text() for path in warpsight.folder.iterdir()} == {"run.db": "earlier"}
    assert "name a file" in warpsight.run("export", "-i", DEMO, "-f", "sqlite", "-o", "-", status=1).stderr


def test_a_long_result_comes_whole_and_a_query_loads_only_what_it_names(warpsight: Warpsight) -> None:
    recording, count = Recording(warpsight.folder / "run"), 400_000
    stream = recording.stream()
    starts = 10**12 + 10**9 * np.arange(count)
    shape = dict.fromkeys(("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"), 2**60)
    stream.many("work", start=starts, end=starts + 7, name=stream.string("k"), device=stream.device(), **shape)
    recording.write()
    assert values(warpsight, "SELECT start_ns FROM work_events", "run", "--to", "10000s") == [
        (10**9 * i,) for i in range(10_000)
    ]

    # One column fits SQLite's cache; many spill to a file, which the limit refuses.
    def run(sql: str, status: int) -> Any:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        env = {"SQLITE_TMPDIR": os.fspath(warpsight.folder)}
        return warpsight.run("query", "-f", "csv", sql, "run", status=status, preexec_fn=limit, env=env)

    assert run("SELECT sum(duration_ns) AS n FROM work_events", 0).stdout == f"n\n{7 * count}\n"
    assert "set TMPDIR" in run(f"SELECT max({', '.join(shape)}, end_ns) FROM work_events", 1).stderr


def test_the_injected_library_holds_no_sqlite() -> None:
    assert b"SQLite format 3" in (BUILD / "lib" / "libwarpsight-tables.so").read_bytes()
    assert b"SQLite format 3" not in (BUILD / "lib" / "libwarpsight.so").read_bytes()
