"""`monitor` serves the known kernels and regions of CUDA C programs, and the GPU's telemetry."""

import pytest
from recorder import monitors


@pytest.fixture
def monitor(recorder):
    try:
        with monitors.Monitor(recorder) as started:
            yield started
    except monitors.CannotStart as refusal:
        if "needs libmicrohttpd" not in str(refusal):
            raise
        pytest.skip(str(refusal))


def test_known_work_and_telemetry_are_scraped(recorder, monitor):
    nested = recorder.scenario("nested")
    page = monitor.ended()
    seconds = page.by("kernel", "kernel_gpu_seconds_total")
    recorded = {row["name"]: row["total_ns"] / 1e9 for row in nested.table("kernels")}
    print("scraped", seconds, "recorded", recorded)
    assert page.by("kernel", "kernel_runs_total") == {"tick": 58, "spin": 1}
    assert seconds == pytest.approx(recorded) and seconds["spin"] > 0.299
    assert page.by("region", "region_kernel_runs_total") == {"outer": 50, "outer/inner": 30, "inner": 7}
    assert page.by("region", "region_duration_seconds_count") == {"outer": 10, "outer/inner": 10, "inner": 1}

    recorder.scenario("flood", 100, 2000)
    page = monitor.ended(2)
    assert page.values("kernel_runs_total", kernel="node") == [200_000]
    assert not any(page.values("program_lost_events_total") + page.values("program_gaps_total"))

    page = monitor.until(lambda page: page.values("gpu_energy_joules_total") and page.values("gpu_power_watts"))
    print(*(line for line in page.text.splitlines() if line.startswith("warpsight_gpu_")), sep="\n")
    assert all(page.values("gpu_up")) and all(5 < watts < 2000 for watts in page.values("gpu_power_watts"))
