"""The programs of examples/cases: the report names each bottleneck, and every option of `record` works on them.

WARPSIGHT_BUILD may name the folder of an installed wheel's package.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from recorder import HERE, Recording, need_modules

pytestmark = pytest.mark.serial

FOLDER = HERE.parents[1] / "examples" / "cases"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=1"]
COMMANDS = {
    "generate": [sys.executable, FOLDER / "generate.py"],
    "train": [*TORCHRUN, FOLDER / "train.py"],
    "jax_mlp": [sys.executable, FOLDER / "jax_mlp.py"],
    "triton_norms": [sys.executable, FOLDER / "triton_norms.py"],
}
# A blocking upload costs its copy and the wait for the host after it. Which is the longer depends on the host.
FINDINGS = {"generate": {"launch-bound"}, "train": {"pageable-copies", "synchronisation"}, "jax_mlp": {"launch-bound"}}
ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": 1, "TORCHINDUCTOR_COMPILE_THREADS": 2}
TIMEOUT_S = 150


@pytest.fixture(autouse=True)
def frameworks():
    need_modules("torch", "transformers", "triton", "jax")


def start(recorder, name, case, options=(), arguments=()):
    command = [recorder.path, "record", "-o", f"{case}-{name}", *options, "--", *COMMANDS[case], *arguments]
    return recorder.spawn(command, ENVIRONMENT), recorder.folder / f"{case}-{name}"


def finish(recorder, process, path):
    recording = Recording(recorder, path, recorder.wait(process, timeout_s=TIMEOUT_S))
    print(f"{path.name}: {recording.printed}")
    return recording


def verdict(recorder, before, after):
    return json.loads(recorder.run("diff", "--format", "json", before.path, after.path).stdout)["verdict"][0]


def at_stake_ns(recording):
    return sum(row["per_step_ns"] for row in recording.table("findings"))


def test_each_bottleneck_is_named_and_its_remedy_pays(recorder):
    started = {
        (case, run): start(recorder, run, case, arguments=["--turns", "turns.lock", *["--mended"] * (run == "mended")])
        for case in COMMANDS
        for run in ("slow", "mended")
    }
    recordings = {key: finish(recorder, *one) for key, one in started.items()}
    for case in COMMANDS:
        slow, mended = recordings[case, "slow"], recordings[case, "mended"]
        slow.assert_whole()
        mended.assert_whole()
        assert mended.printed["result"] == pytest.approx(slow.printed["result"], rel=0.01)
        assert mended.printed["step_ms"] < slow.printed["step_ms"] / 1.2
        compared = verdict(recorder, slow, mended)
        assert compared["verdict"] == "faster"
        if case in FINDINGS:
            assert {row["id"] for row in slow.table("findings")[: len(FINDINGS[case])]} == FINDINGS[case]
            assert at_stake_ns(slow) - at_stake_ns(mended) == pytest.approx(
                compared["a_ns"] - compared["b_ns"], rel=0.25
            )
    for run in "slow", "mended":
        assert any(row["name"].startswith("triton_") for row in recordings["train", run].table("kernels"))


def test_samples_name_the_line_of_the_triton_kernel(recorder):
    counted = finish(recorder, *start(recorder, "counted", "triton_norms", ["--counters"]))
    sampled = finish(recorder, *start(recorder, "sampled", "triton_norms", ["--pc"]))
    mended = finish(recorder, *start(recorder, "counted-mended", "triton_norms", ["--counters"], ["--mended"]))
    leading = [recording.table("kernels")[0] for recording in (counted, mended)]
    assert leading[0]["name"] == "column_norms"
    assert [row["verdict"] for row in leading] == ["latency-bound", "memory-bound"]
    assert "that is latency-bound" in " ".join(recorder.run("report", "-i", counted.path).stdout.split())
    hottest = sampled.table("lines")[0]
    source = (FOLDER / "triton_norms.py").read_text().splitlines()
    assert hottest["file"].endswith("triton_norms.py") and "values" in source[hottest["line"] - 1]


def test_a_module_of_xla_is_a_capture_range_by_the_name_that_reports_give(recorder):
    recording = finish(recorder, *start(recorder, "module", "jax_mlp", ["--capture-range=XlaModule jit_multiply"]))
    launching = [row for row in recording.table("regions") if row["path"].endswith("XlaModule jit_multiply")]
    assert sum(row["kernels"] for row in launching) == recording.summary["kernels"] > 100


def names_own_lines(recording, case):
    """Or, for a compiled backward pass, those that inductor wrote. XLA launches from threads of its own too."""
    rows = recording.table("stacks")
    own = sum(row["share_percent"] for row in rows if (row["file"] or "").endswith(f"/{case}.py"))
    written = sum(row["share_percent"] for row in rows if "/torchinductor_" in (row["file"] or ""))
    return own > 0 and (case == "jax_mlp" or own + written > 95)


def names_modules(recording, case):
    return case not in ("generate", "train") or any("/" in row["path"] for row in recording.table("regions"))


def has_counters(recording, case):
    return any(row["name"] == "gpu.sm_active" and row["max"] > 0 for row in recording.table("counters"))


def has_kernels(recording, case):
    return recording.summary["kernels"] > 0


def has_window(recording, case):
    return has_kernels(recording, case) and recording.summary["windowed"]


def has_budget(recording, case):
    return (
        has_kernels(recording, case) and "1% budget" in recording.warpsight.run("report", "-i", recording.path).stdout
    )


# Each with what it must show. These runs are short: test_budget.py and test_flight.py have the draws and the dumps.
OPTIONS = {
    "annotate": (["--annotate=torch"], names_modules),
    "stacks": (["--stacks"], names_own_lines),
    "memory": (["--memory"], lambda recording, case: recording.table("memory")),
    "budget": (["--budget=1%"], has_budget),
    "detach": (["--budget=1%", "--detach"], has_budget),
    "ring": (["--ring=30s", "--dump-on=hang>20s"], has_kernels),
    "range": (["--capture-range=cuda"], has_window),
    "window": (["--delay=1s", "--duration=100s", "--telemetry=all"], has_window),
    "standby": (["--standby"], has_kernels),
}
SAMPLING = {
    "counters": (["--counters"], has_counters),
    "pc": (["--pc", "--stacks", "--memory", "--annotate=torch"], lambda recording, case: recording.table("lines")),
}


def try_option(recorder, case, name):
    options, holds = (OPTIONS | SAMPLING)[name]
    process, path = start(recorder, name, case, options)
    while (
        name == "standby"
        and process.poll() is None
        and recorder.run("ctl", process.pid, "start", status=None).returncode
    ):
        time.sleep(0.2)
    recording = finish(recorder, process, path)
    recording.assert_whole()
    assert holds(recording, case)
    recorder.run("report", "-i", path)
    return recording.printed["result"]


def test_every_option_works_on_every_program(recorder):
    """Runs side by side, but for those that sample, of which a GPU allows one at a time."""
    with ThreadPoolExecutor(12) as together, ThreadPoolExecutor(1) as in_turn:
        runs = {
            (case, name): (in_turn if name in SAMPLING else together).submit(try_option, recorder, case, name)
            for name in [*SAMPLING, *OPTIONS]
            for case in COMMANDS
            if not (case == "triton_norms" and name in SAMPLING)  # tested above
        }
    assert not {key: repr(run.exception())[:400] for key, run in runs.items() if run.exception()}
    for (case, _), run in runs.items():
        assert run.result() == pytest.approx(runs[case, "range"].result(), rel=0.01)
