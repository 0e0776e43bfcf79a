"""`record --annotate torch` on real PyTorch, on the CPU. WARPSIGHT_TEST_TORCH_PYTHON names a Python that has it."""

import fcntl
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import stand_ins
from conftest import Warpsight

CASES = Path(__file__).parent / "annotated/cases.py"
PYTHON = os.environ.get("WARPSIGHT_TEST_TORCH_PYTHON") or (importlib.util.find_spec("torch") and sys.executable)
pytestmark = pytest.mark.skipif(not PYTHON, reason="PyTorch is not installed; set WARPSIGHT_TEST_TORCH_PYTHON")

ANNOTATE = ("--annotate", "torch")
LAYERS = ["Model/layers.0", "Model/layers.1"]
LINEARS = [f"{layer}/{name}" for layer in LAYERS for name in ("attention", "mlp/0")]


def under(prefix, paths):
    return [f"{prefix}/{path}" for path in paths]


@pytest.fixture(scope="module")
def annotator(tmp_path_factory):
    warpsight = stand_ins.install(Warpsight(tmp_path_factory.mktemp("run")), tmp_path_factory.mktemp("prefix"))
    stand_ins.place(warpsight.library, "regions.c")
    shutil.copytree(warpsight.build / "lib/warpsight", warpsight.library.parent / "warpsight")
    return warpsight


@pytest.fixture(scope="module")
def seen(annotator, tmp_path_factory):
    """One process runs all cases, for all of xdist's workers, since importing torch takes seconds."""
    folder = tmp_path_factory.getbasetemp()
    with open((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "annotated.json", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not file.seek(0, os.SEEK_END):
            result = annotator.run("record", *ANNOTATE, PYTHON, CASES)
            assert "--annotate" not in result.stderr
            file.write(result.stdout)
        file.seek(0)
        return json.load(file)


@pytest.mark.parametrize("case", ["training", "distributed"])
def test_forward_and_backward_work_have_the_same_names(seen, case):
    paths = seen[case]
    assert paths["addmm"] == under("step", LINEARS)
    assert paths["mm"] == under("step/backward", LINEARS)
    assert paths["sin"] == under("step", LAYERS)
    assert paths["cos"] == under("step/backward", LAYERS)
    assert paths["threshold_backward"] == [f"step/backward/{layer}/mlp/1" for layer in LAYERS]
    assert paths["tanh_backward"] == ["step/backward/Model"]
    assert paths["exp"] == ["step"] and "step/backward" in paths["mul"]


def test_an_optimizers_step_is_named_and_holds_its_closure(seen):
    assert seen["training"]["optimizer"] == ["step/AdamW.step"]
    assert seen["closure"]["sin"] == ["step/LBFGS.step/Block"]
    assert seen["closure"]["cos"] == ["step/LBFGS.step/backward/Block"]


@pytest.mark.parametrize("case", ["reentrant_checkpoint", "plain_checkpoint"])
def test_recomputed_work_is_told_apart(seen, case):
    assert seen[case]["sin"] == under("step", LAYERS) + under("step/backward/recompute", LAYERS)
    assert seen[case]["mm"] == under("step/backward", LINEARS)
    assert seen[case]["tanh_backward"] == ["step/backward/Model"]


def test_autograds_thread_nests_under_the_main_one_and_closes_its_regions(seen):
    paths = seen["engine_thread"]
    assert paths["mm"] == under("step/backward", LINEARS)
    assert paths["sin"] == under("step/backward/recompute", LAYERS)
    assert paths["after"] == "step/backward"


def test_a_shared_module_is_named_by_its_caller_and_an_unnamed_one_by_its_class(seen):
    paths = seen["shared_and_unnamed"]
    assert paths["mm"] == under(
        "step/backward/Pair", ["left/attention", "left/mlp/0", "right/attention", "right/mlp/0"]
    )
    assert paths["sigmoid_backward"] == ["step/backward/Pair/Sigmoid"]


def test_holders_that_are_never_called_name_their_modules_even_in_a_copy(seen):
    original, copied = seen["uncalled_holders"]
    assert original == copied
    assert original["mm"] == ["step/backward/ModuleDict/blocks.0/attention"]
    assert original["cos"] == ["step/backward"]


def test_outputs_are_found_inside_objects(seen):
    assert seen["structured_outputs"]["cos"] == ["step/backward/Head"]


def test_exceptions_leave_no_region_open(seen):
    assert seen["exceptions"] == {"after": ["step", "step"], "then": under("step/backward", LAYERS)}


def test_scripted_and_compiled_modules_are_named_as_a_whole(seen):
    assert seen["scripted"] == {"inner": under("step/backward", LAYERS), "loaded": ["step/backward/Block"]}
    by_layer = under("step", LAYERS) + under("step/backward", LAYERS[::-1])
    assert seen["compiled"] == [*by_layer, "step/Model", "step/backward/Model"]
    assert (seen["generated_graph"]["sin"], seen["generated_graph"]["cos"]) == (["step/Model"], ["step/backward/Model"])


def test_memory_is_flat_and_modules_are_freed_at_once(seen):
    assert seen["memory"]["growth_bytes"] < 300 * 64
    assert seen["memory"]["freed"]


def test_results_operators_graph_breaks_and_warnings_are_unchanged(seen, annotator):
    plain = json.loads(annotator.run("record", PYTHON, CASES, "behaviour").stdout)["behaviour"]
    assert plain["breaks"] > 0
    assert seen["behaviour"] == plain


def test_a_spawned_child_is_annotated(annotator):
    script = f"import subprocess, sys; subprocess.run([sys.executable, {str(CASES)!r}, 'training'], check=True)"
    result = annotator.run("record", *ANNOTATE, PYTHON, "-c", script)
    assert json.loads(result.stdout)["training"]["mm"] == under("step/backward", LINEARS)


def test_a_program_that_runs_no_module_is_told_so(annotator):
    assert "ran no module" in annotator.run("record", *ANNOTATE, PYTHON, "-c", "import torch").stderr
