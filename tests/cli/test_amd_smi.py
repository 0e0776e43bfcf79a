"""The AMD SMI collector, on a fake library that hands out tables laid out by AMD's own declarations."""

import pytest
from amd_hosts import FROM_SENSORS, growth, values, write
from fake_amd_smi import VERSIONS, Machine, table

FROM_RADEON = {
    "gpu.temperature": 41,
    "gpu.hotspot_temperature": 52,
    "gpu.memory_temperature": 63,
    "gpu.busy": 74,
    "gpu.memory_busy": 15,
    "gpu.media_busy": 6,
    "gpu.power": 217,
    "gpu.sm_clock": 2308e6,
    "gpu.memory_clock": 1119e6,
    "gpu.throttled power": 0,
    "gpu.throttled thermal": 0,
}
LIMITS = ["ppt", "prochot", "socket_thm", "vr_thm", "hbm_thm"]


@pytest.fixture
def machine(warpsight):
    return Machine(warpsight)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_radeon_in_each_layout(machine, version):
    machine.radeon(version=version, indep_throttle_status=1 << 16)
    with machine.sampling() as loop:
        readings = loop.first + loop.step("sample")
    assert values(readings) == FROM_RADEON | {"gpu.throttled power": 100} and loop.said() == []
    assert {(r["collector"], r["uuid"]) for r in readings} == {("amdsmi", "GPU-0000000000000003")}
    assert len(machine.calls("_init")) == len(machine.calls("shut_down")) == 1


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("revision", [5, 6])
def test_an_instinct_in_each_layout(machine, version, revision):
    counts = ["accumulation_counter", *(f"{limit}_residency_acc" for limit in LIMITS)]
    engines = {"vcn_activity": [10, 20, 30, 40], "jpeg_activity": [0] * 31 + [64]}
    has_partitions = revision == 6 and version != "24.6"
    jpeg_engines = 40 if version >= "26" else 32
    metrics = table(
        version,
        revision,
        first_partition={"vcn_busy": [4, 8], "jpeg_busy": [0] * (jpeg_engines - 1) + [2 * jpeg_engines]},
        num_partition=1,
        temperature_hotspot=77,
        current_socket_power=702,
        current_gfxclks=[2100] * 7 + [1300],
        pcie_bandwidth_inst=8000,
        energy_accumulator=1 << 40,
        xgmi_read_data_acc=[0] + [5000] * 7,
        xgmi_write_data_acc=[7, 7],
        **dict.fromkeys(counts, 50_000),
        **({} if has_partitions else engines),
    )
    steps = dict(zip(counts, [200, 150, 2, 4, 6, 20], strict=True))
    links = {"xgmi_read_data_acc": [0] + [3] * 7, "xgmi_write_data_acc": [1, 4]}
    machine.version(VERSIONS[version][1])
    machine.card(3, 3, {})
    machine.processor(3 << 8, metrics, table(version, None, 0, energy_accumulator=70 << 16, **links, **steps))
    with machine.sampling() as loop:
        readings = loop.step("sample")
    rates = {"gpu.energy": 70, "gpu.xgmi_rx": 21 * 1024, "gpu.xgmi_tx": 5 * 1024}
    assert {name: growth(readings, name) for name in rates} == pytest.approx(rates)
    assert {name: value for name, value in values(readings).items() if name not in rates} == {
        "gpu.temperature": 77,
        "gpu.hotspot_temperature": 77,
        "gpu.power": 702,
        "gpu.sm_clock": 2000e6,
        "gpu.pcie_traffic": 1e9,
        "gpu.jpeg_busy": 2,
        **dict.fromkeys(["gpu.vcn_busy", "gpu.media_busy"], 6 if has_partitions else 25),
        **({"gpu.throttled power": 75, "gpu.throttled thermal": 10} if has_partitions else {}),
    }


@pytest.mark.parametrize("hotspot, bits, thermal", [(45, 1 << 36, 0), (108, 1 << 36, 100), (45, 1 << 34, 100)])
def test_the_hotspot_flag_of_a_cool_radeon_is_ignored(machine, hotspot, bits, thermal):
    machine.radeon(temperature_hotspot=hotspot, indep_throttle_status=bits)
    found = values(machine.sample())
    assert (found["gpu.throttled thermal"], found["gpu.throttled power"]) == (thermal, 0)


