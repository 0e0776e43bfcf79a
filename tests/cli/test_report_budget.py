"""Tables of a recording under a budget, from draws whose sums are known."""

import json
import random
import re

import numpy as np
import pytest
from recordings import Flag, Recording
from simulation import record

US, MS = 1000, 10**6
ZERO = 10**9
BUDGET_COLUMNS = {"estimated", "draws", "draw", "weight"}


@pytest.fixture
def rec(tmp_path):
    return Recording(tmp_path / "warpsight.data")


def pick(row, columns):
    return [row[column] for column in columns.split()]


def by(rows, column):
    return {row[column]: row for row in rows}


def flowing(text):
    return " ".join(text.split())


def steady(rec, weights=(10,) * 10, listed=100, serial=1, doubt_ppm=0, **facts):
    """A draw each millisecond: two kernels, a copy and a replay of two nodes, 50 us of work within 60."""
    stream = rec.stream(**{"budget": "0.01", "start": ZERO} | facts)
    for i, weight in enumerate(weights):
        at = ZERO + (i + 1) * MS
        row = {"serial": serial + i, "doubt_ppm": doubt_ppm, "cost_ns": 8 * US}
        own = stream.draw(at - 30 * US, at, weight, listed=i < listed, **row) | {"launched": at - 20 * US}
        call = stream.call("cudaGraphLaunch", at - 20 * US, at - 15 * US)
        stream.call("cudaMalloc", at - 10 * US, at - 9 * US, flags=Flag.FAILED)
        stream.kernel("a", at, at + 10 * US, region=("step", "x"), **own)
        stream.kernel("b", at + 15 * US, at + 35 * US, region=("step",), **own)
        stream.copy("HtoD", at + 35 * US, at + 45 * US, 1000, **own)
        for node in range(2):
            start = at + (45 + 10 * node) * US
            stream.kernel("n", start, start + 5 * US, graph=1, node=node + 1, call=call, region=("step",), **own)
        stream.range("step", at - 500 * US, at)
    return stream


def test_every_table_is_scaled_and_keeps_what_was_traced(warpsight, rec):
    steady(rec)
    rec.write()
    summary = warpsight.summary()
    assert pick(summary, "kernels copies kernel_ns copy_ns busy_ns") == [400, 100, 4 * MS, MS, 5 * MS]
    assert pick(summary, "traced_kernels traced_busy_ns draws estimated") == [40, 500 * US, 10, True]
    for table in "devices", "processes":
        assert pick(*warpsight.table(table), "kernels copies busy_ns traced_kernels") == [400, 100, 5 * MS, 40]
    kernel = by(warpsight.table("kernels"), "name")["b"]
    assert pick(kernel, "count total_ns mean_ns share_percent") == [100, 2 * MS, 20 * US, 50]
    assert pick(kernel, "traced_count traced_ns") == [10, 200 * US]
    assert pick(*warpsight.table("copies"), "count bytes bytes_per_second") == [100, 100_000, 10**8]
    assert pick(by(warpsight.table("calls"), "name")["cudaMalloc"], "count failed total_ns") == [100, 100, 100 * US]
    step, inner = warpsight.table("regions")
    assert pick(step, "kernels gpu_ns busy_ns self_ns share_percent") == [400, 4 * MS, 4 * MS, 3 * MS, 80]
    assert pick(step, "ranges host_ns traced_gpu_ns") == [10, 5 * MS, 400 * US]
    assert pick(inner, "path gpu_ns") == ["step/x", MS]
    assert pick(*warpsight.table("graphs"), "replays total_ns mean_ns gpu_ns") == [100, 1500 * US, 15 * US, MS]
    assert [pick(row, "count total_ns traced_count") for row in warpsight.table("nodes")] == [[100, 500 * US, 10]] * 2
    assert [pick(row, "draw weight") for row in warpsight.table("replays")] == [[i + 1, 10] for i in range(10)]
    coverage = "budget_percent cost_percent coverage_percent draws traced_work work"
    assert pick(*warpsight.table("coverage"), coverage) == [1, 0.8, 10, 10, 50, 500]
    assert warpsight.summary("--name", "b", "--to", "5500us")["kernels"] == 50


