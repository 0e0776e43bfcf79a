"""--ring and --dump-on on the simulated GPU. The programs mostly sleep, so each group of them runs at once."""

import collections
import concurrent.futures
import re
import shutil
import signal
import subprocess

import fake_gpu
import pytest
from conftest import BUILD, Warpsight
from controlling import controlled
from pc_scripts import LOAD, kernel
from recordings import Flag
from simulation import MIB, MS, SCRIPT, SECOND, Recorded, length, measures_memory, record

QUIET = "--telemetry=none"
HANG = ("--dump-on", "hang>1s", QUIET)
LONG = 3 * SECOND


def steps(count, pause_ms=20, name="step"):
    return f"repeat {count} {{ push {name} kernel usual 1000 sync pop sleep-ms {pause_ms} }}"


def slow_step(length_ms=700):
    return f"push step push slow kernel culprit {length_ms * MS} pop kernel after 1000 sync pop"


def side_by_side(tmp_path_factory, **runs):
    """Each run is a script, its options and, as a last dict, more arguments of `record`."""

    def run(item):
        folder, (script, *options) = item
        how = options.pop() if isinstance(options[-1], dict) else {}
        return record(Warpsight(folder), script, *options, **how)

    folders = [tmp_path_factory.mktemp(name) for name in runs]
    with concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        return dict(zip(runs, pool.map(run, zip(folders, runs.values(), strict=True)), strict=True))


def dumps(run):
    return sorted(run.warpsight.folder.glob("warpsight.data.dumps/*"))


def only_dump(run):
    """Copied elsewhere, where it must open on its own."""
    (folder,) = dumps(run)
    assert f"dump {folder}: " in run.stderr
    elsewhere = run.warpsight.folder / "elsewhere"
    shutil.copytree(folder, elsewhere / "warpsight.data", dirs_exist_ok=True)
    return Recorded(Warpsight(elsewhere), run)


def reason(dump):
    (text,) = (stream["facts"]["dump"] for stream in dump.contents["streams"] if "dump" in stream["facts"])
    return text


def ranges(run, *path):
    return [row for row in run.rows("range") if row["region"] == path]


def pending(dump):
    notes = sorted(re.findall(r"pending (\d+) of \d+: (.*), launched", dump.notes), key=lambda note: int(note[0]))
    return [text for _, text in notes]


# ---- The ring ----


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    machine = {"FAKE_MACHINE": tmp_path_factory.mktemp("machine") / "gpu", "CUDA_VISIBLE_DEVICES": "0"}
    graph = "capture g { push layer kernel node 1000 pop } instantiate x g"
    replays = "repeat 150 { push step# launch x sync pop sleep-ms 20 }"
    workers = " ".join(["fork { push worker kernel early 1000 sync pop exit 0 }"] * 3)
    return side_by_side(
        tmp_path_factory,
        time=(f"name-thread main {graph} push run {replays} pop", "--ring=1s", "--counters", {"env": machine}),
        killed=(f"{steps(150)} await-writing signal 9", "--ring=1s", QUIET, {"status": 137}),
        workers=(f"{workers} {steps(150)}", "--ring=1s", QUIET),
        window=(f"profiler-start {steps(150)} profiler-stop", "--ring=1s", "--capture-range=cuda", QUIET),
    )


def test_a_ring_keeps_the_newest_time_with_all_its_names(rings):
    run = rings["time"]
    run.assert_whole()
    (program,) = run.programs
    numbers = sorted(int(row["region"][1].removeprefix("step")) for row in run.kernels)
    assert numbers[0] > 0 and numbers == list(range(numbers[0], 150))
    assert {(row["region"][::2], row["name"], row["device"]) for row in run.kernels} == {(("run", "layer"), "node", 1)}
    (outer,) = ranges(run, "run")
    assert length(outer) >= 3 * SECOND and not outer["flags"] & Flag.UNFINISHED
    assert 0.9 * SECOND < run.summary["recorded_ns"] < length(outer) and not run.summary["windowed"]
    assert program["facts"]["program"] == "script" and "CUPTI" in program["facts"]["tracer"]
    assert "of a ring" in run.warpsight.run("report").stdout


def test_the_samplers_are_in_the_ring_too(rings):
    run = rings["time"]
    samples = run.rows("sample")
    assert {"gpu.sm_active", "cpu.load"} <= {row["name"] for row in samples} and all(row["name"] for row in samples)
    counters = [row for row in samples if row["name"] == "gpu.sm_active"]
    assert {row["device"] for row in counters} == {1}
    assert min(row["start"] for row in counters) > ranges(run, "run")[0]["start"] + 200 * MS


