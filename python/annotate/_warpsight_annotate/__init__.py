"""Names regions after PyTorch's modules once the program imports PyTorch. Needs nothing but the standard library."""

from __future__ import annotations

import sys

from . import progress

TYPE_CHECKING = False  # Importing typing would slow the start of every Python.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def _install() -> None:
    try:
        from . import patches

        patches.install()
    except Exception as error:  # Our trouble must not become the program's.
        progress.fail(error)
    else:
        progress.reach(progress.TORCH_IMPORTED)


class _TorchWatcher:
    """Leaves the finding and loading of torch to whoever would have done it, and acts when that is over."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    self._follow(spec.loader)
                return spec
        return None

    def _follow(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            if module.__name__ == "torch" and self in sys.meta_path:
                loader.exec_module = execute
                # A new list, since another thread may be walking the old one.
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                _install()

        loader.exec_module = exec_module


def wait_for_torch() -> None:
    progress.reach(progress.PYTHON_STARTED)
    if "torch" in sys.modules:
        _install()
    else:
        sys.meta_path.insert(0, _TorchWatcher())
