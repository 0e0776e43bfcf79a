"""Cuts a job's files into parts that can be read apart: one host's streams, or one foreign trace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

_STREAM = re.compile(r"(.*)-\d+-[0-9a-f]+(\.\d+)?\.wsg")
_TRACE = re.compile(r".*\.(json|sqlite|sqlite3|db)(\.gz|\.zst|\.zstd)?", re.IGNORECASE)
_SEGMENT = re.compile(r"\.\d+$")


def _parts_in(folder: Path) -> Iterator[list[Path]]:
    hosts = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            earlier = path.suffix in (".old", ".dumps") and path.with_suffix("").is_dir()
            loops = folder.resolve().is_relative_to(path.resolve())
            yield from () if earlier or loops else _parts_in(path)
        elif path.suffix == ".wsg":
            named = _STREAM.fullmatch(path.name)
            hosts[named[1] if named else ""].append(path)
        elif _TRACE.fullmatch(path.name):
            yield [path]
    yield from hosts.values()


def parts_of(paths: Iterable[str | os.PathLike[str]]) -> list[list[Path]]:
    """A file, or a path that only the workers can see, is a part as it is. So is a folder with nothing known in it."""
    parts: dict[tuple[Path, ...], None] = {}
    for path in (Path(given).resolve() for given in paths):
        found = list(_parts_in(path)) if path.is_dir() else []
        parts |= dict.fromkeys(map(tuple, found or [[path]]))
    return [list(part) for part in parts]


def streams_beside(part: list[Path]) -> int:
    """The number of streams in the folder of a host's streams, with those of other hosts; 0 for any other part."""
    if part[0].suffix != ".wsg":
        return 0
    return len({_SEGMENT.sub("", path.stem) for path in part[0].parent.glob("*.wsg")})
