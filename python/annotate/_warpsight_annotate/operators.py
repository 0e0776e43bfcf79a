"""Has PyTorch tell libwarpsight.so of every operator, for `record --stacks`. src/agent/operators.c is the other half.

PyTorch's own NVTX mode would follow one thread only, and make a later torch.profiler fail. Its RecordFunction callbacks
do neither, but have no C interface. So a few operators on tiny CPU tensors are watched first, to find where this build
keeps what is needed. Memory is read through the kernel meanwhile: a build that differs costs a message, not a crash.
"""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_uint64, c_void_p
from typing import Any, NamedTuple

import torch

_FUNCTION, _BACKWARD_FUNCTION, _SCOPES = 0, 1, 10  # at::RecordScope
_SEARCHED_WORDS = 80
_VALUE_BYTES = 16  # c10::IValue
_LOW_HALF = 2**32 - 1
_Start = ctypes.PYFUNCTYPE(c_void_p, c_void_p, c_void_p)


class _Callback(ctypes.Structure):
    """at::RecordFunctionCallback"""

    _fields_ = [
        ("start", c_void_p),
        ("end", c_void_p),
        ("probability", ctypes.c_double),
        ("scopes", c_bool * _SCOPES),
        ("needs_inputs", c_bool),
        ("needs_outputs", c_bool),
        ("needs_ids", c_bool),
    ]


class _Layout(NamedTuple):
    """The end of struct wsg_torch."""

    record_sequence: int
    record_inputs: int
    record_forward_thread: int
    tensor_tag: int
    list_tag: int
    list_items: int
    tensor_sizes: int


class _Sighting(NamedTuple):
    """A RecordFunction's words; and for each that may point at inputs, the words there and at the first input."""

    words: list[int]
    inputs: dict[int, tuple[list[int], list[int]]]


class UnknownLayoutError(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"operators and shapes are not recorded, since PyTorch {torch.__version__} {what}")


def _words(address: int, count: int) -> list[int]:
    """As many as can be read."""
    reader, writer = os.pipe()
    try:
        write = ctypes.PyDLL(None).write
        size = sum(write(writer, c_void_p(address + 8 * i), ctypes.c_size_t(8)) == 8 for i in range(count))
        return list(struct.unpack(f"{size}Q", os.read(reader, 8 * size))) if size else []
    finally:
        os.close(reader)
        os.close(writer)


def _find(words: list[int], wanted: Sequence[int], what: str) -> int:
    for i in range(len(words)):
        if words[i : i + len(wanted)] == list(wanted):
            return i
    raise UnknownLayoutError(f"keeps {what} in an unknown way")


def _callback(start: int | None, end: int | None, *scopes: int) -> _Callback:
    return _Callback(start, end, 1.0, (c_bool * _SCOPES)(*(scope in scopes for scope in range(_SCOPES))), True)


class _Torch:
    """PyTorch's C++ functions."""

    def __init__(self) -> None:
        self.library = ctypes.PyDLL(torch._C.__file__)
        self.name = self._bind("_ZNK2at14RecordFunction4nameEv", ctypes.c_char_p, c_void_p)
        self.next_sequence = self._bind("_ZN2at15sequence_number4peekEv", c_uint64)
        self.thread = self._bind("_ZN2at14RecordFunction15currentThreadIdEv", c_uint64)
        self.undefined_tensor = self._bind("_ZN3c1019UndefinedTensorImpl10_singletonE", None)
        self.add = self._bind("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", c_uint64, _Callback)
        self.add_here = self._bind("_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE", c_uint64, _Callback)
        self.remove = self._bind("_ZN2at14removeCallbackEm", None, c_uint64)

    def _bind(self, symbol: str, result: Any, *arguments: Any) -> Any:
        if not hasattr(self.library, symbol):
            raise UnknownLayoutError(f"lacks {symbol}")
        function = self.library[symbol]
        function.restype, function.argtypes = result, arguments
        return function

    def watch(self, scope: int, name: bytes, input_count: int, action: Callable[[], Any]) -> _Sighting:
        seen: list[_Sighting] = []

        def start(context: int, record: int) -> int:
            c_void_p.from_address(context).value = None
            if not seen and self.name(record) == name:
                words = _words(record, _SEARCHED_WORDS)
                arrays = {i: _words(words[i], 4) for i in range(len(words) - 1) if words[i + 1] == input_count}
                seen.append(_Sighting(words, {i: (at, _words(at[0], 8)) for i, at in arrays.items() if len(at) == 4}))
            return context

        callback = _Start(start)
        handle = self.add_here(_callback(ctypes.cast(callback, c_void_p).value, None, scope))
        try:
            action()
        finally:
            self.remove(handle)
        if not seen:
            raise UnknownLayoutError(f"does not report {name.decode()}")
        return seen[0]