def test_a_burst_does_not_outweigh_the_draws(warpsight, rec):
    stream = rec.stream(budget="0.01")
    at = ZERO
    for weight, name, ns, count in (1, "burst", 9000, 100), (99.5, "usual", 1000, 5), (99.5, "usual", 1000, 5):
        own = stream.draw(at, at + count * 10 * US, weight)
        for _ in range(count):
            stream.kernel("k", at, at + ns, region=name, graph=1, call=stream.call("cudaGraphLaunch", at, at), **own)
            at += 10 * US
    rec.write()
    mean_ns = round((100 * 9000 + 995 * 1000) / 1095)
    for table, count in ("kernels", "count"), ("graphs", "replays"):
        (row,) = warpsight.table(table)
        assert pick(row, f"{count} mean_ns total_margin_percent") == [1095, mean_ns, None]
        assert pick(row, "p50_ns p99_ns") == pytest.approx([1000, 9000], rel=0.008)
    assert [pick(row, "count mean_ns") for row in warpsight.table("nodes")] == [[995, 1000], [100, 9000]]
    assert [row["path"] for row in warpsight.table("regions", "--limit", "1")] == ["usual"]


def test_a_margin_needs_three_draws(warpsight, rec):
    stream = rec.stream(budget="0.01")
    for i in range(20):
        own = stream.draw(ZERO + i * MS, ZERO + i * MS + US, 50)
        for times in 1, 2, 3, 20:
            if 5 <= i < 5 + times or times == 20:
                stream.kernel(f"k{times}", ZERO + i * MS, ZERO + i * MS + US, **own)
    stream.range("never drawn", ZERO, ZERO + US)
    rec.write()
    rows = by(warpsight.table("kernels"), "name")
    assert [pick(rows[name], "draws total_margin_percent") for name in ("k1", "k2")] == [[1, None], [2, None]]
    # Two steps of one launch: a variance of 50 * 49 on 150, at two degrees of freedom.
    assert rows["k3"]["count_margin_percent"] == pytest.approx(100 * 4.303 * (50 * 49) ** 0.5 / 150, rel=0.01)
    # No differences, so only the last stratum's cut remains.
    assert rows["k20"]["count_margin_percent"] == pytest.approx(100 * 2.093 * (50 * 49 / 6) ** 0.5 / 1000, rel=0.01)
    assert pick(*warpsight.table("regions"), "gpu_ns gpu_margin_percent estimated") == [0, None, True]


def test_doubt_widens_the_margin_and_a_missing_row_changes_nothing(warpsight, rec):
    steady(rec)
    steady(rec, doubt_ppm=150_000)
    steady(rec, doubt_ppm=150_000, listed=6, ended=False)
    steady(rec, serial=70_000)
    steady(rec).draw(ZERO + 20 * MS, ZERO + 20 * MS, 40)
    rec.write()
    plain, doubted, crashed, dumped, cut = warpsight.table("processes")
    assert doubted["kernels_margin_percent"] == pytest.approx(plain["kernels_margin_percent"] + 15)
    assert pick(crashed, "kernels kernels_margin_percent") == pick(doubted, "kernels kernels_margin_percent")
    assert dumped["kernels"] == cut["kernels"] == 400
    assert cut["kernels_margin_percent"] == pytest.approx(plain["kernels_margin_percent"] * (156 / 9) ** 0.5, rel=1e-3)
    assert dumped["kernels_margin_percent"] == pytest.approx(plain["kernels_margin_percent"] * 2**0.5, rel=1e-3)
    assert [row["count"] for row in warpsight.table("calls", "--process", crashed["pid"])] == [100, 100]
    assert [pick(row, "unlisted_draws cost_percent") for row in warpsight.table("coverage")][2:4] == [
        [4, 0.8],
        [0, 0.8],
    ]


