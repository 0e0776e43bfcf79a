"""Kernels get the names of the NVTX ranges open around their launch."""

import json
from collections import Counter

from recorder import MS, Flag, duration_ns


def test_kernels_get_their_ranges_though_they_run_after_the_pop(recorder):
    recording = recorder.scenario("nested")
    assert recording.kernels_by_region() == {"outer": 50, "outer/inner": 30, "inner": 7}
    assert Counter(row["region"] for row in recording.rows("range")) == {
        ("outer",): 10,
        ("outer", "inner"): 10,
        ("inner",): 1,
    }
    recording.assert_whole()


def test_a_thread_without_ranges_inherits_the_main_threads_as_inferred(recorder):
    kernels = recorder.scenario("threads").kernels()
    found = Counter((*row["region"], Flag.INFERRED in row["flags"]) for row in kernels)
    assert found == {("main", False): 1, ("main", True): 2, ("own", False): 4}


def test_every_form_of_range_is_understood(recorder):
    recording = recorder.scenario("forms")
    assert recording.kernels_by_region() == {
        "before CUDA": 1,
        "library:plain": 2,
        "library:registered": 3,
        "wide é世😀": 4,
        "never closed": 5,
    }
    ranges = {row["region"][-1]: row for row in recording.rows("range")}
    assert Flag.UNFINISHED in ranges["never closed"]["flags"]
    assert Flag.DETACHED in ranges["handed over"]["flags"]
    assert 20 * MS <= duration_ns(ranges["handed over"]) < 5000 * MS
    assert Flag.MARK in ranges["mark"]["flags"]
    assert (ranges["mark"]["category"], ranges["mark"]["payload"]) == (9, 1234567890123)


def test_awkward_names_survive_and_stay_text(recorder):
    recording = recorder.scenario("names")
    names = {count: name for name, count in recording.kernels_by_region().items()}
    broken = names.pop(3)
    assert (broken[:7], broken[-4:]) == ("broken ", " end")
    assert names == {
        1: "say \"hi\", 'you' \\",
        2: "bell\a escape\x1b[2J line\n end",
        4: "x" * (64 << 10),
        5: "reused 5",
        6: "reused 6",
    }
    assert not {"\a", "\x1b"} & set(recorder.run("report", "-i", recording.path, "--table", "regions").stdout)
    recorder.run("export", "-i", recording.path, "--format", "chrome", "-o", "trace.json")
    events = json.loads((recorder.folder / "trace.json").read_text())["traceEvents"]
    assert {names[1], names[2]} <= {event.get("name") for event in events}
