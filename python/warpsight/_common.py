"""What belongs to no one recorder or timer."""

import ctypes
from typing import Literal

from . import _library

_synchronize = _library.fallible("wsg_synchronize")
_cupti_interface = _library.function("wsg_cupti_interface", ctypes.c_int)
_INTERFACES: dict[int, Literal["classic", "several"]] = {1: "classic", 2: "several"}

__version__: str = _library.function("wsg_version", ctypes.c_char_p)().decode()


def synchronize() -> None:
    """Waits for all work on every GPU that this process uses. The current device stays as it is."""
    _synchronize()


def cupti_interface() -> Literal["classic", "several"] | None:
    """Whether tracing excludes other tools ("classic") or runs beside them; None if nothing has been traced."""
    return _INTERFACES.get(_cupti_interface())
