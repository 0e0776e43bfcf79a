"""The table `counters`, breaks in sampling, and counter tracks."""

import math
import random
import struct

import pytest
from recordings import Recording, rows
from timelines import PERFETTO_QUERY, READERS, query


@pytest.fixture(autouse=True)
def recording(tmp_path):
    """From the origin at 1000: samples at 0-100, 100-400, 600-700 and 700-800, around a break."""
    recording = Recording(tmp_path / "warpsight.data")
    recording.stream().kernel("k", 1100, 1200)
    sampler = recording.stream(role="sampler")
    sampler.device(), sampler.device()
    for start, end, value in (1000, 1100, 10), (1100, 1400, 50), (1600, 1700, 20), (1700, 1800, math.nan):
        sampler.sample("gpu.sm_active", start, end, value)
        sampler.sample("gpu.dram_read", start, end, value * 1e9, "B/s")
    sampler.gap(1400, 1600)
    sampler.sample("gpu.power", 1000, 1800, 250, "W", device=2)
    sampler.sample("cpu.load", 1000, 1800, 0.5, device=0, subject="core 3")
    recording.write()
    return recording


def counters(warpsight, *options):
    return {row["name"]: row for row in warpsight.table("counters", *options)}


def pick(row, names):
    return [row[name] for name in names.split()]


def test_means_are_weighted_by_time_and_rates_have_totals(warpsight):
    table = counters(warpsight)
    assert pick(table["gpu.sm_active"], "device unit samples unknown min mean max") == [0, "%", 3, 1, 10, 36, 50]
    assert pick(table["gpu.sm_active"], "covered_ns gaps gap_ns total") == [500, 1, 200, None]
    assert pick(table["gpu.dram_read"], "total total_unit") == [18_000, "B"]
    assert pick(table["gpu.power"], "device total total_unit gaps") == [1, pytest.approx(2e-4), "J", 0]
    assert pick(table["cpu.load"], "device subject mean") == [None, "core 3", 0.5]
    assert "36G" in warpsight.run("report", "--table", "counters").stdout


def test_counts_have_totals(warpsight, tmp_path):
    counts = Recording(tmp_path / "counts")
    sampler = counts.stream(role="sampler")
    for start, end, value in (1000, 1100, 10), (1100, 1400, 60):
        sampler.sample("dram__bytes_read.sum", start, end, value, "B")
        sampler.sample("dram__bytes_read.max", start, end, value, "B")
    counts.write()
    table = counters(warpsight, "-i", "counts")
    assert pick(table["dram__bytes_read.sum"], "total total_unit") == [70, "B"]
    assert table["dram__bytes_read.max"]["total"] is None
    assert counters(warpsight, "-i", "counts", "--to", "250ns")["dram__bytes_read.sum"]["total"] == 40


def test_a_gap_within_that_of_another_gpu_counts(warpsight, tmp_path):
    both = Recording(tmp_path / "both")
    sampler = both.stream(role="sampler")
    sampler.device(), sampler.device(), sampler.device()
    for start in range(1000, 3000, 100):
        for device, present in (1, start != 1200), (2, start == 1000), (3, True):
            if present:
                sampler.sample("gpu.sm_active", start + 1, start + 100, 50, device=device)
    sampler.gap(1200, 1301)
    sampler.gap(1100, 3000)
    both.write()
    assert [pick(row, "gaps gap_ns") for row in warpsight.table("counters", "-i", "both")] == [
        [1, 101],
        [1, 1900],
        [0, 0],
    ]


def test_times_and_devices_select_samples(warpsight):
    row = counters(warpsight, "--from", "50ns", "--to", "500ns")["gpu.sm_active"]
    assert pick(row, "samples covered_ns mean gap_ns") == [2, 350, pytest.approx(15_500 / 350), 100]
    assert [*counters(warpsight, "--device", "1")] == ["gpu.power"]
    assert counters(warpsight, "--process", "100", "--name", "k") == counters(warpsight)


def test_a_sampler_is_no_process_and_a_break_loses_no_work(warpsight):
    summary = warpsight.summary()
    assert pick(summary, "processes devices lost lost_uncounted complete") == [1, 1, 0, False, True]
    assert len(warpsight.table("devices")) == len(warpsight.table("processes")) == 1
    total, one = warpsight.table("notes")
    assert total["text"] == "1 break in sampling, 200 ns in all"
    assert pick(one, "level time_ns cause") == ["break", 400, "buffers full"]
    overview = " ".join(warpsight.run("report").stdout.split())
    assert "SMs 36.0%" in overview and total["text"] in overview


@pytest.mark.parametrize("format", READERS)
def test_tracks_hold_no_value_through_a_break(warpsight, tmp_path, format):
    warpsight.run("export", "--format", format, "-o", "trace", "--process", "100")
    timeline = READERS[format]((tmp_path / "trace").read_bytes())
    points = [(0, 10), (100, 50), (400, 0), (600, 20), (700, 0)]
    assert timeline.counters["GPU 0 gpu.sm_active (%)"] == points
    assert timeline.counters["cpu.load core 3 (%)"] == [(0, 0.5), (800, 0)]
    assert [piece.span for piece in timeline.of("no_samples")] == [(400, 600)]
    assert timeline.only("break in sampling: buffers full").span == (400, 600)
    if PERFETTO_QUERY:
        sql = "select ts, value from counter c join counter_track t on t.id = track_id where name like '%sm_active%'"
        seen = [tuple(map(float, line.split("\t"))) for line in query(tmp_path / "trace", sql) if line[:1].isdigit()]
        assert seen == points


def test_samples_cost_little_more_than_their_values(tmp_path):
    recording, noise = Recording(tmp_path / "other"), random.Random(1)
    sampler, start, written = recording.stream(role="sampler"), 10**9, []
    for _ in range(2000):
        end = start + 100_000 + 32 * noise.randint(-2, 2)
        for counter in range(10):
            (bits,) = struct.unpack("Q", struct.pack("d", noise.uniform(40, 60)))
            written += struct.unpack("d", struct.pack("Q", bits >> 35 << 35))
            sampler.sample(f"counter {counter}", start, end, written[-1])
        start = end
    recording.write()
    assert [row["reading"] for row in rows(recording.folder, "sample")] == written
    assert sampler.path.stat().st_size < 3.5 * len(written)
