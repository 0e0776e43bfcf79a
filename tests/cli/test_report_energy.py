"""Energy for the run and by region, from samples and work that are known."""

import random

import pytest
import recordings

MS, SECOND = 10**6, 10**9
ZERO = 10 * SECOND


@pytest.fixture
def recording(warpsight):
    return recordings.Recording(warpsight.folder / "warpsight.data")


def add(stream, name, values, step=SECOND, start=0, **columns):
    """None is a time without a sample."""
    for i, value in enumerate(values):
        if value is not None:
            stream.sample(name, ZERO + start + i * step, ZERO + start + (i + 1) * step, value, "W", **columns)


def work(stream, start_s, end_s, *region, **columns):
    stream.kernel("k", ZERO + round(start_s * SECOND), ZERO + round(end_s * SECOND), region=region, **columns)


def by_region(warpsight, *options):
    return {row["path"]: row["estimated_energy_joules"] for row in warpsight.table("regions", *options)}


def test_power_is_summed_and_a_gap_is_not_invented(warpsight, recording):
    program = recording.stream()
    work(program, 0, 2.5, "half seen")
    work(program, 2.5, 3, "unseen")
    add(recording.stream(role="sampler"), "gpu.power", [100, 300, None, 200])
    recording.write()
    (device,) = warpsight.table("devices")
    assert (device["energy_joules"], device["mean_power_watts"]) == (600, 200)
    assert (device["energy_covered_ns"], device["energy_source"]) == (3 * SECOND, "power")
    summary = warpsight.summary()
    assert (summary["energy_joules"], summary["energy_covered_percent"]) == (600, 75)
    assert by_region(warpsight) == {"half seen": 400, "unseen": None}
    assert warpsight.table("regions")[0]["energy_covered_percent"] == 80
    overview = warpsight.run("report").stdout
    assert "GPU energy 600 J in the 75% of the time that was sampled" in overview and "est. energy" in overview


def test_the_counter_gives_the_amount_and_power_the_course(warpsight, recording):
    program, sampler = recording.stream(), recording.stream(role="sampler")
    work(program, 0, 1, "light")
    work(program, 1, 2, "heavy")
    work(program, 2, 3, "counter only")
    work(program, 3, 4, "power only")
    add(sampler, "gpu.power", [100, 300, None, 50])
    add(sampler, "gpu.energy", [220], step=2 * SECOND)
    add(sampler, "gpu.energy", [70], start=2 * SECOND)
    recording.write()
    assert by_region(warpsight) == pytest.approx({"light": 110, "heavy": 330, "counter only": 70, "power only": 50})
    (device,) = warpsight.table("devices")
    assert device["energy_joules"] == pytest.approx(560) and device["energy_source"] == "counter"
    assert warpsight.summary("--from", "0.5s", "--to", "1.5s")["energy_joules"] == pytest.approx(55 + 165)
    assert by_region(warpsight, "--from", "0.5s", "--to", "1.5s") == pytest.approx({"light": 55, "heavy": 165})


def test_overlapping_work_shares_each_moment_whatever_the_filter(warpsight, recording):
    chance = random.Random(6)
    watts = [chance.randrange(50, 700) for _ in range(20)]
    programs = [recording.stream(), recording.stream()]
    pieces = sorted((start := chance.randrange(180), start + chance.randrange(1, 20), i % 5) for i in range(60))
    for start, end, name in pieces:
        work(programs[name % 2], start / 100, end / 100, "step", f"part {name}")
    add(recording.stream(role="sampler"), "gpu.power", watts, step=100 * MS)
    recording.write()
    truth = {f"step/part {name}": 0 for name in range(5)}
    for moment in range(200):
        running = [name for start, end, name in pieces if start <= moment < end]
        for name in running:
            truth[f"step/part {name}"] += watts[moment // 10] / 100 / len(running)
    assert by_region(warpsight) == pytest.approx(truth | {"step": sum(truth.values())})
    assert by_region(warpsight, "--region", "part 3") == pytest.approx({"step/part 3": truth["step/part 3"]})
    assert warpsight.summary("--region", "part 3")["energy_joules"] is None


def test_short_kernels_in_a_row_cross_samples_and_gaps(warpsight, recording):
    program = recording.stream()
    for i in range(400):
        work(program, i / 100 + 0.005, i / 100 + 0.0125, "odd" if i % 2 else "even")
    add(recording.stream(role="sampler"), "gpu.power", [100, 300, None, 200])
    recording.write()
    even, odd = 50 * 0.0075 * 600, 50 * 0.0075 * 600 - 0.0025 * 100  # no kernel reaches into the first second
    assert by_region(warpsight) == pytest.approx({"even": even, "odd": odd})


def test_a_gpu_counts_once_and_only_if_it_worked(warpsight, recording):
    work(recording.stream(), 0, 1, "step")
    for start in 0, SECOND // 2:
        sampler = recording.stream(role="sampler")
        sampler.device()
        add(sampler, "gpu.power", [100, 100], start=start)
        add(sampler, "gpu.power", [700, 700], device=sampler.device())
    recording.write()
    assert warpsight.summary()["energy_joules"] == pytest.approx(250)


def test_absurd_samples_and_none_give_no_energy(warpsight, recording):
    work(recording.stream(), 0, 4, "step")
    add(recording.stream(role="sampler"), "gpu.power", [-5, float("nan"), float("inf"), 1e300])
    recording.write()
    assert warpsight.summary()["energy_joules"] is None and by_region(warpsight) == {"step": None}
    assert "energy" not in warpsight.run("report").stdout


def test_many_samples_are_joined_without_losing_energy(warpsight, recording):
    work(recording.stream(), 0, 1000, "step")
    add(recording.stream(role="sampler"), "gpu.power", [100, 300] * 2000, step=MS)
    recording.write()
    assert by_region(warpsight) == pytest.approx({"step": 800})
