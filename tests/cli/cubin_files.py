"""Puts the cubins of tests/cli/cubins into recordings."""

import hashlib
import json
import subprocess
from pathlib import Path

from recordings import TOOLS

CUBINS = Path(__file__).resolve().parent / "cubins"


def checksum_of(content: bytes) -> int:
    """Any number will do, so long as the rows and the file agree."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")


def add_cubin(folder: Path, cubin: str | bytes, checksum: int | None = None) -> int:
    """`cubin` is the name of a fixture, such as "stalls", or any bytes. Returns the checksum for `cubin=` of a row."""
    content = cubin if isinstance(cubin, bytes) else (CUBINS / f"{cubin}.cubin").read_bytes()
    checksum = checksum_of(content) if checksum is None else checksum
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([TOOLS / "store_cubin", folder, str(checksum)], input=content, check=True)
    return checksum


def marked(source: str, mark: str) -> int:
    """The number of the line of a fixture's source that ends in that mark."""
    lines = (CUBINS / source).read_text().splitlines()
    (number,) = (i + 1 for i, line in enumerate(lines) if line.removesuffix(" */").endswith(f"mark: {mark}"))
    return number


def ask(recording: Path, questions: list[tuple], source_folders: tuple = (), env: dict | None = None) -> list:
    """The answers of src/code, as tests/tools/dump_code.c gives them."""
    lines = "".join("\t".join(map(str, question)) + "\n" for question in questions)
    command = [TOOLS / "dump_code", recording, *source_folders]
    done = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, env=env, check=True, timeout=120)
    return [json.loads(line) for line in done.stdout.splitlines()]