@pytest.mark.parametrize("words, fix", [([28, 0, 0], "Warpsight"), ([23, 4, 0, 0], "ROCm"), ([24, 2, 0, 0], "ROCm")])
def test_an_unknown_version_steps_aside_for_sysfs(machine, words, fix):
    machine.radeon(sysfs=True)
    machine.version(words)
    with machine.sampling() as loop:
        assert values(loop.first) == FROM_SENSORS and {r["collector"] for r in loop.first} == {"amdgpu"}
    (note,) = loop.said()
    assert f"AMD SMI {words[0]}.{words[1]} at {machine.library} is not used" in note and f"update {fix}" in note
    assert set(machine.calls()) <= {"amdsmi_get_lib_version", "amdsmi_init", "amdsmi_shut_down"}
    assert len(machine.calls("_init")) == len(machine.calls("shut_down"))


@pytest.mark.parametrize("library, words", [("missing.so", "can't load"), ("libm.so.6", "lacks amdsmi_")])
def test_a_library_that_is_none(machine, library, words):
    machine.radeon(sysfs=True)
    with machine.sampling(WARPSIGHT_AMDSMI=library) as loop:
        assert values(loop.first) == FROM_SENSORS
    assert [words in note and "sysfs" in note for note in loop.said()] == [True]


@pytest.mark.parametrize("asked", ["", "none"])
def test_under_another_root_it_is_used_only_when_named(machine, asked):
    machine.radeon(sysfs=True)
    with machine.sampling(WARPSIGHT_AMDSMI=asked, LD_LIBRARY_PATH=machine.library.parent) as loop:
        assert values(loop.first) == FROM_SENSORS
    assert machine.calls() == loop.said() == []


def test_what_it_does_not_tell_comes_from_sysfs(machine):
    for bus in 3, 4, 5, 6:
        machine.card(bus, bus)
    machine.processor(3 << 8, table("26.0", 3, average_socket_power=99))
    machine.processor(4 << 8, None)
    machine.processor(5 << 8, table("26.0", 4, format_revision=2, temperature_edge=4500))  # an APU's hundredths
    with machine.sampling() as loop:
        assert [values(loop.first, i) for i in range(4)] == [FROM_SENSORS | {"gpu.power": 99}] + [FROM_SENSORS] * 3
    assert loop.said() == []


def test_memory_is_asked_for_only_where_sysfs_lacks_it(machine):
    for bus, total in (3, 1 << 30), (4, 0):
        machine.card(bus, bus, {"mem_info_vram_total": total, "mem_info_vram_used": 0})
        machine.processor(bus << 8, None, vram=4096)
    readings = machine.sample()
    assert [values(readings, 0), values(readings, 1)] == [{"gpu.memory_used": 0}, {"gpu.memory_used": 4096}]


def test_a_suspended_card_is_not_asked(machine):
    machine.radeon()
    write(machine.root / "sys/class/drm/card0/device", {"power/runtime_status": "suspended"})
    assert machine.sample() == [] and machine.calls("metrics_info") == []


def test_tracks_join_by_uuid_whatever_the_librarys_order(machine):
    machine.card(0x03, 0xA, {})
    machine.card(0xC1, 0xB, {}, partitions=2)
    for address, power in (0xC100, 222), (1 << 28 | 0xC101, 1), (7 << 32 | 0x0300, 2), (0x0300, 111):
        machine.processor(address, table("26.0", 3, average_socket_power=power))
    powers = {(r["uuid"], r["value"]) for r in machine.sample(HIP_VISIBLE_DEVICES="1,0") if r["name"] == "gpu.power"}
    assert powers == {("GPU-000000000000000a", 111), ("GPU-000000000000000b", 222)}
    assert {r["uuid"] for r in machine.sample(devices="GPU-000000000000000b")} == {"GPU-000000000000000b"}


