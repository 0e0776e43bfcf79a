"""Cuts a job's files into parts that can be read apart: one host's streams, or one foreign trace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

_STREAM = re.compile(r"(.*)-\d+-[0-9a-f]+(\.\d+)?\.wsg")
_TRACE = re.compile(r".*\.(json|sqlite|sqlite3|db)(\.gz|\.zst|\.zstd)?", re.IGNORECASE)
_SEGMENT = re.compile(r"\.\d+$")
_MISSING = re.compile(r"\d+ files? missing(; )?")
_PARTIAL = re.compile(r"the recording had (\d+) files and is read from")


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


def warnings_of(part: list[Path], warnings: list[str]) -> list[str]:
    """A host's streams miss those of the others. That is worth a warning only if their folder lacks them too."""
    had = next(filter(None, map(_PARTIAL.search, warnings)), None)
    if not had or part[0].suffix != ".wsg":
        return warnings
    kept = [_MISSING.sub("", text).rstrip("; ") for text in warnings if not _PARTIAL.search(text)]
    kept = [text for text in kept if not text.endswith(":")]
    folder = part[0].parent
    streams = len({_SEGMENT.sub("", path.stem) for path in folder.glob("*.wsg")})
    return kept + [f"{folder} had {had[1]} streams and has {streams}; copy all"] * (streams < int(had[1]))
