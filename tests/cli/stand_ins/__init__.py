"""Tiny libraries in place of CUPTI and of the injected one, for testing the recorder and the doctor on their own."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent

# Keeps the search for CUPTI away from the Python and the toolkits of whoever runs the tests.
BARE = dict.fromkeys(["LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"], "") | {"PATH": "/usr/bin:/bin"}


@functools.cache
def compiled(source, *flags):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "library"
        command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *flags]
        subprocess.run([*command, SOURCES / source, "-o", output, "-ldl"], check=True)
        return output.read_bytes()


def place(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(compiled(source, *flags))
    return path


def driver(build):
    """The environment in which the fake driver is found."""
    return BARE | {"LD_LIBRARY_PATH": build / "tests" / "fakes"}


def cupti(path, version, soname=None):
    return place(path, "cupti.c", f"-DAPI_VERSION={version}", f"-Wl,-soname,{soname or path.name}")


def library(path):
    """One of which only the name matters."""
    return place(path, "injected.c")


def install(warpsight, prefix):
    """Makes `warpsight` run a copy of the command that has the stand-in library beside it."""
    (prefix / "bin").mkdir()
    warpsight.path = Path(shutil.copy(warpsight.path, prefix / "bin"))
    warpsight.library = library(prefix / "lib" / "libwarpsight.so")
    return warpsight


def preloading(*paths):
    return {"LD_PRELOAD": ":".join(map(str, paths)), "ASAN_OPTIONS": "verify_asan_link_order=0"}