@pytest.mark.parametrize("revision", [3, 6, None])
def test_unsupported_values_are_absent(machine, revision):
    machine.card(3, 3, {"hwmon/hwmon0/power1_cap": 1_000_000, "mem_info_vram_total": 0})
    machine.processor(3 << 8, table("26.0", revision, num_partition=1), vram=2**64 - 1)
    with machine.sampling() as loop:
        assert values(loop.first + loop.step("sample")) == {"gpu.power_limit": 1}


@pytest.mark.threaded
def test_the_library_forks_inside_its_calls(machine):
    machine.radeon()
    with machine.sampling(FAKE_AMDSMI_FORKS="amdsmi_init amdsmi_get_gpu_metrics_info amdsmi_shut_down") as loop:
        assert [values(loop.step("sample")) for _ in range(3)] == [FROM_RADEON] * 3
    assert len(machine.calls("_init")) == len(machine.calls("shut_down")) == 1


@pytest.mark.threaded
def test_handles_are_renewed_at_the_first_sample_after_the_program_forks(machine):
    machine.radeon()
    with machine.sampling(FAKE_AMDSMI_FORKS="amdsmi_init") as loop:
        loop.step("fork", "fork")
        assert len(machine.calls("_init")) == 1
        assert values(loop.step("sample", "sample")) == FROM_RADEON  # the fake aborts on an old handle
        assert len(machine.calls("_init")) == 2 and len(machine.calls("shut_down")) == 1
    assert len(machine.calls("shut_down")) == 2 and loop.said() == []


def test_a_library_that_the_program_has_loaded_is_never_shut_down(machine):
    machine.radeon()
    with machine.sampling(LD_PRELOAD=machine.library, ASAN_OPTIONS="verify_asan_link_order=0") as loop:
        assert values(loop.step("fork", "sample")) == FROM_RADEON
    assert machine.calls("shut_down") == []


@pytest.mark.parametrize(
    "fault, words",
    [
        ("get_lib_version=7", "amdsmi_get_lib_version failed with status 7"),
        ("init=10", "join the groups"),
        ("init=34", "a container needs /dev/kfd"),
        ("get_socket_handles=7", "amdsmi_get_socket_handles failed"),
        ("get_processor_handles=7", "lists none"),
        ("get_gpu_bdf_id=7", "lists none"),
    ],
)
def test_a_failure_at_set_up_leaves_the_gpu_to_sysfs(machine, fault, words):
    machine.radeon(sysfs=True)
    with machine.sampling(FAKE_FAULT=f"amdsmi_{fault}") as loop:
        assert values(loop.first) == FROM_SENSORS
    assert [words in note for note in loop.said()] == [True]


@pytest.mark.parametrize("fault, step", [("get_gpu_metrics_info=7@1", "sample"), ("init=7@1", "fork")])
def test_a_failure_mid_run_is_told_once_and_sysfs_goes_on(machine, fault, step):
    machine.radeon(sysfs=True)
    with machine.sampling(FAKE_FAULT=f"amdsmi_{fault}") as loop:
        assert loop.first[0]["value"] == FROM_RADEON[loop.first[0]["name"]]
        loop.step(step, "sample")
        found = values(loop.step("sample"))
    assert found == FROM_SENSORS
    assert ["AMD SMI" in note for note in loop.said()] == [True]


@pytest.mark.parametrize("fault", ["init=crash", "get_gpu_metrics_info=crash@2"])
def test_after_a_crash_in_the_library_sysfs_stands_in(machine, warpsight, fault):
    machine.radeon(sysfs=True)
    env = machine.env | {"FAKE_FAULT": f"amdsmi_{fault}"}
    options = "--sysroot", machine.root, "--telemetry-interval", "20ms"
    done = warpsight.run("record", *options, "--", "sh", "-c", "sleep 1; exit 5", env=env, status=5)
    assert "(amdsmi) ended by signal 6" in done.stderr and "'amdgpu' stands in" in done.stderr
    (power,) = [row for row in warpsight.table("counters") if row["name"] == "gpu.power"]
    assert power["gaps"] >= 1 and FROM_SENSORS["gpu.power"] in (power["min"], power["max"])
