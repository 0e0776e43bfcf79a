"""Reads recordings: the tables of `warpsight report`, as Arrow data or plain rows."""

import ctypes
import itertools
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from ctypes import POINTER, c_char_p, c_size_t, c_void_p
from typing import Any

from . import _arrow, _library
from ._handle import Handle

_Patterns = str | int | Iterable[str | int] | None
_LIBRARY = _library.load_own("libwarpsight-tables.so")


class _Options(_library.Options):
    _fields_ = [
        ("from_ns", ctypes.c_uint64),
        ("to_ns", ctypes.c_uint64),
        *((name, POINTER(c_char_p)) for name in ("processes", "devices", "regions", "names")),
        ("sort", c_char_p),
        ("limit", c_size_t),
        ("steps", POINTER(c_char_p)),
    ]


def _function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return _library.function(name, result, *arguments, library=_LIBRARY)


def _fallible(name: str, *arguments: Any) -> Callable[..., None]:
    return _library.raising(_function(name, ctypes.c_int, *arguments), _function("wsg_tables_last_error", c_char_p), {})


_name = _function("wsg_tables_name", c_char_p, c_size_t)
_about = _function("wsg_tables_about", c_char_p, c_size_t)
_open = _fallible("wsg_tables_open_part", POINTER(c_char_p), c_size_t, c_size_t, POINTER(c_void_p))
_close = _function("wsg_tables_close", None, c_void_p)
_complete = _function("wsg_tables_complete", ctypes.c_bool, c_void_p)
_warning = _function("wsg_tables_warning", c_char_p, c_void_p, c_size_t)
_compute = _fallible("wsg_tables_compute", c_void_p, c_char_p, POINTER(_Options), POINTER(c_void_p))
_query = _fallible("wsg_tables_query", c_void_p, c_char_p, POINTER(_Options), POINTER(c_void_p))
_free = _function("wsg_result_free", None, c_void_p)
_rows = _function("wsg_result_rows", c_size_t, c_void_p)
_schema = _fallible("wsg_result_schema", c_void_p, POINTER(_arrow.Schema))
_array = _fallible("wsg_result_array", c_void_p, POINTER(_arrow.Array))
_stream = _fallible("wsg_result_stream", c_void_p, POINTER(_arrow.Stream))


def _lines(line: Callable[[int], bytes | None]) -> list[str]:
    return [text.decode() for text in itertools.takewhile(bool, map(line, itertools.count())) if text]


def _patterns(given: _Patterns) -> Any:
    if given is None:
        return None
    several = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    texts = [_library.encode(str(one) if hasattr(one, "__index__") else one) for one in several]  # type: ignore[arg-type]
    if not texts or not all(texts):
        raise ValueError("a filter can't be empty; pass None to keep everything")
    return (c_char_p * (len(texts) + 1))(*texts)


def _filters(
    from_ns: int, to_ns: int | None, process: _Patterns, device: _Patterns, region: _Patterns, name: _Patterns
) -> _Options:
    return _Options(
        from_ns=_library.whole_number("from_ns", from_ns, least=0),
        to_ns=0 if to_ns is None else _library.whole_number("to_ns", to_ns, least=from_ns + 1),
        processes=_patterns(process),
        devices=_patterns(device),
        regions=_patterns(region),
        names=_patterns(name),
    )


def _drop(result: c_void_p) -> None:
    _free(result)
    _arrow.capsules.sweep()


class Table:
    """A computed table. Anything that speaks Arrow takes it without a copy, and iterating gives rows as dicts."""

    def __init__(self, name: str, result: c_void_p) -> None:
        self.name, self._result = name, result
        weakref.finalize(self, _drop, result).atexit = False

    def _export_schema(self) -> _arrow.Schema:
        schema = _arrow.Schema()
        _schema(self._result, schema)
        return schema

    def _export_array(self) -> _arrow.Array:
        array = _arrow.Array()
        _array(self._result, array)
        return array

    def __arrow_c_schema__(self) -> object:
        return _arrow.capsules.wrap(self._export_schema())

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.__arrow_c_schema__(), _arrow.capsules.wrap(self._export_array())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = _arrow.Stream()
        _stream(self._result, stream)
        return _arrow.capsules.wrap(stream)

    def columns(self) -> dict[str, list[Any]]:
        """Plain lists by column name, with None for what is unknown."""
        return _arrow.columns(self._export_schema(), self._export_array())

    def rows(self) -> list[dict[str, Any]]:
        """What `warpsight report --format json` prints."""
        columns = self.columns()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows())

    def __len__(self) -> int:
        return int(_rows(self._result))

    def __reduce__(self) -> Any:
        raise TypeError("a Table can't be copied or pickled; take its rows() or columns()")

    def __repr__(self) -> str:
        return f"<warpsight.Table {self.name!r}: {len(self)} rows of {', '.join(_arrow.names(self._export_schema()))}>"


class Recording:
    """One or more recordings, as `open` gives them. Tables outlive it."""

    complete: bool
    """Whether every process ended in good order, with nothing lost or damaged."""
    warnings: list[str]
    """Those that `warpsight report` prints."""

    def __init__(self, *paths: str | os.PathLike[str], _streams_in_all: int = 0) -> None:
        pointer = c_void_p()
        _open((c_char_p * len(paths))(*map(_library.encode_path, paths)), len(paths), _streams_in_all, pointer)
        self._handle = Handle(pointer.value, "recording")
        weakref.finalize(self, self._handle.close, _close).atexit = False
        self.complete = _complete(pointer)
        self.warnings = _lines(lambda index: _warning(pointer, index))

    def table(
        self,
        table: str,
        /,
        *,
        from_ns: int = 0,
        to_ns: int | None = None,
        process: _Patterns = None,
        device: _Patterns = None,
        region: _Patterns = None,
        name: _Patterns = None,
        step: _Patterns = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> Table:
        """Computes a table. The options are those of `warpsight report`, and a filter takes one pattern or several."""
        options = _filters(from_ns, to_ns, process, device, region, name)
        options.steps = _patterns(step)
        options.sort = None if sort is None else _library.encode(sort)
        options.limit = 0 if limit is None else _library.whole_number("limit", limit)
        result = c_void_p()
        with self._handle as pointer:
            _compute(pointer, _library.encode(table), options, result)
        return Table(table, result)

    def query(
        self,
        sql: str,
        /,
        *,
        from_ns: int = 0,
        to_ns: int | None = None,
        process: _Patterns = None,
        device: _Patterns = None,
        region: _Patterns = None,
        name: _Patterns = None,
    ) -> Table:
        """Runs one SELECT over the events and tables that the filters leave, as `warpsight query` does."""
        options = _filters(from_ns, to_ns, process, device, region, name)
        result = c_void_p()
        with self._handle as pointer:
            _query(pointer, _library.encode(sql), options, result)
        return Table("query", result)

    def close(self) -> None:
        self._handle.close(_close)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(*paths: str | os.PathLike[str]) -> Recording:
    """Opens recordings and traces as one, by folder or file; by default "warpsight.data". It needs no GPU."""
    return Recording(*paths)


def query(sql: str, *paths: str | os.PathLike[str]) -> Table:
    """Runs one SELECT over recordings. For several queries, or for filters, use `open(...).query`."""
    with Recording(*paths) as recording:
        return recording.query(sql)


def tables() -> dict[str, str]:
    """The name of every table, with a line on what it holds."""
    return dict(zip(_lines(_name), _lines(_about), strict=True))
