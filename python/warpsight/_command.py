"""The `warpsight` script of a wheel: replaces this process with the real command."""

import os
import signal
import sys

from ._places import find


def _undo_startup() -> None:
    """Python ignores two signals and may set LC_CTYPE. The profiled program would inherit both changes."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        with open("/proc/self/environ", "rb") as file:
            given = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
    except OSError:
        return
    if given:
        os.environb[b"LC_CTYPE"] = given[0].partition(b"=")[2]
    else:
        os.environb.pop(b"LC_CTYPE", None)


def main() -> None:
    _undo_startup()
    try:
        command = find("bin/warpsight")
        os.execv(command, [command, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"warpsight: can't run the command: {error}")
