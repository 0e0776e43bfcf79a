"""Wraps the three places through which PyTorch runs modules, backward passes and optimizers.

PyTorch's global hooks would not do: torch.compile traces them and warns of them. A wrapper that it traces reduces to
the call that it wraps, and none of this package's frames is ever compiled on its own.
"""

from __future__ import annotations

import functools
import os
import types
from collections.abc import Callable
from typing import Any

import torch

from . import backward, names, operators, progress, regions, standby
from .names import OUTSIDE, Scope
from .regions import INHERIT, Thread, local

Function = Callable[..., Any]
RECOMPUTE = b"recompute"

_is_compiling = torch.compiler.is_compiling
_tracing_context = torch._guards.TracingContext.try_get
_named_any = False


def _note_first_region() -> None:
    global _named_any
    if not _named_any:
        _named_any = True
        progress.reach(progress.REGION_NAMED)


def _guarded(function: Function, *args: Any) -> Any:
    """For what looks into the program's objects: a surprise there costs a name, never the program's run."""
    try:
        return function(*args)
    except Exception as error:
        progress.fail(error)
        return None


def _new_scope(caller: Scope, module: Any) -> Any:
    if _tracing_context() is not None:  # A compiler's back end runs modules of its own making.
        return None
    _note_first_region()
    return _guarded(caller.add_callee, module)


def _enter_module(thread: Thread, module: Any) -> None:
    calls = thread.calls
    caller = calls[-1][0] if calls else OUTSIDE
    scope = caller.callees.get(id(module)) or _new_scope(caller, module)
    if scope is None:
        return
    if calls:
        thread.move(thread.open + scope.names)
    elif thread.task is None:
        thread.move(thread.lead + scope.path)
    else:
        thread.move((*thread.lead, RECOMPUTE, *scope.path), INHERIT)
    thread.calls = [*calls, (scope, backward.next_sequence_number())]


def _claim_outputs(thread: Thread, outputs: Any) -> None:
    calls = thread.calls
    if calls and calls[-1][1] != backward.next_sequence_number():
        _guarded(backward.claim, outputs, calls)


def _return_to(thread: Thread, path: regions.Path) -> None:
    thread.move(path, 0 if thread.task is None else INHERIT)


def _wrap_module_call(original: Function) -> Function:
    @functools.wraps(original)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _is_compiling():
            return original(self, *args, **kwargs)
        thread = local.thread
        path, calls = thread.open, thread.calls
        try:
            _enter_module(thread, self)
            outputs = original(self, *args, **kwargs)
            if thread.calls is not calls:
                _claim_outputs(thread, outputs)
            return outputs
        finally:
            thread.calls = calls
            _return_to(thread, path)

    return wrapper


def _enter_backward(thread: Thread, roots: Any) -> None:
    if _tracing_context() is None:
        _note_first_region()
        _guarded(backward.claim, roots, thread.calls)
        backward.begin(thread)


def _enter_optimizer(thread: Thread, optimizer: Any) -> None:
    name = names.encode(f"{type(optimizer).__name__}.step")
    if thread.open[-1:] != (name,):  # A subclass's step may call its base's.
        _note_first_region()
        thread.lead, thread.calls = (*thread.open, name), []
        _return_to(thread, thread.lead)


def _wrap_phase(original: Function, enter: Callable[[Thread, Any], None]) -> Function:
    """Within a phase, the paths of modules start afresh."""

    @functools.wraps(original)
    def wrapper(subject: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _is_compiling():
            return original(subject, *args, **kwargs)
        thread = local.thread
        path, lead, calls, task = thread.open, thread.lead, thread.calls, thread.task
        try:
            enter(thread, subject)
            return original(subject, *args, **kwargs)
        finally:
            thread.lead, thread.calls, thread.task = lead, calls, task
            _return_to(thread, path)
            backward.end(thread)

    return wrapper


def _on_registration(holder: Any, _key: str, module: Any) -> None:
    if not _is_compiling() and module is not None:
        _guarded(names.note_holder, holder, module)


def _wrap_set_state(original: Function) -> Function:
    """Copies and unpickled modules get their children without registration."""

    @functools.wraps(original)
    def wrapper(self: Any, state: Any) -> None:
        original(self, state)
        if not _is_compiling():
            _guarded(names.note_children, self)

    return wrapper


def _hide(code: types.CodeType) -> None:
    """Keeps torch.compile out of a function and, unless it is a wrapper, out of what the function calls."""
    frames = torch._C._dynamo.eval_frame
    if hasattr(frames, "set_code_exec_strategy"):
        action = frames._FrameAction
        callees = action.DEFAULT if code.co_name == "wrapper" else action.SKIP
        frames.set_code_exec_strategy(code, frames._FrameExecStrategy(action.SKIP, callees))
    else:
        frames.skip_code(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            _hide(constant)


def _hide_all(namespace: Any) -> None:
    for value in namespace.values():
        if isinstance(value, (type, types.FunctionType)) and value.__module__.startswith(__package__):
            if isinstance(value, type):
                _hide_all(vars(value))
            else:
                _hide(value.__code__)


def _wrap_calls() -> None:
    torch.autograd._engine_run_backward = _wrap_phase(torch.autograd._engine_run_backward, _enter_backward)
    torch.nn.Module.__call__ = _wrap_module_call(torch.nn.Module.__call__)
    if os.environ.get("WARPSIGHT_STACKS"):
        _guarded(operators.follow)


def install() -> None:
    """What sees modules and optimizers being built can't wait for the end of a standby; what runs at each call does."""
    for namespace in (vars(backward), vars(names), vars(progress), vars(regions), globals()):
        _hide_all(namespace)
    module, optimizer = torch.nn.Module, torch.optim.Optimizer
    add_profile_hook = optimizer.profile_hook_step
    optimizer.profile_hook_step = staticmethod(lambda step: add_profile_hook(_wrap_phase(step, _enter_optimizer)))
    torch.nn.modules.module.register_module_module_registration_hook(_on_registration)
    module.__setstate__ = _wrap_set_state(module.__setstate__)
    standby.at_first_start(_wrap_calls)
