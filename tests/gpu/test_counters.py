"""Hardware counters under `record`, against work whose traffic and timing are known."""

import sys

import pytest
from recorder import HERE, MS, duration_ns, need_modules

pytestmark = pytest.mark.serial

COUNTERS = ["--counters"]
MARGIN_NS = 10 * MS  # The scenarios rest for three times as long.
SHOWN = ("sm_active", "tensor_active", "dram_bytes_per_s", "verdict", "confidence")


def by_counter(recording):
    rows = recording.rows_of_counters()
    assert rows, recording.stderr
    return {name: [row for row in rows if row["name"] == name] for name in {row["name"] for row in rows}}


def around(samples, work):
    start, end = min(row["start"] for row in work) - MARGIN_NS, max(row["end"] for row in work) + MARGIN_NS
    return [row for row in samples if row["end"] > start and row["start"] < end]


def bytes_during(samples, work):
    return sum(row["reading"] * duration_ns(row) / 1e9 for row in around(samples, work))


def verdicts(recording, table, key):
    rows = recording.table(table)
    for row in rows:
        print(row[key][:60], {column: value for column, value in row.items() if column.startswith(SHOWN)})
    return {row[key]: row["verdict"] for row in rows}


def test_a_large_copy_has_its_bytes_and_is_memory_bound_and_one_block_is_too_small(recorder):
    recording = recorder.scenario("counters-dram", options=COUNTERS)
    samples, copies = by_counter(recording), recording.kernels("big_copy")
    print(*recording.table("counters"), sep="\n")
    copied = recording.printed["copied_bytes"]
    ratios = {name: bytes_during(samples[name], copies) / copied for name in ("gpu.dram_read", "gpu.dram_write")}
    print("counted over copied:", ratios)
    kernels, regions = verdicts(recording, "kernels", "name"), verdicts(recording, "regions", "path")
    assert list(ratios.values()) == pytest.approx([1, 1], rel=0.03)
    assert kernels == {"big_copy": "memory-bound", "spin": "too small"}
    assert regions["copying"] == "memory-bound"
    recording.assert_whole()


def test_a_large_bf16_product_is_compute_bound(recorder):
    need_modules("torch")
    recording = recorder.record(sys.executable, HERE / "programs/bf16_product.py", options=COUNTERS)
    kernels, regions = verdicts(recording, "kernels", "name"), verdicts(recording, "regions", "path")
    product = max(recording.table("kernels"), key=lambda row: row["total_ns"])
    assert (kernels[product["name"]], regions["product"]) == ("compute-bound", "compute-bound")


def edge_errors_ns(samples, kernel):
    """A sample that is partly active tells, by its share of the full level, where in it the edge lies."""
    near = around(samples, [kernel])
    level = max(row["reading"] for row in near)
    assert level > 50
    rising, *_, falling = (row for row in near if row["reading"] > level / 100)
    start = rising["end"] - duration_ns(rising) * rising["reading"] / level
    end = falling["start"] + duration_ns(falling) * falling["reading"] / level
    return round(start - kernel["start"]), round(end - kernel["end"])


@pytest.mark.parametrize(("interval", "interval_ns"), [("1ms", MS), ("100us", MS // 10)])
def test_counters_rise_and_fall_within_an_interval_of_their_kernel(recorder, interval, interval_ns):
    recording = recorder.scenario("counters-edges", options=["--counters=compute", "--counter-interval", interval])
    samples = by_counter(recording)["gpu.sm_active"]
    errors = [edge_errors_ns(samples, kernel) for kernel in recording.kernels("everywhere")]
    lengths = sorted(map(duration_ns, samples))
    print(f"counter's edge less kernel's, ns: {errors}; median sample {lengths[len(lengths) // 2]} ns")
    assert len(errors) == 10 and max(abs(error) for pair in errors for error in pair) <= interval_ns
    assert lengths[len(lengths) // 2] == pytest.approx(interval_ns, rel=0.05)


def test_pcie_counters_have_the_direction_of_their_copies(recorder):
    recording = recorder.scenario("counters-pcie", options=["--counters=links"])
    samples, work = by_counter(recording), recording.rows("work")
    ratios = {}
    for direction in ("HtoD", "DtoH"):
        copies = [row for row in work if row["type"] == direction]
        for name in ("rx", "tx"):
            counted = bytes_during(samples[f"gpu.pcie_{name}"], copies)
            ratios[direction, name] = counted / sum(row["bytes"] for row in copies)
    print("counted over copied:", ratios, "of", sorted(samples))
    # The counters may include the packets' headers, and requests travel against the data.
    assert 0.95 < ratios["HtoD", "rx"] < 1.4 and 0.95 < ratios["DtoH", "tx"] < 1.4
    assert ratios["HtoD", "tx"] < 0.4 and ratios["DtoH", "rx"] < 0.4
