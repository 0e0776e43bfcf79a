"""How `record --annotate` reaches a program's Python, and what it says when it does not. Needs no PyTorch."""

import importlib
import json
import shutil
import sys

import pytest
from recordings import read

RECORD = ("record", "--annotate", "torch", "--")
SHOW_STATE = """
import json, sys
own = sys.modules.get("sitecustomize")
print(json.dumps({"path": sys.path, "torch": "torch" in sys.modules, "greeting": getattr(own, "greeting", None)}))
"""


@pytest.fixture
def annotator(launcher):
    shutil.copytree(launcher.build / "lib/warpsight", launcher.library.parent / "warpsight")
    return launcher


def notes(warpsight):
    return "\n".join(note["text"] for note in read(warpsight.folder / "warpsight.data")["notes"])


def test_the_program_keeps_its_path_and_its_sitecustomize(annotator, tmp_path_factory):
    own = tmp_path_factory.mktemp("own")
    (own / "sitecustomize.py").write_text("greeting = 'hello'")
    command, env = (sys.executable, "-c", SHOW_STATE), {"PYTHONPATH": own}
    plain = json.loads(annotator.run("record", *command, env=env).stdout)
    assert (plain["greeting"], plain["torch"]) == ("hello", False)
    assert json.loads(annotator.run(*RECORD, *command, env=env).stdout) == plain


def test_an_error_in_the_programs_sitecustomize_still_shows(annotator, tmp_path_factory):
    own = tmp_path_factory.mktemp("own")
    (own / "sitecustomize.py").write_text("import no_such_module")
    assert "no_such_module" in annotator.run(*RECORD, sys.executable, "-c", "", env={"PYTHONPATH": own}).stderr


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["true"], "it reached no Python"),
        ([sys.executable, "-I", "-c", ""], "without -I, -E or -S"),
        ([sys.executable, "-S", "-c", ""], "without -I, -E or -S"),
        (["env", "PYTHONPATH=.", sys.executable, "-c", ""], "add to PYTHONPATH"),
        ([sys.executable, "-c", ""], "no Python that it reached imported torch"),
        (["sh", "-c", f"cd /; {sys.executable} -c ''; true"], "no Python that it reached imported torch"),
    ],
)
def test_no_effect_is_explained(annotator, command, reason):
    stderr = annotator.run(*RECORD, *command).stderr
    assert "--annotate torch had no effect" in stderr and reason in stderr
    assert reason in notes(annotator)
    assert "sitecustomize" not in stderr
    assert not list((annotator.folder / "warpsight.data").glob(".warpsight-annotate*"))


def test_a_torch_that_cannot_be_annotated_still_runs(annotator):
    (annotator.folder / "torch.py").write_text("answer = 42")
    script = "import importlib.util; importlib.util.find_spec('torch'); import torch; print(torch.answer)"
    result = annotator.run(*RECORD, sys.executable, "-c", script)
    assert result.stdout == "42\n"
    assert "it needs PyTorch 2.3 or later" in result.stderr


def test_an_unknown_framework_is_refused(annotator):
    assert "--annotate knows 'torch'" in annotator.run("record", "--annotate", "jax", "true", status=2).stderr


def test_a_missing_folder_or_command_leaves_no_recording(launcher):
    assert "copy Warpsight's lib folder whole" in launcher.run(*RECORD, "true", status=1).stderr
    shutil.copytree(launcher.build / "lib/warpsight", launcher.library.parent / "warpsight")
    launcher.run(*RECORD, "no-such-command", status=127)
    assert not (launcher.folder / "warpsight.data").exists()


def test_modules_are_named_by_their_place_under_the_caller(warpsight, monkeypatch):
    monkeypatch.syspath_prepend(warpsight.build / "lib/warpsight/annotate/_warpsight_annotate")
    names = importlib.import_module("names")

    def module(kind, **children):
        made = type(kind, (), {"__hash__": None})()
        made._modules = children
        return made

    leaf, stranger = module("Linear"), module("Softmax")
    layer = module("Block", attention=leaf, absent=None)
    model = module("Model", layers=module("ModuleList", **{"3": module("OptimizedModule", _orig_mod=layer)}))
    layer._modules["cycle"] = model
    wrapper = module("DistributedDataParallel", module=model)
    top = names.OUTSIDE.add_callee(wrapper)
    assert top.path == top.add_callee(model).path == (b"Model",)
    assert top.add_callee(leaf).path == (b"Model", b"layers.3", b"attention")
    assert top.add_callee(stranger).path == (b"Model", b"Softmax")
    key = id(stranger)
    del stranger
    assert key not in top.callees
