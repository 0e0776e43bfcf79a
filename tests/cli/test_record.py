"""The recorder's options, environment, exit status and closing lines."""

import os
import re
import resource
import signal
import socket
import subprocess
import time

import pytest
from launching import program_stream, recorders, streams
from recordings import read

SHOW_ENVIRONMENT = ("--", "env", "-0")


def environment_of(result):
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)


def test_a_program_without_a_gpu_gives_a_valid_empty_recording(launcher):
    result = launcher.run("record", "--", "true")
    assert result.stdout == ""
    assert "0 events kept from 0 processes, 0 lost" in result.stderr
    assert "no process started CUDA" in result.stderr
    assert result.stderr.endswith("next: warpsight report\n")
    recording = read(launcher.folder / "warpsight.data", "work")
    assert recording["complete"] and recording["rows"] == []
    assert [note["text"] for note in recording["notes"]] == ["no process of the command started CUDA or HIP"]


def test_the_recorders_stream_names_the_job_and_no_argument(launcher):
    env = {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": 2, "SLURM_PROCID": 5}
    launcher.run("record", "sh", "-c", "exit 3", "--token=secret", env=env, status=3)
    (stream,) = recorders(launcher.folder / "warpsight.data")
    expected = {"role": "launcher", "program": "sh", "job": "slurm:77:2", "rank": "5", "exit": "status 3"}
    assert stream["facts"] | expected == stream["facts"]
    assert "secret" not in str(stream)


def test_the_closing_lines_count_what_the_program_recorded(launcher, tmp_path):
    stream = program_stream(tmp_path / "made", kernels=1200, lost=7)
    result = launcher.run("record", "-o", "it's mine", "sh", "-c", f'cp {stream} "$WARPSIGHT_OUTPUT"')
    size = re.search(r"1,200 events kept from 1 process, 7 lost, ([\d.]+) (k?)B in it's mine", result.stderr)
    written = sum(path.stat().st_size for path in (tmp_path / "it's mine").glob("*.wsg"))
    assert float(size[1]) * (1000 if size[2] else 1) == pytest.approx(written, rel=0.01)
    assert result.stderr.endswith("next: warpsight report -i 'it'\\''s mine'\n")
    assert "no GPU work" not in result.stderr and "incomplete" not in result.stderr


def test_a_stream_that_was_not_closed_is_called_incomplete(launcher, tmp_path):
    stream = program_stream(tmp_path / "made", kernels=5, whole=False)
    result = launcher.run("record", "sh", "-c", f'cp {stream} "$WARPSIGHT_OUTPUT"')
    assert "5 events kept" in result.stderr and "incomplete: 1 process ended" in result.stderr


def test_the_library_is_found_beside_the_command_even_through_a_link(launcher, tmp_path):
    (tmp_path / "link").symlink_to(launcher.path)
    launcher.path = tmp_path / "link"
    seen = environment_of(launcher.run("record", *SHOW_ENVIRONMENT, env={"WARPSIGHT_DURATION": "1s"}))
    assert seen["CUDA_INJECTION64_PATH"] == seen["NVTX_INJECTION64_PATH"] == str(launcher.library)
    assert seen["WARPSIGHT_OUTPUT"] == str(tmp_path / "warpsight.data")
    assert not {"WARPSIGHT_DURATION", "WARPSIGHT_DELAY", "WARPSIGHT_JOB", "WARPSIGHT_CUPTI"} & set(seen)


def test_a_missing_library_is_named(launcher, tmp_path):
    launcher.library.unlink()
    assert str(launcher.library) in launcher.run("record", "touch", "ran", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_options_reach_the_library(launcher, tmp_path):
    (tmp_path / "libcupti.so.13").touch()
    options = [
        "--delay",
        "100s",
        "--duration",
        "2m",
        "--capture-range",
        "step",
        "--buffer-limit",
        "1M",
        "--cupti",
        "libcupti.so.13",
    ]
    before = time.monotonic_ns()
    seen = environment_of(launcher.run("record", *options, *SHOW_ENVIRONMENT))
    assert before <= int(seen["WARPSIGHT_START_NS"]) - 100 * 10**9 <= time.monotonic_ns()
    with open("/proc/sys/kernel/random/boot_id") as boot_id:
        assert seen["WARPSIGHT_BOOT_ID"] == boot_id.read().strip()
    names = ["DELAY", "DURATION", "CAPTURE_RANGE", "BUFFER_LIMIT", "CUPTI"]
    assert [seen[f"WARPSIGHT_{name}"] for name in names] == ["100s", "2m", "step", "1M", f"{tmp_path}/libcupti.so.13"]


def test_duration_never_ends_the_program(launcher):
    assert launcher.run("record", "--duration", "1ms", "sh", "-c", "sleep 0.1; echo done").stdout == "done\n"


@pytest.mark.parametrize(
    "option, value, named",
    [
        ("--delay", "5", "--delay"),
        ("--delay", "-1s", "--delay"),
        ("--duration", "0", "more than 0"),
        ("--buffer-limit", "1K", "at least 256K"),
        ("--buffer-limit", "lots", "--buffer-limit"),
        ("--capture-range", "", "--capture-range"),
        ("--cupti", "missing.so", "missing.so"),
        ("--cupti", ".", "Is a directory"),
        ("-o", "", "empty"),
        ("-o", "a%z", "%z"),
        ("-o", "a%", "'%'"),
        ("-o", "a%q{RANK", "braces"),
        ("-o", "a%q{RANK}", "RANK is not set"),
        pytest.param("-o", "a" * 5000, "longer", id="long-name"),
        ("--colour", "red", "--colour"),
    ],
)
def test_a_bad_option_gets_one_line_and_nothing_runs(launcher, tmp_path, option, value, named):
    (line,) = launcher.run("record", option, value, "--", "touch", "ran", status=2).stderr.splitlines()
    assert named in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["--capture-range", "--counters"])
def test_an_option_that_seems_to_add_up_is_refused_when_repeated(launcher, tmp_path, option):
    done = launcher.run("record", f"{option}=compute", f"{option}=memory", "--", "touch", "ran", status=2)
    assert f"{option} is given twice" in done.stderr and not list(tmp_path.iterdir())


def test_a_command_is_needed(launcher):
    assert "needs a command" in launcher.run("record", "--", status=2).stderr
    assert "--capture-range" in launcher.run("record", "--help").stdout


def test_placeholders_in_the_output_name(launcher, tmp_path):
    pid = launcher.run("record", "-o", "runs/%h/%q{WHO}-%p-100%%/", "sh", "-c", "echo $PPID", env={"WHO": "%p"}).stdout
    assert len(recorders(tmp_path / "runs" / socket.gethostname() / f"%p-{pid.strip()}-100%")) == 1


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 3", 3), ("exit 127", 127), ("kill -KILL $$", 137)])
def test_the_status_is_the_programs(launcher, script, status):
    result = launcher.run("record", "sh", "-c", script, status=status)
    assert "next: " in result.stderr
    assert ("ended by signal 9" in result.stderr) == (status == 137)


def test_the_status_survives_a_closed_stderr_and_ignored_children(launcher):
    reading, writing = os.pipe()
    os.close(reading)
    launcher.run("record", "sh", "-c", "exit 3", status=3, stderr=writing)
    os.close(writing)
    launcher.run(
        "record", "sh", "-c", "exit 3", status=3, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )


@pytest.mark.parametrize(
    "command, status, named",
    [
        ("no-such-program", 127, "not found in PATH"),
        ("data", 127, "put ./ before"),
        ("./orphan", 127, "interpreter"),
        ("./data", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_run_disturbs_no_recording(launcher, tmp_path, command, status, named):
    (tmp_path / "data").touch()
    (tmp_path / "orphan").write_text("#!/no/such/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    (line,) = launcher.run("record", command, status=status).stderr.splitlines()
    assert named in line and not (tmp_path / "warpsight.data").exists()

    launcher.run("record", "true")
    launcher.run("record", "true")
    before = streams(tmp_path / "warpsight.data"), streams(tmp_path / "warpsight.data.old")
    launcher.run("record", command, status=status)
    assert before == (streams(tmp_path / "warpsight.data"), streams(tmp_path / "warpsight.data.old"))


def test_the_program_runs_even_if_nothing_can_be_written(launcher):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    result = launcher.run("record", "sh", "-c", "echo ran; exit 3", status=3, env={"RANK": 0}, preexec_fn=no_room)
    assert result.stdout == "ran\n" and "File too large" in result.stderr


def test_input_output_and_arguments_are_untouched(launcher):
    with launcher.start("record", "sh", "-c", 'cat; echo "$@"', "sh", "-o", "a  b", stdin=subprocess.PIPE) as process:
        assert process.communicate("typed\n", timeout=60)[0] == "typed\n-o a  b\n"


@pytest.mark.parametrize("command", [["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]])
def test_the_program_inherits_nothing_of_the_recorders(launcher, command):
    def as_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    alone = subprocess.run(command, capture_output=True, text=True, preexec_fn=as_under_nohup, check=True)
    assert launcher.run("record", *command, preexec_fn=as_under_nohup).stdout == alone.stdout


def test_children_that_outlive_the_command_are_mentioned_and_not_waited_for(launcher):
    result = launcher.run("record", "sh", "-c", "sleep 300 >/dev/null 2>&1 & sleep 0.1; echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert f"1 child is still running (sleep, pid {int(result.stdout)})" in result.stderr


@pytest.mark.parametrize(
    "env, named",
    [
        ({"CUDA_INJECTION64_PATH": "/opt/libToolsInjection64.so"}, "Nsight Systems has set CUDA_INJECTION64_PATH"),
        (
            {"NVTX_INJECTION64_PATH": "/opt/libsanitizer-collection.so"},
            "compute-sanitizer has set NVTX_INJECTION64_PATH",
        ),
        ({"CUDA_INJECTION64_PATH": "/opt/libmine.so"}, "another tool has set CUDA_INJECTION64_PATH to /opt/libmine.so"),
        ({"NV_COMPUTE_PROFILER_PERFWORKS_DIR": "/opt"}, "Nsight Compute is attached"),
    ],
)
def test_another_tool_is_named_and_the_program_runs(launcher, env, named):
    result = launcher.run("record", *SHOW_ENVIRONMENT, env=env)
    assert named in result.stderr
    assert environment_of(result)["CUDA_INJECTION64_PATH"] == str(launcher.library)
    assert any(named in note["text"] for note in read(launcher.folder / "warpsight.data")["notes"])
