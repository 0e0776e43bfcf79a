"""Writes tables as Parquet in the layout and the types that DuckDB, Spark and Hive all read."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._tables import Recording, Table

_NO_RANK = "__HIVE_DEFAULT_PARTITION__"


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError("Parquet needs pyarrow; run: pip install 'warpsight[parquet]'") from None
    return pyarrow


def prepare(folder: Path) -> None:
    _pyarrow()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty, and its files would mix with the new ones; name another folder")


def write(table: Table, path: Path, leave_out: Sequence[str] = ()) -> None:
    """Spark has no unsigned integers, so ids keep their bits as int64. A file is there whole or not at all."""
    arrow = _pyarrow()
    data = arrow.table(table)
    data = data.select([name for name in data.column_names if name not in leave_out])
    signed = [field.with_type(arrow.int64()) if field.type == arrow.uint64() else field for field in data.schema]
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name(f".{uuid.uuid4().hex}")
    try:
        arrow.parquet.write_table(data.cast(arrow.schema(signed), safe=False), hidden, compression="zstd")
        os.replace(hidden, path)
    finally:
        hidden.unlink(missing_ok=True)


def write_processes(
    recording: Recording, folder: Path, tables: Sequence[str], part: int, times: dict[str, Any]
) -> None:
    """Each table of each process that ran GPU work, under its rank."""
    working = [row for row in recording.table("processes", **times) if row["kernels"] or row["copies"]]
    for row in working:
        if row["pid"] is not None:
            process = f"{row['host']}:{row['pid']}" if row["host"] else row["pid"]
        else:
            process = None if row["rank"] is None else f"rank:{row['rank']}"
        partition = f"rank={_NO_RANK if row['rank'] is None else row['rank']}"
        for name in tables:
            path = folder / name / partition / f"part-{part}-{row['pid'] or 0}.parquet"
            write(recording.table(name, process=process, **times), path, leave_out=["rank"])
