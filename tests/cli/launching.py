"""What the tests of the recorder and of the doctor share."""

import contextlib
import subprocess

from recordings import Recording, read


def streams(folder):
    """Each stream's bytes, by its name."""
    return {path.name: path.read_bytes() for path in folder.glob("*.wsg")}


def recorders(folder):
    """The recorders' own streams, as the reader gives them. Each recorder may have others, of telemetry."""
    return [stream for stream in read(folder)["streams"] if stream["facts"].get("role") == "launcher"]


def program_stream(folder, kernels, lost=0, whole=True, warning=None):
    """Returns the path of a stream such as the injected library leaves."""
    recording = Recording(folder)
    stream = recording.stream(ended=whole)
    for i in range(kernels):
        stream.kernel("spin", 1000 + 10 * i, 1005 + 10 * i)
    if lost:
        stream.loss(lost)
    if warning:
        stream.note(warning, time=1000)
    recording.write()
    return stream.path


@contextlib.contextmanager
def held(warpsight, *options, env=None):
    """A recorder whose stream is open, and whose program runs until its input closes."""
    script = 'until ls "$WARPSIGHT_OUTPUT"/*.wsg 2>/dev/null; do sleep 0.01; done; exec cat'
    with warpsight.start("record", *options, "sh", "-c", script, env=env, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
