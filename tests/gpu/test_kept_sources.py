"""The lines, callers and text of generated kernels, after their sources and caches are gone."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from recorder import HERE, need_modules, recordings


def ask(recording, questions):
    lines = "".join("\t".join(map(str, question)) + "\n" for question in questions)
    command = [recordings.TOOLS / "dump_code", recording]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.serial
@pytest.mark.parametrize(
    ("kind", "module", "word"),
    [("triton", "triton", "tl.sum"), ("compile", "torch", "tl.sum"), ("cupy", "cupy", "sqrtf")],
)
def test_a_generated_kernel_keeps_its_source(recorder, tmp_path, kind, module, word):
    need_modules(module)
    caches = tmp_path / "caches"
    env = {
        "triton": {"TRITON_CACHE_DIR": caches},
        "cupy": {"CUPY_CACHE_DIR": caches, "CUPY_CACHE_SAVE_CUDA_SOURCE": 1},
    }
    program = HERE / "programs" / "vanishing_sources.py"
    recorder.record(sys.executable, program, kind, options=["--pc"], env=env.get(kind), timeout_s=90)
    shutil.rmtree(caches, ignore_errors=True)

    samples = Counter()
    for row in recordings.rows(recorder.output, "stall"):
        samples[row["cubin"], row["function"], row["offset"]] += row["samples"]
    places = dict(zip(samples, ask(recorder.output, [("place", *key) for key in samples]), strict=True))
    (cubin, function, _), _ = samples.most_common(1)[0]
    lines = Counter()
    for key, place in places.items():
        if key[:2] == (cubin, function):
            assert isinstance(place, list), (key, place)
            lines[tuple(place[-1][:2])] += samples[key]
    print(function, lines.most_common())
    (file,) = {file for file, _ in lines}  # the outermost frames are all the kernel's own
    (source,) = ask(recorder.output, [("source", cubin, file)])
    assert source and source["origin"] == "kept"
    assert any(word in source["lines"][line - 1] for _, line in lines)