def _find_sizes() -> int:
    few, many = torch.empty(7, 3, 5, device="cpu"), torch.empty(1, 2, 3, 1, 2, 3, device="cpu")
    at = _find(_words(few._cdata, _SEARCHED_WORDS), (few.dim(), *few.shape), "a tensor's sizes")
    count, sizes = _words(many._cdata + 8 * at, 2)
    _find([count, *_words(sizes, many.dim())], (many.dim(), *many.shape), "the sizes of many dimensions")
    return at


def _probe(calls: _Torch) -> _Layout:
    left, right = torch.ones(2, device="cpu", requires_grad=True), torch.ones(2, device="cpu")
    product = left * right
    forward = calls.watch(_FUNCTION, b"aten::mul", 2, lambda: left * right)
    # Called directly: autograd's engine would start its threads, and CUDA.
    backward = calls.watch(_BACKWARD_FUNCTION, b"MulBackward0", 1, lambda: product.grad_fn(right))
    joined = calls.watch(_FUNCTION, b"aten::cat", 2, lambda: torch.cat([right, right, right]))

    fits = [i for i, (values, _) in forward.inputs.items() if values[::2] == [left._cdata, right._cdata]]
    if not fits or fits[0] not in joined.inputs:
        raise UnknownLayoutError("keeps an operator's inputs in an unknown way")
    inputs, number = fits[0], product.grad_fn._sequence_nr()
    _find([forward.words[inputs - 1], backward.words[inputs - 1]], (number + 1, number), "sequence numbers")
    gained = [0 if any(forward.words[i : i + 1]) else word for i, word in enumerate(backward.words)]
    thread = inputs + _find(gained[inputs:], [calls.thread()], "a node's thread")
    values, held = joined.inputs[inputs]
    three_values = [int(held[i + 1] - held[i] == 3 * _VALUE_BYTES) for i in range(len(held) - 1)]
    items = _find(three_values, [1], "lists")
    tensor_tag, list_tag = forward.inputs[inputs][0][1] & _LOW_HALF, values[1] & _LOW_HALF
    return _Layout(8 * (inputs - 1), 8 * inputs, 8 * thread, tensor_tag, list_tag, 8 * items, 8 * _find_sizes())


def follow() -> None:
    if os.uname().machine != "x86_64":
        raise UnknownLayoutError("does not run on x86-64 here")
    calls = _Torch()
    with torch.enable_grad():
        layout = _probe(calls)
    symbols = (calls.name, calls.next_sequence, calls.thread, calls.undefined_tensor)
    found = [*(ctypes.cast(symbol, c_void_p).value or 0 for symbol in symbols), *layout]
    connect = ctypes.PyDLL(os.environ["CUDA_INJECTION64_PATH"]).wsg_torch_connect
    connect.restype = ctypes.POINTER(c_void_p * 3)
    start, start_backward, end = connect((c_uint64 * len(found))(*found)).contents
    calls.add(_callback(start, end, _FUNCTION))
    calls.add(_callback(start_backward, end, _BACKWARD_FUNCTION))
