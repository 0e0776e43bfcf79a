"""Telemetry in the table `counters`, the overview and the timeline."""

import pytest
from recordings import Recording
from timelines import READERS

SECOND = 10**9
BEGIN, MIDDLE, END = SECOND, 2 * SECOND, 3 * SECOND


def telemetry(recording, **facts):
    return recording.stream(role="sampler", telemetry_interval_ns=SECOND, **facts)


@pytest.fixture
def recording(tmp_path):
    """A program on the last of four GPUs, on a host of 256 cores."""
    recording = Recording(tmp_path / "warpsight.data")
    program = recording.stream(pid=7)
    program.device("GPU-3")
    program.kernel("k", BEGIN, END)
    host, gpus = telemetry(recording), telemetry(recording)
    for core in reversed(range(256)):
        host.sample("cpu.load", BEGIN, END, 90 if core == 9 else 20, device=0, subject=str(core))
    host.thread(7, "python")
    for name, value, unit, subject in (
        ("process.rss", 2e9, "B", "7"),
        ("net.rx", 5e6, "B/s", "eth0"),
        ("rdma.tx", 4e10, "B/s", "mlx5_0/1"),
        ("rdma.cnp_rx", 600, "packets/s", "mlx5_0/1"),
        ("program.user_time", 1.5, "s/s", "7"),
        ("program.kernel_time", 0.25, "s/s", "7"),
        ("program.peak_rss", 3e9, "B", "7"),
        ("cpu.load", 21, "%", None),
    ):
        host.sample(name, BEGIN, END, value, unit, device=0, subject=subject)
    for index in range(4):
        device, used = gpus.device(f"GPU-{index}"), index == 3
        for start, end in (BEGIN, MIDDLE), (MIDDLE, END):
            gpus.sample("gpu.busy", start, end, 95 * used, device=device)
            gpus.sample("gpu.sm_active", start, end, 95 * used, device=device)
            gpus.sample("gpu.power", start, end, 70 + 500 * used, "W", device)
            gpus.sample("gpu.temperature", start, end, 30 + 10 * used * end / SECOND, "°C", device)
            gpus.sample("gpu.throttled", start, end, 100 * (start == BEGIN), device=device, subject="power")
    return recording


def overview(warpsight, recording, *options):
    recording.write()
    return " ".join(warpsight.run("report", *options).stdout.split())


def test_the_overview_tells_of_the_programs_gpu_and_the_host_in_two_sentences(warpsight, recording):
    text = overview(warpsight, recording)
    assert "The GPU over the run: busy 95%, 570 W; at most 60 °C; throttled 50% of the time (power)." in text
    assert (
        "The host: CPU 21% of 256 cores (busiest 90%); the program took 3.50 s of CPU; its largest process had 3.00 GB;"
        " eth0 received 5.00 MB/s; mlx5_0/1 sent 40.0 GB/s; 1,200 congestion notifications (--table counters)." in text
    )
    assert len(text) < 900


def test_figures_of_a_chosen_time_are_not_called_the_runs(warpsight, recording):
    text = overview(warpsight, recording, "--from", "1s")
    assert "The GPU over the chosen time: " in text and "J over the chosen time" in text and "over the run" not in text


def test_no_core_is_called_the_busiest_below_the_mean(warpsight):
    recording = Recording(warpsight.folder / "warpsight.data")
    recording.stream().kernel("k", BEGIN, END)
    host = telemetry(recording)
    for subject, load in (None, 33), ("0", 0), ("1", 0):
        host.sample("cpu.load", BEGIN, END, load, device=0, subject=subject)
    assert "CPU 33% of 2 cores (--table counters)" in overview(warpsight, recording)


def test_several_gpus_are_told_as_ranges(warpsight, recording):
    other = recording.stream(pid=8)
    other.device("GPU-0", ordinal=1)
    other.kernel("k", BEGIN, BEGIN + 1)
    text = overview(warpsight, recording)
    assert "2 GPUs over the run: busy 0% to 95%, 70.0 W to 570 W; at most 60 °C; GPU 0 throttled" in text


@pytest.mark.parametrize("counted, joules", [(0, "400 J"), (1, "400 J"), (2, "440 J")])
def test_gpus_without_traced_work_have_their_energy_and_lead_the_table(warpsight, tmp_path, counted, joules):
    recording = Recording(tmp_path / "warpsight.data")
    sampler = telemetry(recording)
    sampler.sample("cpu.load", BEGIN, END, 20, device=0)
    for index in range(2):
        device = sampler.device(f"GPU-{index}")
        sampler.sample("gpu.power", BEGIN, END, 100, "W", device)
        if index < counted:
            sampler.sample("gpu.energy", BEGIN, END, 110, "J/s", device)
    assert f"2 GPUs over the run: 100 W; {joules} in all." in overview(warpsight, recording)
    rows = warpsight.table("counters")
    assert rows[-1]["name"] == "cpu.load"
    energies = [(row["total"], row["unit"], row["max"]) for row in rows if row["name"] == "gpu.energy"]
    assert energies == [(220, "J", None)] * counted


def test_telemetry_renumbers_no_gpu_and_is_no_hardware_counter(warpsight, recording):
    recording.streams[2].gap(END, END + 1000)
    text = overview(warpsight, recording)
    assert [(row["device"], row["uuid"]) for row in warpsight.table("devices")] == [(0, "GPU-3")]
    (kernel,) = warpsight.table("kernels")
    assert kernel["sm_active"] is None and kernel["verdict"] is None
    assert "break" not in text and "SMs " not in text.split("The host")[0] and "telemetry has gaps" in text


def test_the_table_goes_from_the_few_tracks_to_the_many(warpsight, recording):
    recording.write()
    rows = warpsight.table("counters")
    assert [row["device"] for row in rows] == [0] * 5 + [None] * 264 + [1] * 5 + [2] * 5 + [3] * 5
    groups = [row["name"].split(".")[0] for row in rows[5:13]]
    assert groups == ["cpu", *["program"] * 3, "net", "rdma", "rdma", "process"]
    assert [row["subject"] for row in rows[13:269]] == list(map(str, range(256)))
    assert rows[12]["program"] == "python" and {row["source"] for row in rows} == {"telemetry"}


def test_a_process_has_only_the_gaps_of_its_own_life(warpsight, tmp_path):
    recording = Recording(tmp_path / "warpsight.data")
    host = telemetry(recording)
    for start in 1, 3, 5:
        host.gap(start * SECOND, (start + 1) * SECOND)
    for start in 2, 4:
        host.sample("process.rss", start * SECOND, (start + 1) * SECOND, 1, "B", device=0, subject="7")
        host.sample("cpu.load", start * SECOND, (start + 1) * SECOND, 1, device=0)
    recording.write()
    assert {row["name"]: row["gaps"] for row in warpsight.table("counters")} == {"cpu.load": 3, "process.rss": 1}


@pytest.mark.parametrize("name", READERS)
def test_the_timeline_has_every_track_and_groups_them(warpsight, recording, name):
    recording.write()
    warpsight.run("export", "--format", name, "-o", "out")
    data = (warpsight.folder / "out").read_bytes()
    counters = READERS[name](data).counters
    assert len(counters) == 284 and counters["cpu.load 9 (%)"] == [(0, 90), (2 * SECOND, 0)]
    for group in b"cpu.load by core", b"NIC mlx5_0/1", b"python (pid 7)", b"the whole program":
        assert data.count(group) == (name == "perfetto")
