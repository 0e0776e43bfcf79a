"""The timer that is made to stay on."""

import ctypes
import weakref
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_uint, c_uint32, c_void_p
from typing import Literal

from . import _library
from ._errors import Error
from ._handle import Handle
from ._spans import Drained, NamedSpans, RawSpans, SpanKind, Spans

_KINDS = {kind.name.lower(): kind.value for kind in SpanKind}
_EAGER_NAMES = {"innermost": 0, "path": 1, None: 2}
_FLUSH = 1

_ResolverFunction = ctypes.CFUNCTYPE(c_void_p, ctypes.c_uint64, c_void_p)


class _Options(_library.Options):
    _fields_ = [
        ("kinds", c_uint32),
        ("eager_names", c_uint32),
        ("most_spans", ctypes.c_size_t),
        ("resolver", _ResolverFunction),
        ("resolver_context", c_void_p),
        ("budget", ctypes.c_double),
    ]


_open = _library.fallible("wsg_node_timer_open", POINTER(_Options), POINTER(c_void_p))
_drain = _library.fallible("wsg_node_timer_drain", c_void_p, c_uint, POINTER(POINTER(RawSpans)))
_drain_annotated = _library.fallible("wsg_node_timer_drain_annotated", c_void_p, c_uint, POINTER(POINTER(RawSpans)))
_close = _library.function("wsg_node_timer_close", None, c_void_p)


class ResolverError(Error):
    """The resolver raised the exception that is this one's cause. `spans` holds the drain, so nothing is lost."""

    spans: NamedSpans


class _Resolver:
    """Carries a callable's answers into C, and its first exception around C."""

    def __init__(self, resolve: Callable[[int], str | None]) -> None:
        self._resolve = resolve
        self._answer = b""  # C copies it after the callback has returned
        self._failure: tuple[int, BaseException] | None = None

    def __call__(self, node: int, _context: object) -> int | None:
        try:
            name = self._resolve(node)
            if name is not None:
                self._answer = _library.encode(name)
                return ctypes.cast(ctypes.c_char_p(self._answer), c_void_p).value
        except BaseException as error:
            self._failure = self._failure or (node, error)
        return None

    def raise_failure(self, spans: NamedSpans) -> None:
        if self._failure is None:
            return
        (node, cause), self._failure = self._failure, None
        if not isinstance(cause, Exception):
            raise cause
        error = ResolverError(f"the resolver raised {cause!r} for node {node}; the drain is in this error's `spans`")
        error.spans = spans
        raise error from cause


def _kind_mask(kinds: str | Iterable[str]) -> int:
    names = [kinds] if isinstance(kinds, str) else list(kinds)
    unknown = [name for name in names if name not in _KINDS]
    if unknown or not names:
        problem = f"can't time the kind {unknown[0]!r}" if unknown else "no kind to time was given"
        raise ValueError(f"{problem}; the kinds are {', '.join(_KINDS)}")
    return sum({_KINDS[name] for name in names})


class NodeTimer:
    """Gathers the times of graph nodes and eager work until it is closed or dropped. It never waits for a GPU.

    Make it before capturing graphs, since regions are followed only while a timer or recorder exists.

    kinds: any of "kernel", "copy", "peer_copy" and "memset".
    eager_names: how `drain_annotated` names eager work: by the "innermost" region, by the whole "path", or not at all.
    resolver: asked once for each graph node, by `drain_annotated`. None as its answer leaves the node its path.
    most_spans: how many are held between drains. Later ones are counted as lost.
    budget: the share of the program's time that timing may cost, such as 0.01. Spans are then a weighted sample.
    """

    def __init__(
        self,
        kinds: str | Iterable[str] = "kernel",
        *,
        eager_names: Literal["innermost", "path"] | None = "innermost",
        resolver: Callable[[int], str | None] | None = None,
        most_spans: int = 2**20,
        budget: float | None = None,
    ) -> None:
        if eager_names not in _EAGER_NAMES:
            raise ValueError(f"eager_names must be one of {list(_EAGER_NAMES)}, not {eager_names!r}")
        if resolver is not None and not callable(resolver):
            raise TypeError(f"resolver must be callable, such as a dict's `get`, not {type(resolver).__name__}")
        self._resolver = None if resolver is None else _Resolver(resolver)
        self._options = _Options(  # keeps the callback alive
            kinds=_kind_mask(kinds),
            eager_names=_EAGER_NAMES[eager_names],
            most_spans=_library.whole_number("most_spans", most_spans),
            resolver=_ResolverFunction(self._resolver or 0),
            budget=budget or 0.0,
        )
        pointer = c_void_p()
        _open(self._options, pointer)
        _library.invite_nvtx()
        self._handle = Handle(pointer.value, "node timer")
        # Not at exit, where it would wait for a daemon thread's drain, and run before handlers that still drain.
        weakref.finalize(self, self._handle.close, _close).atexit = False

    def drain(self, *, flush: bool = False) -> Spans:
        """Hands over the spans that have arrived, and starts afresh.

        Finished work arrives within a quarter of a second; `flush` fetches it first.
        """
        drained = Drained()
        with self._handle as pointer:
            _drain(pointer, _FLUSH if flush else 0, drained.pointer)
        return Spans(drained, 0, drained.pointer.contents.count)

    def drain_annotated(self, *, flush: bool = False) -> NamedSpans:
        """The same, by name: the resolver's, else a node's label or path, else an eager launch's region, else ""."""
        drained = Drained()
        with self._handle as pointer:
            _drain_annotated(pointer, _FLUSH if flush else 0, drained.pointer)
            spans = NamedSpans(drained)
            if self._resolver:
                self._resolver.raise_failure(spans)
        return spans

    def close(self) -> None:
        """Closing again, or in a forked child, does nothing."""
        self._handle.close(_close)

    def __enter__(self) -> "NodeTimer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