def test_a_killed_program_leaves_a_ring_that_opens(rings):
    run = rings["killed"]
    assert set(run.places()) == {"step/usual"} and len(run.kernels) < 150
    assert not run.programs[0]["ended"] and not run.programs[0]["damaged"] and not run.contents["losses"]


def test_processes_that_have_ended_are_dropped_and_not_missed(rings):
    run = rings["workers"]
    run.assert_whole()
    assert len(run.programs) == 1 and set(run.names()) == {"usual"}


def test_a_window_that_opened_before_the_ring_is_still_open(rings):
    ((start, end),) = rings["window"].programs[0]["windows"]
    assert end - start >= 3 * SECOND and rings["window"].kernels


@measures_memory
def test_a_ring_of_a_size_stays_within_it_whatever_the_names(warpsight):
    burst = "repeat 80000 { push step# kernel gemm 10 pop } sync await-writing"
    script = f"repeat 2 {{ {burst} }} peak-bytes early repeat 3 {{ {burst} }} peak-bytes late"
    run = record(warpsight, script, "--ring=1M", QUIET)
    paths = warpsight.run("report", "--table=regions", "--format=csv").stdout
    numbers = sorted(map(int, re.findall(r"step(\d+)", paths)))
    assert numbers[0] > 0 and numbers == list(range(numbers[0], 400_000))
    assert sum(path.stat().st_size for path in run.folder.iterdir()) < 1.5 * MIB
    assert run.printed["late"] < run.printed["early"] + 32 * MIB and " 0 lost," in run.stderr


# ---- Slow regions ----


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    trigger = ("--dump-on", "step>500ms")
    many = "repeat 2500 { push step repeat 9 { kernel usual 10 } pop } sync"
    rank = f"fork {{ exec {{ {slow_step()} {steps(100)} }} }}"
    return side_by_side(
        tmp_path_factory,
        one=(f"push run {steps(5)} {slow_step()} {steps(150)} pop", *trigger, "--dump-on", "stpe>1s"),
        last=(f"{LOAD} {kernel('chase', 1000)} {slow_step()}", *trigger, "--pc", QUIET),
        stuck=("init push step sleep-ms 6000 pop", *trigger, "--dump-every=0", QUIET),
        again=(f"{slow_step()} sleep-ms 3000 {slow_step()} {slow_step()}", *trigger, QUIET),
        ranks=(f"threads 2 {{ {rank} }} join", *trigger, "--dump-every=0", QUIET),
        budget=(f"{many} {many} {slow_step()} {steps(250)}", *trigger, "--budget=1%", QUIET),
        large=(f"{slow_step()} await-writing {steps(100)} say done", *trigger, "--dump-limit=1K", QUIET),
        full=(f"{steps(5)} await-writing disk-fills {slow_step()} sleep-ms 2000 disk-recovers", *trigger, QUIET),
    )


def test_a_slow_step_gives_one_dump_that_shows_its_kernels(slow):
    dump = only_dump(slow["one"])
    assert dump.contents["complete"] and dump.places()["run/step/slow/culprit"] == dump.places()["run/step/after"] == 1
    assert re.fullmatch(r"in pid \d+, run/step took [\d.]+ m?s, over its limit of 500 ms", reason(dump))
    assert dump.warpsight.run("report").stdout.startswith("Dump: in pid ")
    (culprit,) = (row for row in dump.kernels if row["name"] == "culprit")
    assert any(row["start"] > culprit["end"] for row in dump.kernels if row["name"] == "usual")
    assert "cpu.load" in {row["name"] for row in dump.rows("sample")}
    assert "no region matched 'stpe'" in slow["one"].stderr and "matched 'step'" not in slow["one"].stderr


def test_the_timeline_marks_the_moment(slow):
    dump = only_dump(slow["one"])
    (step,) = (row for row in ranges(dump, "run", "step") if length(row) > 500 * MS)
    times = [row["start"] for row in dump.rows("note") if "over its limit" in row["text"]]
    assert len(times) == 2 and all(abs(time - step["start"] - 500 * MS) < 200 * MS for time in times)
    assert "dump: in pid" in dump.warpsight.run("export", "--format=chrome", "-o", "-").stdout


