"""What a user is told, with the real injected library on the simulated GPU."""

import json

import fake_gpu
from simulation import both_interfaces, record


def test_a_folder_that_lacks_a_process_is_incomplete(warpsight):
    recorded = record(warpsight, "kernel a 1000 sync", "--telemetry", "none")
    assert warpsight.summary()["complete"]
    (program,) = recorded.programs
    (stream,) = recorded.folder.glob(f"*-{program['facts']['pid']}-*.wsg")
    assert warpsight.summary("-i", stream)["complete"]
    stream.unlink()
    assert not warpsight.summary()["complete"]
    done = warpsight.run("report")
    assert "Incomplete: 1 file missing" in done.stdout and "had 2 files and is read from 1" in done.stderr


def test_a_capture_range_that_never_came_is_told_from_an_empty_one(warpsight):
    for name, words in (("stpe", "Tracing was never on"), ("step", "No GPU work ran while tracing was on")):
        record(warpsight, "kernel a 1000 sync push step pop", "--capture-range", name)
        assert words in warpsight.run("report").stdout


def test_a_hidden_file_that_stops_the_next_recording_is_named(warpsight):
    (record(warpsight, "kernel a 1000 sync").folder / ".DS_Store").touch()
    assert "holds '.DS_Store', which" in record(warpsight, "kernel a 1000 sync", status=1).stderr


def test_the_help_lists_each_verb_once(warpsight):
    lines = warpsight.run("--help").stdout.splitlines()
    verbs = [line.split()[0] for line in lines if line.startswith("  ") and line.split()[0] != "warpsight"]
    assert "export" in verbs and len(verbs) == len(set(verbs))


def test_a_ruined_file_is_named(warpsight):
    (record(warpsight, "kernel a 1000 sync").folder / "ruined.wsg").touch()
    assert "(warpsight.data/ruined.wsg): the file is damaged" in warpsight.run("report").stderr


def test_export_takes_the_short_format_option_of_report(warpsight):
    record(warpsight, "kernel gemm 1000 sync")
    events = json.loads(warpsight.run("export", "-f", "chrome", "-o", "-").stdout)["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "kernel"] == ["gemm"]


@both_interfaces
def test_the_doctor_traces_with_the_real_library(warpsight, several):
    machine = fake_gpu.environment(warpsight.build, several=several)
    assert "3 of 3" in warpsight.run("doctor", env=machine).stdout
    fault = "cuptiActivityEnable_v2=999" if several else "cuptiActivityEnable=999"
    failed = warpsight.run("doctor", env=machine | {"FAKE_FAULT": fault}, status=1)
    assert "recorded 0 of 3 test kernels: cuptiActivityEnable" in failed.stdout


def test_a_folder_of_ranks_is_read_without_the_run_before(warpsight):
    for name in "earlier", "later":
        for rank in range(2):
            record(warpsight, f"kernel {name} 1000 sync", "-o", f"runs/rank{rank}")
    assert [(row["name"], row["count"]) for row in warpsight.table("kernels", "runs")] == [("later", 2)]
    assert [row["name"] for row in warpsight.table("kernels", "runs/rank0.old")] == ["earlier"]


def test_an_abrupt_end_is_not_blamed_on_the_machine(warpsight):
    said = record(warpsight, "init _exit 0").stderr
    assert "can lose its last second" in said and "doctor" not in said


def test_dropped_events_come_with_their_remedy(warpsight):
    record(warpsight, "init drop 1 kernel a 1000 sync")
    assert "try a larger --buffer-limit" in warpsight.run("report").stderr
