"""Compares the ranks of a job that is read in parts, on this machine's cores or on a cluster."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import POINTER, c_char_p, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

from . import _library, _parquet, _parts, _tables
from ._handle import Handle
from ._tables import Recording, Table, _fallible, _function, _Options

_JOB_TABLES = ("ranks", "collectives", "rank_steps")

_create = _fallible("wsg_ranks_create", POINTER(c_void_p))
_free = _function("wsg_ranks_free", None, c_void_p)
_read = _fallible("wsg_ranks_read", c_void_p, c_void_p, POINTER(_Options))
_store = _fallible("wsg_ranks_store", c_void_p, POINTER(c_void_p), POINTER(c_size_t))
_merge = _fallible("wsg_ranks_merge", c_void_p, c_char_p, c_size_t)
_compute = _fallible("wsg_ranks_compute", c_void_p, c_char_p, POINTER(_Options), POINTER(c_void_p))


class Ranks:
    """Summaries of ranks. They can be pickled, and merged in any order."""

    warnings: list[str]
    """Those of the recordings that were read."""

    def __init__(self) -> None:
        pointer = c_void_p()
        _create(pointer)
        self._handle = Handle(pointer.value, "summary of ranks")
        weakref.finalize(self, self._handle.close, _free).atexit = False
        self.warnings = []

    def read(self, recording: Recording, *, from_ns: int = 0, to_ns: int | None = None) -> "Ranks":
        """Adds a recording's ranks. Times count from its own start."""
        options = _Options(
            from_ns=_library.whole_number("from_ns", from_ns, least=0),
            to_ns=0 if to_ns is None else _library.whole_number("to_ns", to_ns, least=from_ns + 1),
        )
        with self._handle as pointer, recording._handle as opened:
            _read(pointer, opened, options)
        self.warnings += recording.warnings
        return self

    def merge(self, other: "Ranks") -> "Ranks":
        """Adds the other's ranks. A process that both have counts once."""
        self._load(*other.__getstate__())
        return self

    def table(self, table: str, /, *, sort: str | None = None, limit: int | None = None) -> Table:
        """Computes "ranks", "collectives" or "rank_steps"."""
        options = _Options(
            sort=None if sort is None else _library.encode(sort),
            limit=0 if limit is None else _library.whole_number("limit", limit),
        )
        result = c_void_p()
        with self._handle as pointer:
            _compute(pointer, _library.encode(table), options, result)
        return Table(table, result)

    def _load(self, stored: bytes, warnings: list[str]) -> None:
        with self._handle as pointer:
            _merge(pointer, stored, len(stored))
        self.warnings = list(dict.fromkeys(self.warnings + warnings))

    def __getstate__(self) -> tuple[bytes, list[str]]:
        stored, size = c_void_p(), c_size_t()
        with self._handle as pointer:
            _store(pointer, stored, size)
            return bytes((ctypes.c_char * size.value).from_address(stored.value or 0)), list(self.warnings)

    def __setstate__(self, state: tuple[bytes, list[str]]) -> None:
        Ranks.__init__(self)
        self._load(*state)


def _summarize_part(
    number: int, part: list[Path], *, parquet: Path | None, tables: Sequence[str], times: dict[str, Any]
) -> Ranks:
    with Recording(*part, _streams_in_all=_parts.streams_beside(part)) as recording:
        ranks = Ranks().read(recording, **times)
        if parquet:
            _parquet.write_processes(recording, parquet, tables, number, times)
    return ranks


def summarize(
    *paths: str | os.PathLike[str],
    client: Any = None,
    parquet: str | os.PathLike[str] | None = None,
    tables: Sequence[str] = ("summary", "kernels", "regions", "breakdown", "idle"),
    from_ns: int = 0,
    to_ns: int | None = None,
) -> Ranks:
    """Reads recordings and traces in parts, and merges their ranks.

    `client` is a Dask client or any `concurrent.futures.Executor`; without one, threads do the work. `parquet` is a
    new or empty folder, which gets the tables of `Ranks`, and those named in `tables` for each rank.
    """
    tables = [name for name in ([tables] if isinstance(tables, str) else tables) if name not in _JOB_TABLES]
    if unknown := [name for name in tables if name not in _tables.tables()]:
        raise ValueError(f"there is no table {unknown[0]!r}; choose from {', '.join(_tables.tables())}")
    if client is not None and not isinstance(client, Executor) and not hasattr(client, "get_executor"):
        raise TypeError(f"client must be a Dask client or an Executor, not {type(client).__name__}")
    parts = _parts.parts_of(paths or ["warpsight.data"])
    folder = None if parquet is None else Path(parquet).resolve()
    if folder:
        _parquet.prepare(folder)
    work = partial(_summarize_part, parquet=folder, tables=tables, times={"from_ns": from_ns, "to_ns": to_ns})
    whole = Ranks()
    with ExitStack() as stack:
        if client is None:
            client = stack.enter_context(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
        elif not isinstance(client, Executor):
            client = stack.enter_context(client.get_executor(pure=False))
        for ranks in client.map(work, range(len(parts)), parts):
            whole.merge(ranks)
    if folder:
        for name in _JOB_TABLES:
            _parquet.write(whole.table(name), folder / name / "part-0.parquet")
    return whole