def test_dumps_are_no_part_of_the_recording_and_outlast_the_next_run(slow):
    run = slow["last"]
    before = dumps(run)
    assert run.warpsight.summary("-i", ".")["kernels"] == 3
    record(run.warpsight, "kernel other 1000 sync", "--ring=30s", QUIET)
    assert dumps(run) == before and run.warpsight.summary()["kernels"] == 1
    assert run.warpsight.summary("-i", "warpsight.data.old")["kernels"] == 3


def test_the_recorder_makes_the_dump_of_a_program_that_has_ended_with_its_code(slow):
    dump = only_dump(slow["last"])
    assert dump.contents["complete"] and dump.names()["culprit"] == 1
    assert any(str(row["file"]).endswith("stalls.cu") for row in dump.warpsight.table("lines"))


def test_a_region_that_stays_open_gives_one_dump(slow):
    dump = only_dump(slow["stuck"])
    (step,) = ranges(dump, "step")
    assert step["flags"] & Flag.UNFINISHED and "step was still open after" in reason(dump)
    assert [row["state"] for row in dump.warpsight.table("processes")] == ["ran on"]
    (step,) = ranges(slow["stuck"], "step")
    assert length(step) >= 6 * SECOND and not step["flags"] & Flag.UNFINISHED


def test_triggers_that_come_too_soon_are_counted(slow):
    assert len(dumps(slow["again"])) == 1 and "2 triggers gave no dump" in slow["again"].stderr


def test_processes_that_trigger_together_give_one_dump(slow):
    dump = only_dump(slow["ranks"])
    assert len(dump.programs) == 2 == dump.names()["culprit"] and dump.contents["complete"]


def test_under_a_budget_the_dump_has_the_regions_and_a_burst(slow):
    dump = only_dump(slow["budget"])
    (step,) = ranges(dump, "step", "slow")
    assert len(ranges(dump, "step")) > 5001
    assert sum(row["launched"] < step["start"] for row in dump.kernels) < 45_000
    (trigger,) = (row["start"] for row in dump.rows("note") if row["text"].startswith("trigger"))
    burst = range(trigger + SECOND, trigger + 2500 * MS)
    kernels = collections.Counter(row["weight"] for row in dump.kernels if row["launched"] in burst)
    assert list(kernels) == [0x3FF << 52]
    assert abs(kernels.total() - sum(row["start"] in burst for row in ranges(dump, "step"))) <= 1


def test_a_dump_that_does_not_fit_costs_only_itself(slow):
    run = slow["large"]
    assert not dumps(run) and "1 dump failed" in run.stderr and "exceeds --dump-limit" in run.stderr
    assert run.stdout == "done\n" and run.contents["complete"] and run.names()["usual"] == 100


def test_a_full_disk_loses_no_trigger_and_leaves_a_ring_that_opens(slow):
    run = slow["full"]
    assert len(dumps(run)) + ("1 dump failed: can't write a dump" in run.stderr) == 1
    assert len(run.kernels) + run.lost("work") == 7 and not run.programs[0]["damaged"]


# ---- Hangs ----


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    spin = f"push step kernel before 1000 stream 9 kernel _Z4spinl {LONG} repeat 3 {{ kernel behind 1000 }}"
    many = "repeat 50000 { kernel usual 10 } sync"
    graph = f"capture g {{ kernel first 1000 kernel stuck {LONG} kernel never 1000 }} instantiate x g"
    queue = f"repeat 15 {{ kernel queued {LONG // 15} }}"
    return side_by_side(
        tmp_path_factory,
        waited=(f"{spin} sync pop", *HANG, "--dump-every=0"),
        unwaited=(f"{spin} sleep-ms 3300", *HANG, {"cupti": "13.3", "several": True}),
        budget=(f"{many} {spin} sync-stream", *HANG, "--budget=0.1%"),
        graph=(f"{graph} push serve launch x sync", *HANG),
        killed=(f"{spin} sleep-ms 1800 await-writing signal 9", *HANG, {"status": 137}),
        idle=(f"{graph} kernel done 1000 sleep-ms 3000", *HANG),
        idle_budget=(f"{many} repeat 100 {{ kernel done 10 }} sleep-ms 3000", *HANG, "--budget=0.1%"),
        advancing=(f"{queue} sync", *HANG),
    )


@pytest.mark.parametrize("name", ["waited", "unwaited", "killed"])
def test_a_hang_gives_one_dump_that_names_the_pending_work(hangs, name):
    dump = only_dump(hangs[name])
    assert pending(dump) == ["spin(long) on stream 9 in step", "behind (3 times) on stream 9 in step"]
    assert "Pending, oldest first: spin(long) on stream 9 in step, launched" in reason(dump)
    assert ("was in cuCtxSynchronize" in reason(dump)) == (name == "waited")


