"""256 ranks with skewed clocks and one slow rank: by the command, in parts, and on a Dask cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from conftest import BUILD, ROOT
from jobs import MS, Job, assert_clocks, train

SLOW, STEPS = 171, 12


def python(folder, *arguments):
    if b"san_init" in (BUILD / "lib/libwarpsight-tables.so").read_bytes():
        pytest.skip("Python can't load a sanitized library; tests/unit/test_rank_summaries.c covers this build")
    env = os.environ | {"PYTHONPATH": str(ROOT / "python"), "WARPSIGHT_BUILD": str(BUILD)}
    env["DASK_TEMPORARY_DIRECTORY"] = str(folder)
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def without_reals(rows):
    """The command rounds them."""
    return [{k: v for k, v in row.items() if not k.endswith(("_percent", "_ppm"))} for row in rows]


def test_the_slow_rank_of_256_is_named_locally_and_on_dask(warpsight, tmp_path):
    job = train(Job(256, ranks_per_host=8, skew_ns=250 * MS, drift=1e-4), STEPS, slow={SLOW: 1.15})
    folder = job.write(tmp_path / "run")
    rows = warpsight.table("ranks", folder)
    assert [row["rank"] for row in rows] == list(range(256))
    assert [(row["rank"], row["reason"]) for row in rows if row["straggler"]] == [(SLOW, "slower kernels")]
    assert max(abs(row["clock_offset_ns"]) for row in rows) > 100 * MS
    assert_clocks(job, rows)

    found = json.loads(python(tmp_path, Path(__file__).with_name("on_cluster.py"), folder, "tables"))
    assert found["cluster"] == found["threads"] == found["whole"]
    assert found["warnings"] == []
    assert without_reals(found["cluster"]["ranks"]) == without_reals(rows)
    assert found["cluster"]["collectives"] == warpsight.table("collectives", folder)
    pids, tasks = zip(*found["workers"], strict=True)
    assert len({found["pid"], *pids}) == 3 and min(tasks) > 0 and sum(tasks) >= 32

    def query(sql):
        return duckdb.sql(sql.replace("@", f"{tmp_path}/tables/")).fetchall()

    assert query("select rank from '@ranks/*.parquet' where straggler") == [(SLOW,)]
    assert query("select clock_offset_ns from '@ranks/*.parquet'") == [(row["clock_offset_ns"],) for row in rows]
    gemms = "from read_parquet('@kernels/*/*.parquet', hive_partitioning = true) where name = 'gemm'"
    assert query(f"select count(distinct rank), sum(count), arg_max(rank, total_ns) {gemms}") == [
        (256, 256 * 2 * STEPS, SLOW)
    ]
    assert query("select count(*) from '@rank_steps/*.parquet'") == [(256 * STEPS,)]
    types = {row[1] for row in query("describe from '@collectives/*.parquet'")}
    assert types == {"BIGINT", "VARCHAR", "BOOLEAN"}


PARTS = """
import os, pickle, sys, pytest, warpsight

whole = warpsight.open("run").table("collectives").rows()
parts = [warpsight.Ranks().read(warpsight.open(path)) for path in sys.argv[1:]]
merged = warpsight.Ranks()
for part in [*reversed(parts), parts[0]]:
    merged.merge(pickle.loads(pickle.dumps(part)))
assert merged.table("collectives").rows() == whole
assert [row["rank"] for row in merged.table("ranks", sort="delay", limit=1)] == [1]
assert len(warpsight.Ranks().table("ranks")) == 0
assert "dask" not in sys.modules and "pyarrow" not in sys.modules

summed = warpsight.summarize("run", parquet="out")
assert summed.table("collectives").rows() == whole and summed.warnings == []
assert warpsight.summarize("short").warnings[0] == "the recording is incomplete: 6 files missing"
for error, text, call in [
    (FileExistsError, "not empty", lambda: warpsight.summarize("run", parquet="out")),
    (ValueError, "no table 'kernel'", lambda: warpsight.summarize("run", tables=["kernel"])),
    (TypeError, "Dask client", lambda: warpsight.summarize("run", client="here")),
    (warpsight.Error, "absent", lambda: warpsight.summarize("run", "absent")),
    (warpsight.Error, "rank_steps", lambda: merged.table("kernels")),
]:
    with pytest.raises(error, match=text):
        call()
"""


def test_parts_merge_in_any_order_and_mistakes_are_named(tmp_path):
    job = train(Job(3, skew_ns=20 * MS, labels=None), slow={1: 1.3})
    recording = job.recording(tmp_path / "run", streams=3)
    recording.write()
    job.write(tmp_path / "run" / "again.old", only=[0])
    (tmp_path / "run" / "again").mkdir()
    job.write(tmp_path / "short", streams=9)
    python(tmp_path, "-c", PARTS, *(stream.path for stream in recording.streams))
    assert sorted(path.name for path in (tmp_path / "out/breakdown").iterdir()) == ["rank=0", "rank=1", "rank=2"]