def test_draws_that_interleave_give_the_same_margins(warpsight, rec):
    """With more sums than the estimator holds open."""
    count, names = 400, 100
    rng = np.random.default_rng(1)
    durations = rng.integers(1000, 9000, count * names)
    for label, spread_ns in ("orderly", 1), ("mixed", 5 * MS):
        stream = rec.stream(budget="0.01", program=label)
        owns = [stream.draw(ZERO + i * MS, ZERO + i * MS + US, 30) for i in range(count)]
        draws = np.repeat(np.arange(count), names)
        starts = ZERO + draws * MS + rng.integers(0, spread_ns, len(draws))
        columns = {"start": starts, "end": starts + durations, "draw": draws + 1}
        columns["name"] = np.tile([stream.string(f"k{i}") for i in range(names)], count)
        order = np.argsort(starts, kind="stable")
        stream.many("work", weight=owns[0]["weight"], **{name: values[order] for name, values in columns.items()})
    rec.write()
    orderly, mixed = (warpsight.table("kernels", "--process", label) for label in ("orderly", "mixed"))
    assert orderly == mixed
    own = durations[::names].astype(float)
    variance = 30 * 29 * (np.sum(np.diff(own) ** 2) / 2 + own[-1] ** 2 / 6)
    margin = 100 * 1.98 * variance**0.5 / (30 * own.sum())
    assert by(mixed, "name")["k0"]["total_margin_percent"] == pytest.approx(margin, rel=0.02)


def test_what_fits_the_budget_is_exact_and_equals_a_full_trace(warpsight, rec):
    steady(rec, weights=[1] * 10)
    rec.write()
    tables = json.loads(warpsight.run("report", "--format", "json").stdout)
    overview = warpsight.run("report").stdout
    assert "1% budget, estimated cost 0.8%: all GPU work was traced." in overview
    assert "~" not in overview and "margin" not in overview
    assert pick(tables["kernels"][0], "estimated total_margin_percent") == [False, 0]
    assert pick(*tables.pop("coverage"), "coverage_percent certain_draws") == [100, 10]

    full = Recording(warpsight.folder / "full")
    stream = full.stream(start=ZERO)
    stream.draw = lambda *_, **__: {}
    full.stream = lambda **_: stream
    steady(full)
    plain = json.loads(warpsight.run("report", "--format", "json", full.write()).stdout)
    assert list(plain) == list(tables)
    for name, rows in plain.items():
        for row, budgeted in zip(rows, tables[name], strict=True):
            assert not any("margin" in key or "traced" in key or key in BUDGET_COLUMNS for key in row)
            assert all(budgeted[key] == value for key, value in row.items() if key != "size_bytes")
    assert warpsight.table("kernels", "--sort", "traced_count", full.folder) == plain["kernels"]
    assert (
        warpsight.run("report", "-t", "coverage", full.folder).stdout == "No processes with a budget were recorded.\n"
    )


def test_processes_with_and_without_a_budget(warpsight, rec):
    steady(rec)
    stream = rec.stream(host="other")
    stream.kernel("a", ZERO, ZERO + MS)
    stream.kernel("own", ZERO + 2 * MS, ZERO + 3 * MS)
    rec.write()
    rows = by(warpsight.table("kernels"), "name")
    assert pick(rows["a"], "count total_ns estimated") == [101, 2 * MS, True]
    assert pick(rows["own"], "count estimated total_margin_percent") == [1, False, 0]
    assert [pick(row, "estimated idle_ns") for row in warpsight.table("devices")] == [[True, 100 * US], [False, MS]]
    assert not warpsight.summary("--process", "other")["estimated"]
    assert "In 1 of 2 processes: 1% budget" in warpsight.run("report").stdout


def test_text_marks_the_estimates(warpsight, rec):
    steady(rec)
    rec.write()
    overview = warpsight.run("report").stdout
    assert "~400 kernels (~4.00 ms), ~100 copies (~1.00 ms)" in overview
    said = "1% budget, estimated cost 0.8%: 10% of the GPU work was traced, in 10 draws. Figures with ~ are estimates"
    assert said in flowing(overview) and "rare kernels may be missing" in flowing(overview)
    assert "GPU active busy margin idle" in flowing(overview)
    assert "kernel total margin share count" in flowing(overview)
    assert "b ~2.00 ms ±8.8% ~50.0% ~100 ~20.0 us" in flowing(overview)
    assert "step ~4.00 ms ±8.8% ~80.0% ~4.00 ms ~400 10 5.00 ms" in flowing(overview)
    assert said in flowing(warpsight.run("report", "--table", "nodes").stdout)
    assert "are scaled up" in warpsight.run("report", "--table", "copies", "--format", "csv").stderr
    narrow = warpsight.run("report", env={"COLUMNS": 80}).stdout
    assert max(map(len, narrow.splitlines())) <= 80 and "±" in narrow


