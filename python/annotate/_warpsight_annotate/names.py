"""Gives each module its path. Nothing is stored on a module, and nothing here keeps one alive."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from typing import Any

Path = tuple[bytes, ...]

# A wrapper goes by the name of what it wraps. By class name, with the attribute that holds the wrapped module.
_WRAPPERS = {
    "OptimizedModule": "_orig_mod",
    "DistributedDataParallel": "module",
    "DataParallel": "module",
    "FullyShardedDataParallel": "_fsdp_wrapped_module",
    "ActivationWrapper": "_checkpoint_wrapped_module",
}


class _ByIdentity(dict[int, Any]):
    """Maps the ids of live modules, which need not be hashable, to values."""

    def __init__(self) -> None:
        self._watches: dict[int, weakref.ref[Any]] = {}

    def put(self, module: Any, value: Any) -> Any:
        key, own = id(module), weakref.ref(self)

        def forget(_: object) -> None:
            table = own()
            if table is not None:
                table.pop(key, None)
                table._watches.pop(key, None)

        self._watches[key] = weakref.ref(module, forget)
        self[key] = value
        return value


# For each module, weak references to those that hold it or once did, the earliest first.
_holders = _ByIdentity()
_surveyed = _ByIdentity()


def _children(module: Any) -> list[tuple[str, Any]]:
    held = vars(module).get("_modules")
    return [(key, child) for key, child in held.items() if child is not None] if held is not None else []


def note_holder(holder: Any, module: Any) -> None:
    live = [known for known in _holders.get(id(module), ()) if known() is not None]
    if not any(known() is holder for known in live):
        _holders.put(module, [*live, weakref.ref(holder)])


def note_children(holder: Any) -> None:
    for _, child in _children(holder):
        note_holder(holder, child)


def _survey(module: Any) -> None:
    """Finds the descendants that were put in place without PyTorch's registration."""
    if id(module) not in _surveyed:
        _surveyed.put(module, True)
        for _, child in _children(module):
            note_holder(module, child)
            _survey(child)


def _wrapped_key(module: Any) -> str | None:
    return next((_WRAPPERS[kind.__name__] for kind in type(module).__mro__ if kind.__name__ in _WRAPPERS), None)


def _class_name(module: Any) -> str:
    wrapped = dict(_children(module)).get(_wrapped_key(module) or "")
    if wrapped is not None:
        return _class_name(wrapped)
    scripted = type(module).__name__ in ("RecursiveScriptModule", "TopLevelTracedModule")
    return str(module.original_name if scripted else type(module).__name__)


def _places(module: Any) -> Iterator[tuple[Any, str]]:
    for known in _holders.get(id(module), ()):
        holder = known()
        if holder is not None:
            yield from ((holder, key) for key, child in _children(holder) if child is module)


def _descend(names: list[str], holder: Any, key: str) -> list[str]:
    if key == _wrapped_key(holder):
        return names
    if names and any(kind.__name__ == "ModuleList" for kind in type(holder).__mro__):
        return [*names[:-1], f"{names[-1]}.{key}"]
    return [*names, key]


def _names_from(top: Any, module: Any, seen: set[int]) -> list[str] | None:
    """The names from `top` down to `module`, or None if it is no descendant. With no `top`, from its outermost one."""
    if module is top:
        return []
    seen.add(id(module))
    for holder, key in _places(module):
        above = None if id(holder) in seen else _names_from(top, holder, seen)
        if above is not None:
            return _descend(above, holder, key)
    return [_class_name(module)] if top is None else None


def encode(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


class Scope:
    """A module as reached through certain callers. One that several call has a scope under each."""

    __slots__ = ("callees", "hook", "module", "names", "path")

    def __init__(self, module: Any = None, above: Path = (), names: Path = ()) -> None:
        self.module = None if module is None else weakref.ref(module)
        self.names = names
        self.path = above + names
        self.callees = _ByIdentity()
        self.hook: Callable[[Any], None] | None = None

    def add_callee(self, module: Any) -> Scope:
        caller = self.module and self.module()
        _survey(module)
        names = _names_from(caller, module, set())
        if names is None:  # It was handed in, or made on the spot.
            own = _names_from(None, module, set()) or []
            names = [] if own[:1] == ["GraphModule"] else own[-1:]  # A compiler's work is part of its caller.
        scope = Scope(module, self.path, tuple(map(encode, names)))
        self.callees.put(module, scope)
        return scope


OUTSIDE = Scope()
