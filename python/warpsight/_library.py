"""Loads libwarpsight, the same copy that `warpsight record` injects if there is one, and calls it."""

import ctypes
import errno
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from . import _errors
from ._places import find

_SONAME = "libwarpsight.so.0"
_FILE = "libwarpsight.so"

ErrorClasses = Mapping[int, type[_errors.Error]]
_ERRORS: ErrorClasses = {errno.EBUSY: _errors.CuptiBusyError, errno.ESTALE: _errors.ForkedError}


def load_own(file: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(find(f"lib/{file}"))
    except OSError as error:
        raise ImportError(f"can't load Warpsight's library: {error}") from None


@functools.cache
def load() -> ctypes.CDLL:
    """A process must hold one copy, because each would want CUPTI for itself."""
    try:
        return ctypes.CDLL(_SONAME, os.RTLD_NOLOAD)
    except OSError:
        pass
    # Under `warpsight record` the driver maps this one, but not before CUDA starts.
    injected = os.environ.get("CUDA_INJECTION64_PATH", "")
    if os.path.basename(injected).startswith(_FILE) and os.path.isfile(injected):
        return ctypes.CDLL(injected)
    return load_own(_FILE)


def invite_nvtx() -> None:
    """Has NVTX send its ranges here, unless they go to another tool. A library decides that at its first NVTX call.

    The name, unlike a path, finds the copy that this process has mapped.
    """
    os.environ.setdefault("NVTX_INJECTION64_PATH", _SONAME)


def function(name: str, result: Any, *arguments: Any, library: ctypes.CDLL | None = None) -> Callable[..., Any]:
    """A function of the C API. Other Python threads run meanwhile."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, library or load()))


def quick_function(name: str) -> Callable[..., None]:
    """One that returns nothing and never waits. It keeps the GIL, and passes bytes and small integers unchecked."""
    library = load()
    found = ctypes.PyDLL(library._name, handle=library._handle)[name]
    found.restype = None
    return found


def fallible(name: str, *arguments: Any, errors: ErrorClasses | None = None) -> Callable[..., None]:
    """One that returns 0 or a negative errno, which is raised. `errors` gives the classes of its own codes."""
    last_error = function("wsg_last_error", ctypes.c_char_p)
    return raising(function(name, ctypes.c_int, *arguments), last_error, {**_ERRORS, **(errors or {})})


def raising(call: Callable[..., int], last_error: Callable[[], bytes], classes: ErrorClasses) -> Callable[..., None]:
    def checked(*values: Any) -> None:
        status = call(*values)
        if status < 0:
            raise failure(classes.get(-status, _errors.Error), -status, last_error())

    return checked


def failure(kind: type[_errors.Error], code: int, message: bytes) -> _errors.Error:
    error = kind(message.decode(errors="backslashreplace"))
    error.errno = code
    return error


class Options(ctypes.Structure):
    """An options struct: subclasses list the fields that follow its size."""

    _fields_: ClassVar[Sequence[tuple[str, Any]]] = [("size", ctypes.c_size_t)]

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a name must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"a name can't hold a NUL, as {text!r} does")
    return text.encode("utf-8", "surrogateescape")


def decode(text: bytes) -> str:
    """Names that differ stay different, even if they are not UTF-8."""
    return text.decode("utf-8", "surrogateescape")


def encode_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"a path can't hold a NUL, as {path!r} does")
    return encoded


def whole_number(name: str, value: int, least: int = 1, bits: int = 64) -> int:
    """ctypes would wrap a number that is out of range in silence."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not least <= value < 2**bits:
        raise ValueError(f"{name} must be at least {least} and under 2**{bits}, not {value}")
    return int(value)