def test_a_stratum_that_was_never_drawn_is_not_nothing(warpsight, rec):
    stream = rec.stream(budget="0.01")
    stream.draw(ZERO, ZERO + MS, 1)
    stream.draw(ZERO + 9 * MS, ZERO + 9 * MS + 40, 80)
    rec.write()
    assert "No GPU work was drawn, but some may have run untraced." in warpsight.run("report").stdout
    assert pick(warpsight.summary(), "kernels kernels_margin_percent estimated") == [0, None, True]
    assert pick(*warpsight.table("coverage"), "coverage_percent work draws") == [None, None, 1]


def test_only_gaps_within_a_draw_are_idle(warpsight, rec):
    steady(rec)
    rec.write()
    (device,) = warpsight.table("devices")
    assert pick(device, "idle_ns longest_idle_ns") == [100 * US, 5 * US]
    assert device["span_ns"] == device["traced_busy_ns"] + device["idle_ns"] + device["unobserved_ns"]
    assert device["busy_percent"] == pytest.approx(100 * 5000 / 9060, abs=1e-3)


def test_certain_draws_that_adjoin_are_one(warpsight, rec):
    steady(rec, weights=[1, 1, 10, 1, 1, 1, 10])
    rec.write()
    assert warpsight.table("devices")[0]["idle_ns"] == 3 * 940 * US + 7 * 10 * US


@pytest.mark.parametrize("queues", [1, 2, 3])
def test_no_untraced_work_is_called_idle(warpsight, rec, queues):
    """Queues run behind the host by different amounts."""
    rng = random.Random(queues)
    stream = rec.stream(budget="0.01")
    free, now, everything, traced = [0] * queues, ZERO, [], []
    for _ in range(60):
        drawn = rng.randrange(4)
        for block in range(4):
            own = stream.draw(now, now + 30 * 20 * US, 4) if block == drawn else None
            for i in range(30):
                queue = i % queues
                start = max(free[queue], now + 5 * US)
                free[queue] = start + rng.choice([1, 2, 3, 150 if queue == queues - 1 else 4]) * US // 2
                everything.append((start, free[queue], own is not None))
                if own:
                    traced.append((start, free[queue]))
                    stream.kernel("k", start, free[queue], stream=queue, **own)
                now += 20 * US
    rec.write()
    (device,) = warpsight.table("devices")
    warpsight.run("export", "-o", "out.json")
    events = json.loads((warpsight.folder / "out.json").read_text())["traceEvents"]
    origin = min(traced)[0] - round(1000 * min(event["ts"] for event in events if event.get("cat") == "kernel"))
    shaded = [
        (origin + round(1000 * event["ts"]), origin + round(1000 * (event["ts"] + event["dur"])))
        for event in events
        if event["name"] == "untraced work may have run"
    ]
    first, last = min(traced)[0], max(end for _, end in traced)
    for start, end, seen in everything:
        assert seen or not first <= start <= end <= last or any(a <= start and end <= b for a, b in shaded)
    idle, reach = 0, first
    for start, end in sorted(traced + shaded):
        idle, reach = idle + max(min(start, last) - reach, 0), max(reach, end)
    assert device["idle_ns"] == idle > 0


def test_busy_time_is_no_more_than_the_time(warpsight, rec):
    steady(rec, weights=[100] * 10)
    rec.write()
    summary = warpsight.summary()
    assert summary["busy_ns"] == summary["recorded_ns"] < summary["kernel_ns"]
    assert warpsight.table("devices")[0]["busy_percent"] == 100


