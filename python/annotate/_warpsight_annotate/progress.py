"""Tells the recorder how far the annotation got, through the file that src/launcher/annotation.c describes."""

import os

PYTHON_STARTED, TORCH_IMPORTED, REGION_NAMED, _FAILURE = range(4)
_FAILURE_BYTES = 256
_path = os.environ.get("WARPSIGHT_ANNOTATE_PROGRESS", "")


def _write(offset: int, data: bytes) -> None:
    try:
        descriptor = os.open(_path, os.O_WRONLY)
        try:
            os.pwrite(descriptor, data, offset)
        finally:
            os.close(descriptor)
    except OSError:
        pass  # The recorder has ended, or runs on a host whose files we don't see.


def reach(stage: int) -> None:
    _write(stage, b"\1")


def fail(error: Exception) -> None:
    text = f"{type(error).__name__}: {error}".encode(errors="replace")
    _write(_FAILURE, text[:_FAILURE_BYTES].ljust(_FAILURE_BYTES, b"\0"))
