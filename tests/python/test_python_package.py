"""The package as a whole: what importing costs, which library it loads, and its match with the C headers."""

import ctypes
import json
import os
import shutil
import signal
import sys

import pytest
from fake_machine import BUILD, COMMAND, ROOT, environment, run

import warpsight

MAPPED = "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libwarpsight' in line})"


def python(folder, code, *launcher, **extra):
    return run(folder, *launcher, sys.executable, "-c", code, env=environment(gpu=False) | extra).stdout


def test_importing_loads_nothing_and_regions_need_no_gpu_or_numpy(tmp_path):
    code = """
import sys
before = set(sys.modules)
import warpsight
assert set(sys.modules) - before == {"warpsight"}
from warpsight import *
with region("idle"):
    assert "numpy" not in sys.modules
print(warpsight.__version__)
"""
    assert python(tmp_path, code).strip() in run(tmp_path, COMMAND, "--version", env={}).stdout.split()


def test_a_missing_cupti_or_library_is_a_clear_error(tmp_path):
    code = "import warpsight\ntry: warpsight.measure(int)\nexcept Exception as error: print(repr(error))"
    assert python(tmp_path, code, WARPSIGHT_CUPTI="/no/libcupti.so").startswith("Error(")
    assert "WARPSIGHT_BUILD" in python(tmp_path, code, WARPSIGHT_BUILD=str(tmp_path))


@pytest.mark.parametrize("how", ["mapped", "injected"])
def test_another_installations_library_is_used_if_the_process_has_it(tmp_path, how):
    library = tmp_path / "lib" / "libwarpsight.so"
    for copy in library, tmp_path / "bin" / "warpsight":
        copy.parent.mkdir()
        shutil.copy(BUILD / copy.relative_to(tmp_path), copy)
    code = f"import warpsight; warpsight.region('a'); {MAPPED}"
    if how == "mapped":
        printed = python(tmp_path, f"import ctypes; ctypes.CDLL({str(library)!r}); {code}")
    else:
        printed = python(tmp_path, code, tmp_path / "bin" / "warpsight", "record", "--")
    assert printed.split() == [str(library)]


def test_the_module_runs_the_command_and_leaves_no_trace_of_python(tmp_path):
    env = {name: value for name, value in environment(gpu=False).items() if not name.startswith(("LC_", "LANG"))}
    program = "sh", "-c", 'grep SigIgn /proc/self/status; echo "${LC_CTYPE-unset}"; exit 3'
    done = run(tmp_path, sys.executable, "-m", "warpsight", "record", "--", *program, env=env, status=3)
    _, ignored, locale = done.stdout.split()
    assert not int(ignored, 16) & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1)
    assert locale == "unset"


def test_structs_and_constants_match_the_headers(tmp_path):
    from warpsight import _arrow, _kernel_timer, _node_timer, _recorder, _samples, _spans, _tables

    structs = {
        "wsg_recorder_options": _recorder._Options,
        "wsg_node_timer_options": _node_timer._Options,
        "wsg_kernel_timer_options": _kernel_timer._Options,
        "wsg_kernel_times": _kernel_timer._RawTimes,
        "wsg_samples": _samples.RawSamples,
        "wsg_spans": _spans.RawSpans,
        "wsg_tables_options": _tables._Options,
        "ArrowSchema": _arrow.Schema,
        "ArrowArray": _arrow.Array,
        "ArrowArrayStream": _arrow.Stream,
    }
    ours = {f"WSG_SPAN_{kind.name}": kind.value for kind in warpsight.SpanKind}
    for name, struct in structs.items():
        ours[f"sizeof(struct {name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            ours[f"offsetof(struct {name}, {field})"] = getattr(struct, field).offset
            ours[f"sizeof(((struct {name} *)0)->{field})"] = getattr(struct, field).size
    lines = ["#include <warpsight/warpsight.h>", "#include <warpsight/tables.h>"]
    lines += [
        f"_Static_assert({expression} == {value}, {json.dumps(expression)});" for expression, value in ours.items()
    ]
    (tmp_path / "layout.c").write_text("\n".join(lines))
    run(tmp_path, os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{ROOT}/include", "layout.c", env=os.environ)
