"""`record --standby` and `warpsight ctl`."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from recorder import HERE, SCENARIO, TIMEOUT_S, need_modules


class Standby:
    """A program that pauses as scenarios/control.cu does."""

    def __init__(self, recorder, *command, options=()):
        self.recorder, self.pause = recorder, 0
        self.process = recorder.spawn(recorder.record_command(*command, options=("--standby", *options)))
        self.await_pause()

    def await_pause(self):
        deadline = time.monotonic() + TIMEOUT_S
        while not (self.recorder.folder / f"at.{self.pause}").exists():
            assert self.process.poll() is None, self.process.communicate()
            assert time.monotonic() < deadline, f"the program did not reach pause {self.pause}"
            time.sleep(0.005)

    def release(self):
        (self.recorder.folder / f"go.{self.pause}").touch()
        self.pause += 1

    def step(self):
        self.release()
        self.await_pause()

    def ctl(self, *words):
        began = time.monotonic()
        done = self.recorder.run("ctl", self.process.pid, *words, "--timeout", "15s")
        print(f"ctl {words[0]}: {time.monotonic() - began:.3f} s", done.stderr.strip())
        return done.stdout

    def program(self):
        (row,) = (row for row in json.loads(self.ctl("status", "--format", "json")) if row["role"] == "program")
        return row

    def has_cupti(self):
        return "libcupti" in Path(f"/proc/{self.program()['pid']}/maps").read_text()

    def finish(self):
        self.release()
        return self.recorder.collect(self.process)


def kernels_by_phase(recording):
    found = Counter(row["grid_x"] for row in recording.kernels("phase"))
    print(found)
    return found


def test_cupti_is_not_loaded_before_the_first_start(recorder):
    run = Standby(recorder, SCENARIO, "controlled", 1, 0)
    run.step()
    assert run.program()["state"] == "standby" and not run.has_cupti()
    run.ctl("start")
    assert run.program()["state"] == "recording" and run.has_cupti()
    assert run.finish().summary["kernels"] == 0


def test_start_stop_and_start_again(recorder):
    run = Standby(recorder, SCENARIO, "controlled", 5, 0)
    run.step()
    for command in ("start", "stop", "start", "stop"):
        run.ctl(command)
        run.step()
    assert (run.program()["work"], run.program()["lost"]) == (200, 0)
    recording = run.finish()
    assert kernels_by_phase(recording) == {2: 100, 4: 100}
    assert recording.kernels_by_region() == {"phase": 200}
    assert recording.summary["windowed"] and recording.table("devices")[0]["name"]
    recording.assert_whole()


def test_the_first_start_while_eight_threads_launch(recorder):
    run = Standby(recorder, SCENARIO, "controlled", 2, 8)
    run.ctl("start")
    run.step()
    time.sleep(0.1)
    run.ctl("stop")
    run.step()
    recording = run.finish()
    counts = recording.kernel_counts()
    print(counts)
    assert counts["phase"] == 100 and counts["tick"] > 0 and counts["node"] > 0
    assert "captured before the first" in recording.notes()
    recording.assert_whole()


@pytest.mark.serial
def test_counters_follow_start_and_stop(recorder):
    run = Standby(recorder, SCENARIO, "controlled", 3, 0, options=["--counters"])
    for command in ("start", "stop", "start"):
        run.ctl(command)
        run.step()
        time.sleep(0.3)
    recording = run.finish()
    samples = [row for row in recording.rows_of_counters() if row["name"] == "gpu.sm_active"]
    if not samples:
        pytest.skip(f"no counters here: {recording.notes()}")
    kernels = recording.kernels("phase")
    pause_ns = max(after["start"] - before["end"] for before, after in zip(samples, samples[1:], strict=False))
    print(f"{len(samples)} samples; the longest pause is {pause_ns / 1e6:.0f} ms")
    assert samples[0]["start"] < kernels[0]["start"] and kernels[-1]["end"] < samples[-1]["end"] and pause_ns > 250e6
    assert kernels_by_phase(recording) == {1: 100, 3: 100}


def test_a_pytorch_graph_from_standby_is_timed_but_unnamed(recorder):
    need_modules("torch")
    run = Standby(recorder, sys.executable, HERE / "programs/standby_graph.py", options=["--annotate=torch"])
    run.ctl("start")
    recording = run.finish()
    regions = recording.kernels_by_region()
    print(regions)
    assert regions["early"] == 40 and not any(path.startswith("early/") for path in regions)
    assert [regions[f"{name}/Sequential/{child}"] for name in ("late", "eager") for child in "01"] == [20] * 4
    assert "captured before the first" in recorder.run("report", "-i", recording.path, "--table", "nodes").stderr
    recording.assert_whole()