def test_energy_and_pc_samples_go_by_weighted_time(warpsight, rec):
    stream = rec.stream(budget="0.01")
    stream.kernel("k", ZERO, ZERO + 10 * MS, region="burst", **stream.draw(ZERO, ZERO + MS, 1))
    own = stream.draw(ZERO + 50 * MS, ZERO + 51 * MS, 30)
    stream.kernel("k", ZERO + 50 * MS, ZERO + 51 * MS, region="usual", **own)
    stream.kernel("alone", ZERO + 51 * MS, ZERO + 52 * MS, region="last", **own)
    for name in "k", "alone":
        stream.stall(name, 0, "wait", 400, start=ZERO, end=ZERO + 100 * MS)
    rec.stream(role="sampler").sample("gpu.power", ZERO, ZERO + 100 * MS, 200, "W")
    rec.write()
    energy = {row["path"]: row["estimated_energy_joules"] for row in warpsight.table("regions")}
    assert energy == pytest.approx({"burst": 2, "usual": 6, "last": 6})
    assert pick(*warpsight.table("lines", "--region", "usual"), "samples estimated") == [300, True]
    assert pick(*warpsight.table("lines", "--region", "last"), "samples estimated") == [400, True]


def test_counters_are_read_only_where_all_work_is_known(warpsight, rec):
    """Untraced work keeps the GPU full. The draws hold `light` or, where they are certain, `medium`."""
    stream = rec.stream(budget="0.01", end=ZERO + 600 * MS)
    sampler = rec.stream(role="sampler", counter_interval_ns=MS)
    for i in range(12):
        at = ZERO + 50 * i * MS
        name, weight, load = ("medium", 1, 60) if i % 2 else ("light", 9, 20)
        own = stream.draw(at, at + MS, weight)
        stream.kernel(name, at + 10 * MS, at + 30 * MS, grid=(1000, 1, 1), region=("step", name), **own)
        for ms in range(50):
            sampler.sample("gpu.sm_active", at + ms * MS, at + (ms + 1) * MS, load if 10 <= ms < 30 else 99)
    rec.write()
    rows = by(warpsight.table("kernels"), "name")
    assert [rows[name]["sm_active"] for name in ("light", "medium")] == pytest.approx([20, 60], abs=0.5)
    assert pick(rows["light"], "basis other_process") == ["measured", None]
    assert by(warpsight.table("regions"), "path")["step"]["sm_active"] == pytest.approx(24, abs=0.5)


def test_nonsense_in_the_draws_breaks_no_report(warpsight, rec):
    stream = rec.stream(budget="much")
    for i, weight in enumerate([float("nan"), -3, 1e300, 0.5, 1e9, 7, 7]):
        own = stream.draw(ZERO - i * MS, ZERO + i * MS, weight, serial=[2**64 - 1, 0, 5][i % 3], cost_ns=2**64 - 1)
        stream.kernel("k", ZERO, 2**62, region="r", graph=1, call=1, **own)
        stream.kernel("k", 0, 0, draw=2**63 + i, weight=own["weight"])
        stream.call("f", ZERO - i, ZERO)
    stream.kernel("stray", ZERO, ZERO + 1, weight=own["weight"])
    rec.write()
    tables = json.loads(warpsight.run("report", "--format", "json").stdout)
    assert pick(by(tables["kernels"], "name")["stray"], "count count_margin_percent") == [7, None]
    assert "Unknown budget" in warpsight.run("report").stdout
    for name in "out.json", "out.folded":
        warpsight.run("export", "-o", name)


def test_record_closes_with_the_coverage_that_the_report_gives(warpsight):
    recorded = record(warpsight, "repeat 100 { repeat 400 { kernel k 10 } sleep-ms 1 } sync", "--budget", "1%")
    said = re.search(r"1% budget, estimated cost [\d.]+%: .+ of the GPU work was traced, in \d+ draws", recorded.stderr)
    assert said and said[0] in flowing(warpsight.run("report").stdout), recorded.stderr
    assert recorded.summary["estimated"] and recorded.summary["traced_kernels"] == len(recorded.kernels) < 40_000