def test_a_hang_dump_takes_no_kernel_its_times(hangs):
    (spin,) = (row for row in hangs["waited"].kernels if "spin" in row["name"])
    assert length(spin) == LONG and hangs["waited"].summary["untimed"] == 0


def test_a_hang_is_noticed_under_a_budget(hangs):
    dump = only_dump(hangs["budget"])
    assert pending(dump)[-2:] == ["spin(long) on stream 9 in step", "behind (3 times) on stream 9 in step"]
    assert "usual" not in dump.notes and "was in cuStreamSynchronize" in reason(dump)


def test_a_hang_in_a_graph_names_the_node(hangs):
    assert pending(only_dump(hangs["graph"])) == ["a graph at stuck on stream 7 in serve"]


@pytest.mark.parametrize("name", ["idle", "idle_budget", "advancing"])
def test_an_idle_program_and_a_queue_that_advances_are_no_hang(hangs, name):
    assert not dumps(hangs[name]) and "no trigger fired" in hangs[name].stderr


def test_dumps_go_on_without_the_recorder(warpsight):
    script = f"init say ready await-input {slow_step()} sleep-ms 3000".split()
    env = fake_gpu.environment(BUILD, "13.0", False)
    command = ("record", "--dump-on", "step>500ms", QUIET, SCRIPT, *script)
    with warpsight.start(*command, env=env, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        while len(list(warpsight.folder.glob("warpsight.data/*.wsg"))) < 2:
            assert process.poll() is None
        process.send_signal(signal.SIGKILL)
        _, stderr = process.communicate(timeout=60)
    assert warpsight.summary("-i", re.search("dumped to (.*)", stderr)[1])["kernels"] == 2


@pytest.mark.threaded
def test_ctl_asks_the_recorder_or_any_process_for_a_dump(warpsight):
    script = "push run kernel first 1000 sync await-line kernel second 1000 sync await-line"
    with controlled(warpsight, script, "--ring=30s", "--dump-on=hang>9s", "--dump-dir=kept", QUIET) as run:
        first = run.ctl("dump").stdout.strip()
        run.step()
        second = run.ctl("dump", pid=run.programs()[0]["pid"]).stdout.strip()
        stderr = run.finish().stderr
    for count, path in enumerate((first, second), 1):
        assert path.startswith(f"{warpsight.folder}/kept/") and f"dump {path}: it was asked for" in stderr
        summary = warpsight.summary("-i", path)
        assert (summary["kernels"], summary["complete"]) == (count, True)


# ---- Options ----


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dump-on", "step"], "as in --dump-on 'step>200ms'"),
        (["--dump-on", "step>200"], "as in --dump-on 'step>200ms'"),
        (["--dump-on", ">1s"], "needs a region or 'hang'"),
        (["--dump-on", "hang>10ms"], "at least 1s"),
        (["--dump-on=a>1s"] * 17, "over 16 times"),
        (["--ring", "30"], "such as 30s or 200M"),
        (["--ring", "10K"], "at least 1s or 1M"),
        (["--dump-every", "1s"], "need --ring or --dump-on"),
        (["--ring=1G", "--dump-limit=1M"], "room for one dump"),
        (["--ring=30s", "--duration=1s"], "--duration"),
        (["--dump-on=hang>5s", "--budget=1%", "--detach"], "notice a hang; leave --detach out"),
        (["--dump-on=step>5s", "--budget=1%", "--detach"], "slow region; leave --detach out"),
    ],
)
def test_bad_options_are_refused(warpsight, options, message):
    assert message in warpsight.run("record", *options, "true", status=2).stderr


@pytest.mark.parametrize(("folder", "message"), [("warpsight.data/dumps", "within a recording"), ("a/b", "can't keep")])
def test_a_bad_folder_for_dumps_is_refused_before_anything_runs(warpsight, folder, message):
    assert message in warpsight.run("record", "--ring=30s", "--dump-dir", folder, "touch", "ran", status=1).stderr
    assert not list(warpsight.folder.iterdir())


def test_a_sign_that_the_shell_took_is_recognised(warpsight):
    with open(warpsight.folder / "200ms", "w") as redirected:
        done = warpsight.run("record", "--dump-on", "step", "true", status=2, stdout=redirected)
    assert "write --dump-on 'step>200ms', with the quotes" in done.stderr
