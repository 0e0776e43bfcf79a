"""Each fault of examples/faults.py is the first finding, the mended program lacks it, and `diff` tells them apart.

All are timed, so none shares the GPU. The runs that need no sampling hardware start together and take turns on it,
which saves each one's import of PyTorch.
"""

import json
import sys

import pytest
from recorder import HERE, need_modules

pytestmark = pytest.mark.serial

FAULTS = HERE.parents[1] / "examples" / "faults.py"

# What `diff` must name.
CHANGES = {
    "launch-bound": "launches: 60",
    "synchronisation": "synchronisations: 8",
    "pageable-copies": "pageable",
    "tiny-copies": "copies: 256",
    "starved-input": "step/load",
    "small-kernels": "step/decay",
    "small-grid": "SoftMax",
    "throttling": "kernel ",
    "memory-bound": "step/activation",
    "stalled-line": "follow_links",
}
SAMPLED = {"memory-bound": "--counters", "stalled-line": "--pc"}
REPEATED = ["synchronisation", "small-grid"]  # one bound by the host and one by the GPU


def start(recorder, fault, run, *options):
    program = [sys.executable, HERE / "programs" / "in_turn.py", recorder.folder / "turn.lock", FAULTS, fault]
    mended = ["--mended"] * (run == "mended")
    return recorder.spawn([recorder.path, "record", "-o", f"{fault}-{run}", *options, "--", *program, *mended])


def findings(recorder, recording):
    rows = recorder.table("findings", "-i", recording)
    for row in rows:
        print(f"{recording}: {row['id']}, {row['per_step_ns']} ns a step, {row['share_percent']}%. {row['evidence']}")
    return [row["id"] for row in rows]


def diff(recorder, fault, run):
    tables = json.loads(recorder.run("diff", "--format", "json", f"{fault}-faulty", f"{fault}-{run}").stdout)
    changes = "\n".join(change["text"] for change in tables["changes"])
    print(f"{fault} against {run}: {tables['verdict'][0]['text']}\n{changes}")
    return tables["verdict"][0]["verdict"], changes


def failures_of(recorder, fault):
    verdict, changes = diff(recorder, fault, "mended")
    checks = {
        "is not the first finding": findings(recorder, f"{fault}-faulty")[:1] == [fault],
        "is still found when mended": fault not in findings(recorder, f"{fault}-mended"),
        "is no faster when mended": verdict == "faster",
        "is not named by diff": CHANGES[fault] in changes,
        "differs from itself": fault not in REPEATED or diff(recorder, fault, "again")[0] == "noise",
    }
    return [f"{fault} {what}" for what, held in checks.items() if not held]


def test_faults_that_a_trace_shows(recorder):
    need_modules("torch")
    faults = [fault for fault in CHANGES if fault not in SAMPLED]
    runs = [(fault, run) for fault in faults for run in ("faulty", "mended", "again")[: 2 + (fault in REPEATED)]]
    # So many samplers of telemetry at once would disturb the run whose turn it is.
    started = [start(recorder, fault, run, *["--telemetry=none"] * (fault != "throttling")) for fault, run in runs]
    for process in started:
        recorder.wait(process, timeout_s=150)
    assert not [failure for fault in faults for failure in failures_of(recorder, fault)]


@pytest.mark.parametrize("fault", SAMPLED)
def test_faults_that_take_sampling(recorder, fault):
    need_modules("torch", "triton")
    for run in "faulty", "mended":
        recorder.wait(start(recorder, fault, run, SAMPLED[fault]), timeout_s=60)
    assert not failures_of(recorder, fault)
