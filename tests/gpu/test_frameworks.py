"""PyTorch, Triton, JAX and CuPy programs: exact kernel counts, against a known count or torch.profiler's."""

import json
import sys
from collections import Counter

import pytest
from recorder import HERE, Flag, need_modules

TIMEOUT_S = 100


def start(recorder, program, *words, recorded=True):
    caches = recorder.folder / f"caches-{len(recorder.started)}"
    environment = {
        "TRITON_CACHE_DIR": caches / "triton",
        "CUPY_CACHE_DIR": caches / "cupy",
        "TORCHINDUCTOR_CACHE_DIR": caches / "inductor",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "OMP_NUM_THREADS": 1,
    }
    command = [sys.executable, HERE / "programs" / program, *words]
    return recorder.spawn(recorder.record_command(*command) if recorded else command, environment)


def record(recorder, program, *words):
    return recorder.collect(start(recorder, program, *words), timeout_s=TIMEOUT_S)


def measured_kernels(recording):
    """Those of the part that the program marked, which leaves out compiling and tuning."""
    return [row for row in recording.kernels() if recording.printed["from"] <= row["start"] <= recording.printed["to"]]


def untuned_blocks(kernels):
    """Triton's blocks are left out, because each run tunes them anew."""
    return Counter(tuple(block) for name, block in kernels if "triton" not in name)


@pytest.mark.parametrize("mode", ["compile", "eager", "graph"])
def test_pytorch_kernels_match_torch_profilers(recorder, mode):
    need_modules("torch")
    separate_run = start(recorder, "pytorch_model.py", mode, "--profile", recorded=False)
    recording = record(recorder, "pytorch_model.py", mode)
    reference = json.loads(recorder.wait(separate_run, timeout_s=TIMEOUT_S).stdout.splitlines()[-1])["kernels"]
    kernels = measured_kernels(recording)
    print(f"{len(kernels)} kernels; torch.profiler saw {len(reference)}")
    assert len(kernels) == len(reference) > 0
    ours = [(row["name"], [row[f"block_{axis}"] for axis in "xyz"]) for row in kernels]
    assert untuned_blocks(ours) == untuned_blocks(reference)
    assert any("triton" in row["name"] for row in kernels) == (mode == "compile")
    assert any(row["graph"] for row in kernels) == (mode == "graph")
    assert recording.kernels_by_region()["step"] == len(kernels)
    recording.assert_whole()


def test_pytorchs_backward_thread_inherits_the_main_threads_range(recorder):
    need_modules("torch")
    recording = record(recorder, "pytorch_model.py", "eager")
    thread_of = {row["id"]: row["thread"] for row in recording.rows("call")}
    found = {
        ("/".join(row["region"]), thread_of[row["call"]] == recording.printed["pid"], Flag.INFERRED in row["flags"])
        for row in measured_kernels(recording)
    }
    # The main thread itself makes the gradient that the backward pass starts from.
    assert found == {("step/forward", True, False), ("step/backward", True, False), ("step/backward", False, True)}


def test_triton_kernels_are_counted_exactly(recorder):
    need_modules("torch", "triton")
    recording = record(recorder, "triton_add.py")
    assert recording.kernel_counts() == {"add_one": 37}
    assert {(row["grid_x"], row["block_x"]) for row in recording.kernels()} == {(16, 128)}
    recording.assert_whole()


def test_jax_kernels_are_counted_exactly(recorder):
    need_modules("jax")
    recording = record(recorder, "jax_chain.py")
    assert len(measured_kernels(recording)) == recording.printed["kernels"] > 0
    recording.assert_whole()


def test_cupy_kernels_are_counted_exactly(recorder):
    need_modules("cupy")
    recording = record(recorder, "cupy_kernels.py")
    assert recording.kernel_counts() == {"raw_increment": 41 + 3 * 5, "elementwise_double": 3}
    recording.assert_whole()
