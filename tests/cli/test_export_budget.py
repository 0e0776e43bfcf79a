"""Timelines and profiles of a recording under a budget."""

import pytest
from recordings import Recording
from timelines import at, export_fixture  # noqa: F401


def add_draws(stream):
    """Two certain draws that adjoin, then two by chance. The GPU runs 150 behind the host."""
    for start, weight in (0, 1), (100, 1), (1000, 40), (3000, 2.5):
        own = stream.draw(*at(start, start + 100), weight, cost_ns=7)
        stream.kernel("k", *at(start + 150, start + 200), region="step", **own)
    stream.range("step", *at(0, 5000))


def test_draws_are_shown_and_the_rest_is_shaded(export):
    add_draws(export.process(budget="0.01"))
    timeline = export()
    assert [(piece.name, piece.span) for piece in timeline.of("draw")] == [
        ("traced in full", (0, 100)),
        ("traced in full", (100, 200)),
        ("drawn: 1 in 40", (1000, 1100)),
        ("drawn: 1 in 2.5", (3000, 3100)),
    ]
    assert timeline.only("drawn: 1 in 40").args == {"draw": 3, "weight": 40, "work": 1, "cost_ns": 7}
    shaded = {}
    for piece in timeline.of("untraced"):
        shaded.setdefault(piece.track.name, []).append(piece.span)
    assert shaded == {
        "not traced": [(200, 1000), (1100, 3000), (3100, 5000)],
        "GPU 0 not traced": [(300, 1150), (1200, 3150), (3200, 5000)],
    }
    assert [(piece.args["draw"], piece.args.get("weight")) for piece in timeline.of("kernel")] == [
        *((1, None), (2, None)),
        *((3, 40), (4, 2.5)),
    ]
    assert [piece.span for piece in timeline.of("gpu_region")] == [(150, 300), (1150, 1200), (3150, 3200)]


def test_a_window_and_the_draws_shade_one_track(export):
    stream = export.process(budget="0.01")
    stream.window(*at(500, 2000))
    stream.kernel("k", *at(1000, 1100), **stream.draw(*at(900, 1000), 5))
    stream.range("step", *at(0, 3000))
    spans = [piece.span for piece in export().of("untraced") if not piece.track.name.startswith("GPU")]
    assert spans == [(0, 900), (1000, 3000)]


def test_nothing_is_shaded_if_everything_fitted(export):
    stream = export.process(budget="0.01")
    stream.kernel("k", *at(500, 600), **stream.draw(*at(100, 400), 1))
    assert export().of("untraced") == []


@pytest.mark.parametrize("name", ["out.folded", "out.pprof"])
def test_profiles_are_scaled_and_say_so(warpsight, name):
    recording = Recording(warpsight.folder / "warpsight.data")
    add_draws(recording.stream(budget="0.01"))
    recording.write()
    said = "2.23 us of GPU time (estimated from the draws of a budget)"
    assert said in warpsight.run("export", "-o", name).stderr
    assert (b"step;k 2225\n" if "folded" in name else said.encode()) in (warpsight.folder / name).read_bytes()
