"""PC sampling from Python, on the simulated GPU."""

import pytest
from fake_machine import COMMAND, ROOT, STREAM, capture, fake_gpu, on_fake_gpu, run_body

import warpsight

CUBIN = ROOT / "tests" / "cli" / "cubins" / "stalls.cubin"


def chase(gpu, samples):
    gpu.kernel("chase", fake_gpu.length_for(samples), STREAM)


def load(gpu):
    gpu.set_stalls(gpu.module_load(CUBIN), "long_scoreboard@d0=100/50")


def by_scope(path):
    return {row["scope"]: row["samples"] for row in warpsight.open(path).table("sampling")}


def work(gpu):
    load(gpu)
    chase(gpu, 1000)
    with warpsight.region("asked", sample_pcs=True):
        gpu.graph_launch(capture(gpu, lambda: chase(gpu, 200)), STREAM)
    with warpsight.region("named"):
        chase(gpu, 30)
    warpsight.region("decorated", sample_pcs=True)(chase)(gpu, 4)


@on_fake_gpu
def test_each_mode_samples_its_own_regions(gpu):
    asked = {"asked": 200, "decorated": 4}
    for options, expected in [
        ({"pc": True}, asked | {None: 1030}),
        ({"pc": "regions"}, asked),
        ({"pc_region": "named"}, asked | {"named": 30}),
    ]:
        with warpsight.record(**options) as recorder:
            work(gpu)
        assert by_scope(recorder.path) == expected and not gpu.stalls_state().held


@on_fake_gpu
def test_a_paused_recorder_learns_the_code_and_samples_once_resumed(gpu):
    with warpsight.record(pc=True, pc_period=2**17, pc_buffer=2**21, paused=True) as recorder:
        load(gpu)
        chase(gpu, 10)
        recorder.resume()
        chase(gpu, 1000)
        recorder.pause()
        chase(gpu, 10)
    (line,) = warpsight.open(recorder.path).table("lines")
    assert (line["place"], line["samples"], line["not_issued"]) == ("stalls.cu:9", 2000, 1000)
    assert gpu.stalls_state().buffer_bytes == 2**21


def test_regions_that_ask_for_it_are_sampled_under_the_command(tmp_path):
    run_body(tmp_path, work, COMMAND, "record", "--pc-region", "named", "--")
    assert by_scope(tmp_path / "warpsight.data") == {"asked": 200, "named": 30, "decorated": 4}


@on_fake_gpu
def test_bad_options_and_a_second_sampler_are_refused(gpu):
    for options, words in [
        ({"pc": "always"}, "regions"),
        ({"pc": True, "pc_period": 1000}, "power of two"),
        ({"pc": True, "pc_period": -1}, "pc_period"),
        ({"pc_buffer": 2**20}, "needs the option pc"),
    ]:
        with pytest.raises((ValueError, warpsight.Error), match=words):
            warpsight.record(**options)
    with warpsight.record("one", pc=True), pytest.raises(warpsight.Error, match="another recorder"):
        warpsight.record("two", pc=True)


def refused(gpu):
    with pytest.raises(warpsight.Error, match=r"CUDA 12\.4 or later"):
        warpsight.record(pc=True)


def test_a_cupti_with_the_old_record_is_refused_and_leaves_no_folder(tmp_path):
    run_body(tmp_path, refused, cupti="12.1")
    assert not list(tmp_path.iterdir())
