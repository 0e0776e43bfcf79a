"""`record --annotate torch` on a transformer: the same results, and each kernel on its module."""

import json
import re
import sys
from collections import Counter

import pytest
from recorder import HERE, need_modules

ANNOTATE = ("--annotate", "torch")
TIMEOUT_S = 100
LAYERS = ["Model/layers.0", "Model/layers.1"]
NORMS = {"Model/norm"} | {f"{layer}/{name}" for layer in LAYERS for name in ("attention_norm", "mlp_norm")}
LINEARS = {"Model/head"} | {f"{layer}/{name}" for layer in LAYERS for name in ("qkv", "projection", "up", "down")}


def start(recorder, mode, options=None):
    """Unrecorded if `options` is None."""
    need_modules("torch")
    caches = recorder.folder / f"caches-{len(recorder.started)}"
    environment = {
        "TRITON_CACHE_DIR": caches / "triton",
        "TORCHINDUCTOR_CACHE_DIR": caches / "inductor",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
        "OMP_NUM_THREADS": 1,
    }
    command = [sys.executable, HERE / "programs/small_transformer.py", mode]
    if options is not None:
        command = recorder.record_command(*command, options=options)
    return recorder.spawn(command, environment)


def annotated_kernels(recorder, mode):
    """Those of the steps, once the results are known to be those of a plain run."""
    plain = start(recorder, mode)
    recording = recorder.collect(start(recorder, mode, ANNOTATE), timeout_s=TIMEOUT_S)
    assert recording.printed == json.loads(recorder.wait(plain, timeout_s=TIMEOUT_S).stdout.splitlines()[-1])
    assert recording.printed["graphs"] == (mode in ("compiled", "inductor"))
    assert "--annotate" not in recording.stderr
    recording.assert_whole()
    return [row for row in recording.kernels() if row["region"][:1] == ("step",)]


def paths(kernels, pattern=""):
    return Counter("/".join(row["region"][1:]) for row in kernels if re.search(pattern, row["name"]))


def both_ways(modules):
    return {*modules, *(f"backward/{module}" for module in modules)}


@pytest.mark.parametrize("mode", ["inductor", "eager", "graph"])
def test_forward_and_backward_kernels_are_on_their_modules(recorder, mode):
    kernels = annotated_kernels(recorder, mode)
    found = paths(kernels)
    assert set(found) == both_ways({"Model", "Model/embedding", *NORMS, *LINEARS}) | {"", "backward"}
    assert all(found[linear] >= 2 and found[f"backward/{linear}"] >= 2 * 2 for linear in LINEARS), found
    assert set(paths(kernels, "(?i)layer_?norm|GammaBeta")) == both_ways(NORMS)
    assert paths(kernels, "Gelu") == {"Model": 2 * 2, "backward/Model": 2 * 2}
    assert set(paths(kernels, "embedding_backward")) == {"backward/Model/embedding"}
    assert set(paths(kernels, "nll_loss")) == {"", "backward"}
    assert set(paths(kernels, "^triton")) == both_ways(["Model/norm"] if mode == "inductor" else [])
    assert {bool(row["node"]) for row in kernels if row["region"][1:]} == {mode == "graph"}


def test_a_compiled_model_is_named_as_a_whole(recorder):
    kernels = annotated_kernels(recorder, "compiled")
    assert set(paths(kernels)) == both_ways(["Model"]) | {"", "backward"}
    assert set(paths(kernels, "nll_loss")) == {"", "backward"}


@pytest.mark.parametrize("options", [(), ANNOTATE], ids=["plain", "annotated"])
def test_a_step_range_holds_the_kernel_time_of_training(recorder, options):
    recording = recorder.collect(start(recorder, "train", options), timeout_s=TIMEOUT_S)
    inside_ns = sum(row["end"] - row["start"] for row in recording.kernels() if row["region"][:1] == ("step",))
    share = inside_ns / recording.summary["kernel_ns"]
    print(f"`step` holds {share:.3%} of the kernel time, set-up included")
    assert share >= 0.99
    if options:
        named = {"step/ModuleDict/layers.11/up", "step/backward/ModuleDict/layers.11/up", "step/AdamW.step"}
        assert named <= set(recording.kernels_by_region())
    recording.assert_whole()
