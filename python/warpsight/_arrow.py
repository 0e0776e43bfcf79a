"""The Arrow C data interface: its structs, the capsules that Python libraries take them in, and their plain values."""

import collections
import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int64, c_void_p
from typing import Any, ClassVar

_Release = ctypes.CFUNCTYPE(None, c_void_p)
_NUMBERS: dict[bytes, Any] = {b"l": c_int64, b"L": ctypes.c_uint64, b"g": ctypes.c_double}

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class Exported(ctypes.Structure):
    """A struct that is released when dropped, unless a consumer has moved its contents out."""

    capsule_name: ClassVar[bytes]

    def __del__(self, _address: Any = ctypes.addressof) -> None:  # Globals may be gone at exit.
        if self._b_needsfree_ and self.release:  # A child is a view, which its parent releases.
            self.release(_address(self))


class Schema(Exported):
    capsule_name = b"arrow_schema"


class Array(Exported):
    capsule_name = b"arrow_array"


class Stream(Exported):
    capsule_name = b"arrow_array_stream"


_END: list[tuple[str, Any]] = [("release", _Release), ("private_data", c_void_p)]
Schema._fields_ = [
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(Schema))),
    ("dictionary", c_void_p),
    *_END,
]
Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", c_void_p),
    *_END,
]
Stream._fields_ = [*((name, c_void_p) for name in ("get_schema", "get_next", "get_last_error")), *_END]


class _Capsules:
    """Keeps each capsule's struct until nobody else has the capsule.

    A destructor can't do that from ctypes: it would run Python code while a consumer's exception is in flight, and
    destroy the exception.
    """

    def __init__(self) -> None:
        self._held: collections.deque[tuple[object, Exported]] = collections.deque()

    def wrap(self, struct: Exported) -> object:
        self.sweep()
        capsule = _new_capsule(ctypes.addressof(struct), struct.capsule_name, None)
        self._held.append((capsule, struct))
        return capsule

    def sweep(self, _references: Any = sys.getrefcount) -> None:
        alone = [object()]
        for _ in range(len(self._held)):
            try:
                entry = self._held.popleft()
            except IndexError:  # another thread sweeps too
                return
            if _references(entry[0]) > _references(alone[0]):
                self._held.append(entry)


capsules = _Capsules()


def _bits(address: int, first: int, count: int) -> list[bool]:
    data = ctypes.string_at(address, (first + count + 7) // 8)
    return [bool(data[i >> 3] >> (i & 7) & 1) for i in range(first, first + count)]


def _values(kind: bytes, column: Array) -> list[Any]:
    first, count = column.offset, column.length
    if count == 0:
        return []
    data = column.buffers[1]
    values: list[Any]
    if kind == b"b":
        values = _bits(data, first, count)
    elif kind == b"U":
        bounds = ctypes.cast(data, POINTER(c_int64))[first : first + count + 1]
        text = ctypes.string_at(column.buffers[2], bounds[-1])
        values = [text[start:end].decode() for start, end in zip(bounds, bounds[1:], strict=False)]
    else:
        values = ctypes.cast(data, POINTER(_NUMBERS[kind]))[first : first + count]
    if not column.null_count:
        return values
    known = _bits(column.buffers[0], first, count)
    return [value if is_known else None for value, is_known in zip(values, known, strict=True)]


def names(schema: Schema) -> list[str]:
    return [schema.children[i].contents.name.decode() for i in range(schema.n_children)]


def columns(schema: Schema, array: Array) -> dict[str, list[Any]]:
    """A struct array's children as lists, with None for null."""
    return {
        name: _values(schema.children[i].contents.format, array.children[i].contents)
        for i, name in enumerate(names(schema))
    }
