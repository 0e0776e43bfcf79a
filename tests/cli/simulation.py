"""Records a script on the simulated GPU, with the real command and the real injected library.

The words of a script are listed in tests/fakes/script. Unless a test says otherwise, the GPU has CUPTI 13.0.
A script whose threads use NVTX begins with a mark, since ThreadSanitizer objects to how NVTX's headers start up.
"""

import collections
import functools
import re
import shlex

import fake_gpu
import pytest
import recordings
from conftest import BUILD

SCRIPT = BUILD / "tests" / "fakes" / "script"
MS, SECOND, MIB = 10**6, 10**9, 1 << 20
SANITIZERS = re.search(r"^WSG_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]

both_interfaces = pytest.mark.parametrize("several", [False, True], ids=["classic", "several"])
measures_memory = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's own memory hides the library's")
forks_beside_threads = pytest.mark.skipif(bool(SANITIZERS), reason="a child can inherit a sanitizer's malloc locked")


def record(warpsight, script, *options, cupti="13.0", several=False, env=None, status=0):
    """`script` is a text to split as a shell would, or a list of words."""
    words = shlex.split(script) if isinstance(script, str) else script
    machine = fake_gpu.environment(BUILD, cupti, several) | (env or {})
    done = warpsight.run("record", *options, "--", SCRIPT, *words, env=machine, status=status)
    return Recorded(warpsight, done)


class Recorded:
    def __init__(self, warpsight, done):
        self.warpsight, self.stdout, self.stderr = warpsight, done.stdout, done.stderr
        self.folder = warpsight.folder / "warpsight.data"

    @functools.cached_property
    def printed(self):
        """The script's lines of a label and a number."""
        return {label: int(value) for label, value in map(str.split, self.stdout.splitlines())}

    @functools.cached_property
    def contents(self):
        return recordings.read(self.folder)

    @functools.cached_property
    def summary(self):
        return self.warpsight.summary()

    @functools.cached_property
    def work(self):
        return self.rows("work")

    @property
    def kernels(self):
        return [row for row in self.work if row["type"] == "kernel"]

    @property
    def notes(self):
        return "\n".join(note["text"] for note in self.contents["notes"])

    @property
    def programs(self):
        return [stream for stream in self.contents["streams"] if stream["facts"]["role"] == "program"]

    def rows(self, kind):
        return recordings.rows(self.folder, kind)

    def names(self):
        return collections.Counter(row["name"] for row in self.kernels)

    def places(self):
        """How many kernels there are of each "region/path/name"."""
        return collections.Counter("/".join((*row["region"], row["name"])) for row in self.kernels)

    def lost(self, kind):
        return sum(loss["count"] for loss in self.contents["losses"] if loss["kind"] == kind)

    def causes(self):
        return {loss["cause"] for loss in self.contents["losses"]}

    def assert_whole(self):
        assert self.contents["complete"] and not self.contents["losses"] and not self.notes, self.stderr


def length(row):
    return row["end"] - row["start"]
