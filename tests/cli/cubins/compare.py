"""Compares src/code with nvdisasm and CUPTI on every instruction of some cubins. Needs no GPU.

compare.py NVDISASM LIBCUPTI CUBIN...
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from cubin_files import add_cubin, ask
from recordings import Recording


class Correlation(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("cubin_size", ctypes.c_size_t),
        ("line", ctypes.c_uint32),
        ("offset", ctypes.c_uint64),
        ("file", ctypes.c_char_p),
        ("folder", ctypes.c_char_p),
    )


def from_cupti(cupti: ctypes.CDLL, cubin: bytes, function: str, offset: int) -> list:
    """The innermost place, as a list of one or none."""
    asked = Correlation(ctypes.sizeof(Correlation), cubin, function.encode(), len(cubin), 0, offset)
    if cupti.cuptiGetSassToSourceCorrelation(ctypes.byref(asked)) != 0 or not asked.line:
        return []
    return [(os.path.realpath(os.path.join(asked.folder or b"", asked.file).decode()), asked.line)]


def from_nvdisasm(tool: str, path: Path) -> dict:
    """Each instruction's places, innermost first, and its text, by function and offset."""
    listing = subprocess.run([tool, "-gi", "-c", path], capture_output=True, text=True, check=True).stdout
    found, function, places, fresh = {}, "", [], True
    for line in listing.splitlines():
        if match := re.match(r"\s*\.section\s+\.text\.([^,]+)", line):
            function, places = match[1], []
        elif match := re.match(r'\s*//## File "(.*?)", line (\d+)', line):
            places, fresh = [*([] if fresh else places), (os.path.realpath(match[1]), int(match[2]))], False
        elif match := re.match(r"\s*/\*([0-9a-f]+)\*/(.*);", line):
            found[function, int(match[1], 16)], fresh = (places, " ".join(match[2].split())), True
    return found


def compare(tool: str, cupti: ctypes.CDLL, path: Path, folder: Path) -> Counter:
    content = path.read_bytes()
    cubin = add_cubin(folder, content)
    truth = from_nvdisasm(tool, path)
    functions = sorted({function for function, _ in truth})
    listings = ask(folder, [("sass", cubin, function) for function in functions])
    sass = {function: dict(listing) for function, listing in zip(functions, listings, strict=True)}
    counts, previous = Counter(instructions=len(truth)), None
    for key, answer in zip(truth, ask(folder, [("place", cubin, *key) for key in truth]), strict=True):
        ours = [] if answer == "no lines" else [(os.path.realpath(file), line) for file, line, _ in answer]
        places, text = truth[key]
        counts["inlined"] += len(ours) > 1
        # Neither tool knows Triton's callers, nor does bare code have names for what it refers to.
        python = bool(ours) and ours[0][0].endswith(".py") and len(places) == 1
        # nvdisasm prints nothing new where only the callers change.
        repeated, previous = places is previous, places
        checks = {
            "nvdisasm": (ours[:1], places[:1]),
            "nvdisasm's callers": (places[1:] if python or repeated else ours[1:], places[1:]),
            "CUPTI": (ours[:1], from_cupti(cupti, content, *key)),
            "SASS": (text if re.search(r"`\(|@lo|@hi|\(\*", text) else sass[key[0]].get(key[1]), text),
        }
        for name, (got, wanted) in checks.items():
            if got != wanted:
                counts[f"unlike {name}"] += 1
                if counts[f"unlike {name}"] <= 2:
                    print(f"  {key}: {got}, but {name} has {wanted}")
    return counts


def main() -> int:
    tool, library, *paths = sys.argv[1:]
    total = Counter()
    with tempfile.TemporaryDirectory() as name:
        recording = Recording(name)
        recording.stream()
        for path in paths:
            counts = compare(tool, ctypes.CDLL(library), Path(path), recording.write())
            print(path, dict(counts))
            total += counts
    print("in all", dict(total))
    return any(key.startswith("unlike") for key in total)


if __name__ == "__main__":
    sys.exit(main())
