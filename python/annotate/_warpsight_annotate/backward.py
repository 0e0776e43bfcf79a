"""Ties autograd's nodes to the modules that made them, and follows the backward pass through them.

Each node gets one pre-hook, which changes no gradient and moves the thread to the module's path. No node is added to
the graph. A node that has its hook implies that all before it have theirs, so that each is visited once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import torch

from .names import OUTSIDE, Scope
from .regions import INHERIT, Path, Thread, local

BACKWARD = b"backward"
CALLER = -2  # in place of a task's id: the thread asked for the pass itself
_MARK = "warpsight"
_LEAF_SEQUENCE_NUMBER = 2**64 - 1
_DEEPEST_OUTPUT = 4

next_sequence_number = torch._C._autograd._get_sequence_nr
_current_task = torch._C._current_graph_task_id
_is_compiling = torch.compiler.is_compiling
_main_thread_waits = False


def _leave_task() -> None:
    thread = local.thread
    if thread.task != CALLER:
        thread.move(())
        thread.task, thread.lead = None, ()


def _join_task(thread: Thread) -> None:
    """On a thread of autograd's own, which may still stand where a pass that it did not finish left it."""
    thread.move(())
    thread.task = _current_task()
    thread.lead = () if _main_thread_waits else (BACKWARD,)
    torch.autograd.Variable._execution_engine.queue_callback(_leave_task)


def _enter_node(path: Path) -> None:
    thread = local.thread
    if thread.task != CALLER and thread.task != _current_task():
        _join_task(thread)
    target = thread.lead + path
    if target != thread.open:
        thread.move(target, INHERIT)


def make_hook(path: Path) -> Callable[[Any], None]:
    def hook(_gradients: Any) -> None:
        if not _is_compiling():  # Compiled autograd traces hooks.
            _enter_node(path)

    return hook


def _collect_nodes(value: Any, nodes: list[Any], depth: int) -> None:
    if isinstance(value, torch.Tensor):
        if value.requires_grad:
            # Asking a view whose data has changed for its node would make one, earlier than the program does.
            may_be_stale = value._version and value._is_view() and value._base.requires_grad
            nodes.append((value._base if may_be_stale else value).grad_fn)
    elif isinstance(value, torch.autograd.graph.GradientEdge):
        nodes.append(value.node)
    elif depth < _DEEPEST_OUTPUT and not isinstance(value, torch.nn.Module):
        if isinstance(value, dict):
            parts: Any = dict.values(value)
        elif isinstance(value, (tuple, list)):
            parts = value
        else:
            parts = vars(value).values() if type(value).__dictoffset__ else ()
        for part in tuple(parts):
            _collect_nodes(part, nodes, depth + 1)


def claim(outputs: Any, calls: list[tuple[Scope, int]]) -> None:
    """Hooks the new nodes behind `outputs`. Each belongs to the innermost of `calls` that began before it was made."""
    nodes: list[Any] = []
    with torch._C.DisableTorchFunction():
        _collect_nodes(outputs, nodes, 0)
    while nodes:
        node = nodes.pop()
        if node is None:
            continue
        number = node._sequence_nr()
        # A leaf's node outlives the step. It runs right after the node that feeds it, and so in that one's region.
        if number == _LEAF_SEQUENCE_NUMBER or _MARK in node.metadata:
            continue
        node.metadata[_MARK] = True
        scope = OUTSIDE
        for candidate, first in reversed(calls):
            if number >= first:
                scope = candidate
                break
        if scope.hook is None:
            scope.hook = make_hook(scope.path)
        node.register_prehook(scope.hook)
        for earlier, _ in node.next_functions:
            nodes.append(earlier)


def begin(thread: Thread) -> None:
    """On the thread that asks for a backward pass. One within another, as for a checkpoint, is part of that one."""
    global _main_thread_waits
    if thread.task is None:
        thread.lead = (*thread.open, BACKWARD)
        thread.move(thread.lead)
    thread.task = CALLER
    thread.calls = []
    _main_thread_waits |= threading.current_thread() is threading.main_thread()


def end(thread: Thread) -> None:
    """Once the thread stands where it did before `begin`."""
    global _main_thread_waits
    if thread.task is None and threading.current_thread() is threading.main_thread():
        _main_thread_waits = False
