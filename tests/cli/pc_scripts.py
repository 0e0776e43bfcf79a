"""Records scripts whose kernels give known PC samples, as tests/fakes/fake_stalls.h describes."""

import collections
import shlex

import fake_gpu
from cubin_files import CUBINS
from simulation import record

PERIOD = 2**18


def module(letter, cubin="stalls", mix="long_scoreboard@d0=100"):
    """Loads a fixture, in which this thread's later kernels lie."""
    return f"module {letter} {shlex.quote(str(CUBINS / f'{cubin}.cubin'))} stalls {letter} {mix}"


LOAD = module("a")


def kernel(name, samples, period=PERIOD):
    """At the default period, a thousand samples take a millisecond."""
    return f"kernel {name} {fake_gpu.length_for(samples, period)}"


def sampled(warpsight, script, options="--pc", status=0, cupti="13.0", several=False, **env):
    options = ("--telemetry=none", *shlex.split(options))
    return record(warpsight, script, *options, cupti=cupti, several=several, env=env, status=status)


def samples(run, *keys):
    """The sums by these columns of the rows; by function if none is given."""
    sums = collections.Counter()
    for row in run.rows("stall"):
        sums["/".join(str(row[key]) for key in keys or ["function"])] += row["samples"]
    return dict(sums)


def scoped(run):
    """The sums by "scope/function"."""
    return samples(run, "scope", "function")


def gaps(run):
    return [row for row in run.rows("loss") if row["kind"] == "stall"]


def covered(run, gap):
    """The names of the kernels that ran within a gap, wholly or partly."""
    return [row["name"] for row in run.kernels if gap["start"] < row["end"] and row["start"] < gap["end"]]


def warning(run):
    """The one warning, which the terminal and the recording both have."""
    (note,) = run.contents["notes"]
    assert run.stderr.count("warpsight: warning") == 1 and note["text"] in run.stderr
    return note["text"]


def stored_cubins(run):
    return sorted(path.name for path in run.folder.glob("code/*.cubin*"))


def assert_trace_whole(run, kernels):
    assert run.names() == kernels and run.contents["complete"]
    assert {loss["kind"] for loss in run.contents["losses"]} <= {"stall"}
