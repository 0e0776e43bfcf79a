"""Regions: names for the GPU work that a block or a function launches or captures."""

import ctypes
import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from . import _library

_Function = TypeVar("_Function", bound=Callable[..., Any])

_push = _library.quick_function("wsg_region_push")
_push_sampled = _library.function("wsg_region_push_sampled", None, ctypes.c_char_p)
_pop = _library.quick_function("wsg_region_pop")
_pop_waiting = _library.function("wsg_region_pop", None)
_label_node = _library.fallible("wsg_region_label_node", ctypes.c_uint64, ctypes.c_char_p)


def _compiling() -> bool:
    """Whether torch.compile is tracing the caller. It would break its graph at a call into C."""
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()


class region:
    """Names the GPU work that this thread launches, or captures into a graph, in a `with` block or decorated function.

    It holds no state, so one object may be nested in itself and shared by threads. A decorated generator or coroutine
    is in the region only while it runs; a `with` block should hold no `yield` or `await`. Within code that
    torch.compile traces, a region does nothing.

    With `sample_pcs`, a recorder that samples PCs tells this region's samples apart, waiting for the GPU at its edges.
    """

    __slots__ = ("_name", "_pop", "_push")

    def __init__(self, name: str, *, sample_pcs: bool = False) -> None:
        self._name = _library.encode(name)
        self._push: Callable[[bytes], object] = _push_sampled if sample_pcs else _push
        self._pop: Callable[[], object] = _pop_waiting if sample_pcs else _pop

    def __enter__(self) -> None:
        if not _compiling():
            self._push(self._name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not _compiling():
            self._pop()

    def __call__(self, function: _Function) -> _Function:
        if isinstance(function, staticmethod | classmethod):
            return cast(_Function, type(function)(self(function.__func__)))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"a region decorates a function or method, not {function!r}")
        # A callable object's __dict__, such as a model's, is not the wrapper's to copy.
        updated = functools.WRAPPER_UPDATES if inspect.isroutine(function) else ()
        return cast(_Function, functools.update_wrapper(_wrap(self, function), function, updated=updated))

    def __repr__(self) -> str:
        return f"warpsight.region({_library.decode(self._name)!r})"


@types.coroutine
def _step_through(scope: region, steps: Any) -> Generator[Any, Any, Any]:
    """As `yield from steps`, with the region open during each step and closed between them."""
    resume, value = steps.send, None
    while True:
        try:
            with scope:
                yielded = resume(value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = steps.send, (yield yielded)
        except GeneratorExit:
            with scope:
                steps.close()
            raise
        except BaseException as error:
            resume, value = steps.throw, error


def _start_unhooked(steps: AsyncGenerator[Any, Any]) -> Any:
    """Hides the generator from the event loop, which at shutdown would close it while its wrapper does too."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return steps.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap(scope: region, function: Callable[..., Any]) -> Callable[..., Any]:
    """The wrapper is the same kind of function, since frameworks tell the kinds apart by inspection."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        if _compiling():  # Within `with`, a graph break in the function would keep its caller from being compiled.
            return function(*args, **kwargs)
        with scope:
            return function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _step_through(scope, function(*args, **kwargs)))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await _step_through(scope, function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        steps = function(*args, **kwargs)
        step = _start_unhooked(steps)
        while True:
            try:
                yielded = await _step_through(scope, step)
            except StopAsyncIteration:
                return
            try:
                step = steps.asend((yield yielded))
            except GeneratorExit:
                await _step_through(scope, steps.aclose())
                raise
            except BaseException as error:
                step = steps.athrow(error)

    if inspect.isgeneratorfunction(function):
        return generator
    if inspect.iscoroutinefunction(function):
        return coroutine
    return async_generator if inspect.isasyncgenfunction(function) else plain


def label_node(node: int, name: str) -> None:
    """Names a graph node, in place of the path it was captured under, for later replays. "" removes the label."""
    _label_node(_library.whole_number("node", node), _library.encode(name))
