"""How often `diff` takes noise for a change, and a change for noise, over many seeded pairs of runs.

WARPSIGHT_DIFF_PAIRS sets their number; docs/diff.md gives the rates of a long run.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from recordings import Recording

PAIRS = int(os.environ.get("WARPSIGHT_DIFF_PAIRS", "20"))
KERNELS, STEPS, US = 200, 48, 1000
SIZES_NS = np.exp(np.random.default_rng(0).uniform(np.log(3 * US), np.log(200 * US), KERNELS))
LARGEST = int(SIZES_NS.argmax())
# Standard deviations: of a process's level, of a wander that neighbouring steps share, and of each launch or kernel.
GPU, OWN, HOST = (0.007, 0.005, 0.02), 0.005, (0.05, 0.04, 0.2)


def factors(rng, drift, wander, jitter):
    state = rng.normal(0, wander, STEPS)
    for step in range(1, STEPS):
        state[step] = 0.9 * state[step - 1] + np.sqrt(1 - 0.9**2) * state[step]
    return np.exp(rng.normal(0, drift) + state[:, None] + rng.normal(0, jitter, (STEPS, KERNELS)))


def record(folder, seed, launch_ns, scale=1):
    rng, recording = np.random.default_rng(seed), Recording(folder)
    lengths = (scale * SIZES_NS * np.exp(rng.normal(0, OWN, KERNELS)) * factors(rng, *GPU)).astype(np.int64).ravel()
    calls = (launch_ns * factors(rng, *HOST)).astype(np.int64).ravel()
    returned = 10**6 + calls.cumsum()
    ends = lengths.cumsum() + np.maximum.accumulate(returned - (lengths.cumsum() - lengths))
    stream, launched = recording.stream(), returned - calls
    names, step = np.tile([stream.string(f"k{index}x") for index in range(KERNELS)], STEPS), stream.region("step")
    stream.many(
        "work", start=ends - lengths, end=ends, name=names, launched=launched, region=step, device=stream.device()
    )
    stream.many("call", start=launched, end=returned, name=stream.string("cudaLaunchKernel"), call_class=1)
    stream.many("range", start=launched[::KERNELS], end=returned[KERNELS - 1 :: KERNELS], region=step)
    return recording.write()


def compare(warpsight, launch_ns, runs=1, scale=1):
    def pair(number):
        paths = [
            record(warpsight.folder / f"{number}-{side}-{run}", (number, side, run), launch_ns, scale if side else 1)
            for side in range(2)
            for run in range(runs)
        ]
        return json.loads(warpsight.run("diff", "-f", "json", *paths[:runs], "vs", *paths[runs:]).stdout)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(pair, range(PAIRS if runs == 1 else PAIRS // 2)))


def rate(label, outcomes):
    print(f"{label}: {sum(outcomes)} of {len(outcomes)}")
    return sum(outcomes) / len(outcomes)


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("launch_ns", [5 * US, 80 * US], ids=["GPU-bound", "host-bound"])
def test_runs_of_one_program_are_noise(warpsight, launch_ns, runs):
    verdicts = [found["verdict"][0] for found in compare(warpsight, launch_ns, runs)]
    assert rate("the step changed", [verdict["verdict"] != "noise" for verdict in verdicts]) <= 0.1
    assert rate("any row changed", [verdict["changes"] > 0 for verdict in verdicts]) <= 0.1


def test_a_slower_step_is_seen(warpsight):
    found = compare(warpsight, 5 * US, scale=1.08)
    assert rate("8% was seen", [tables["verdict"][0]["verdict"] == "slower" for tables in found]) >= 0.9


def test_one_slower_kernel_is_found_among_hundreds(warpsight):
    found = compare(warpsight, 5 * US, scale=np.where(np.arange(KERNELS) == LARGEST, 1.2, 1))
    named = [[row["name"] for row in tables["kernels"] if row["verdict"] != "noise"] for tables in found]
    assert rate("it alone was named", [names == [f"k{LARGEST}x"] for names in named]) >= 0.9
