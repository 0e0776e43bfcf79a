"""Shows the library's memory as NumPy arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Column:
    """NumPy keeps this object as the base of the array that it makes from it."""

    __slots__ = ("__array_interface__", "_owner")

    def __init__(self, owner: object, address: int, count: int, dtype: str) -> None:
        self._owner = owner
        self.__array_interface__ = {"version": 3, "shape": (count,), "typestr": f"={dtype}", "data": (address, True)}


def view(owner: object, address: int | None, count: int, dtype: str, first: int = 0) -> NDArray[Any]:
    """A read-only array that keeps `owner` alive. `dtype` is such as "u8"; an empty column needs no address."""
    import numpy

    if not count or address is None:
        return numpy.empty(0, dtype)
    return numpy.asarray(_Column(owner, address + first * int(dtype[1]), count, dtype))
