"""What the recorder does with a folder that exists, and how the ranks of a job come to share one."""

import fcntl
import subprocess
import sys

import pytest
from launching import held, recorders, streams

TORCHRUN = {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500, "WORLD_SIZE": 8}
LAUNCHERS = {
    "torchrun": lambda rank: TORCHRUN | {"RANK": rank},
    "srun": lambda rank: {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank},
    "mpirun": lambda rank: {"PMIX_NAMESPACE": "prterun-a-5@1", "OMPI_COMM_WORLD_RANK": rank},
    "hydra": lambda rank: {"PMI_SIZE": 8, "PMI_RANK": rank},
    "torchrun in two steps": lambda rank: TORCHRUN | {"RANK": rank, "SLURM_JOB_ID": 77, "SLURM_STEP_ID": rank // 4},
}
torchrun = LAUNCHERS["torchrun"]


@pytest.fixture
def current(tmp_path):
    return tmp_path / "warpsight.data"


@pytest.fixture
def old(tmp_path):
    return tmp_path / "warpsight.data.old"


def test_the_last_recording_is_kept_and_the_one_before_deleted(launcher, current, old):
    launcher.run("record", "true")
    assert not old.exists()
    for _ in range(2):
        last = streams(current)
        assert "kept as warpsight.data.old" in launcher.run("record", "true").stderr
        assert streams(old) == last
        assert len(recorders(current)) == 1 and streams(current) != last


def test_a_link_to_a_folder_stays_a_link(launcher, tmp_path, current):
    (tmp_path / "scratch").mkdir()
    current.symlink_to("scratch")
    launcher.run("record", "true")
    launcher.run("record", "true")
    assert current.is_symlink() and len(recorders(current)) == len(recorders(tmp_path / "scratch.old")) == 1


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    "path", ["out/notes.txt", "out/notes.wsg", "out/deep/notes.txt", "out.old/notes.txt", "out.old"]
)
def test_what_is_not_a_recording_is_left_alone(launcher, tmp_path, path, recorded):
    if recorded:
        launcher.run("record", "-o", "out", "true")
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text("precious words of the user's own, and no stream")
    before = sorted(tmp_path.rglob("*"))
    if path.startswith("out.old") and not recorded:
        launcher.run("record", "-o", "out", "true")
    else:
        (line,) = launcher.run("record", "-o", "out", "touch", "ran", status=1).stderr.splitlines()
        assert "left alone" in line and "-o" in line
        assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / path).read_text().startswith("precious")


@pytest.mark.parametrize(
    "name, named", [("file", "not a recording"), ("file/out", "Not a directory"), ("dangling", "No such")]
)
def test_a_place_that_cannot_hold_a_recording(launcher, tmp_path, name, named):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to("nowhere")
    assert named in launcher.run("record", "-o", name, "touch", "ran", status=1).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("first, second", [({}, {}), (torchrun(0), {}), (torchrun(0), torchrun(0))])
def test_a_live_recording_of_another_run_is_neither_moved_nor_joined(launcher, current, old, first, second):
    with held(launcher, env=first):
        assert "still recording" in launcher.run("record", "true", env=second, status=1).stderr
    assert len(recorders(current)) == 1 and not old.exists()


def test_a_live_old_folder_is_not_deleted(launcher, old):
    launcher.run("record", "true")
    with held(launcher, "-o", old):
        assert "still recording" in launcher.run("record", "true", status=1).stderr
    assert len(recorders(old)) == 1


def test_a_killed_recorder_does_not_block_the_next(launcher, old):
    with held(launcher) as process:
        launcher.run("record", "true", status=1)
        process.kill()
        process.wait()
        launcher.run("record", "true")
    assert len(recorders(old)) == 1


def start_at_once(launcher, environments):
    ranks = [launcher.start("record", "true", env=env) for env in environments]
    messages = [rank.communicate(timeout=120)[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * len(ranks), messages
    assert any("events kept" in message for message in messages) and not any("warning" in m for m in messages)


@pytest.mark.parametrize("name", LAUNCHERS)
def test_eight_ranks_at_once_share_a_folder_and_a_later_run_does_not(launcher, current, old, name):
    last = {}
    for _ in range(4):
        start_at_once(launcher, map(LAUNCHERS[name], range(8)))
        assert len(recorders(current)) == 8
        assert streams(old) == last
        last = streams(current)


def test_a_rank_that_is_arriving_is_not_taken_for_dead(launcher, current):
    with held(launcher, env=torchrun(0)) as first:
        with open(current / ".warpsight-job", "a") as roster:
            fcntl.lockf(roster, fcntl.LOCK_EX)
            (current / "arriving.wsg").touch()
            first.stdin.close()
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(timeout=0.5)
            (current / "arriving.wsg").unlink()
        assert "warning" not in first.stderr.read()


def test_ranks_that_come_one_after_another_join(launcher, current, old):
    for order in range(8), reversed(range(8)):
        for rank in order:
            launcher.run("record", "true", env=torchrun(rank))
        assert len(recorders(current)) == 8
    assert len(recorders(old)) == 8


def test_only_the_last_rank_prints_the_totals(launcher):
    with held(launcher, env=torchrun(0)) as last:
        early = launcher.run("record", "true", env=torchrun(1)).stderr
        assert "others of this job still record" in early and "events kept" not in early
        assert "events kept" in last.communicate(timeout=60)[1]


def test_a_later_launcher_does_not_join_even_with_a_new_rank(launcher, current, old):
    """Each rank sits in a wrapper script of its own, which must not be taken for the launcher."""
    agent = """
import os, subprocess, sys, time
time.sleep(0.03)  # starts are dated in clock ticks
for rank in sys.argv[2:]:
    env = os.environ | {"TORCHELASTIC_RUN_ID": "none", "RANK": rank}
    subprocess.run(["sh", "-c", 'sleep 0.03; "$0" record true; sleep 0.03', sys.argv[1]], env=env, check=True)
"""
    for ranks in "01", "567":
        command = [sys.executable, "-c", agent, launcher.path, *ranks]
        subprocess.run(command, cwd=launcher.folder, env=launcher.environment(), check=True, capture_output=True)
    assert (len(recorders(current)), len(recorders(old))) == (3, 2)


def test_restarted_ranks_join_and_another_step_does_not(launcher, current):
    launcher.run("record", "true", env=torchrun(0) | {"TORCHELASTIC_RESTART_COUNT": 0})
    launcher.run("record", "true", env=torchrun(0) | {"TORCHELASTIC_RESTART_COUNT": 1})
    assert len(recorders(current)) == 2
    launcher.run("record", "true", env=LAUNCHERS["srun"](0))
    launcher.run("record", "true", env=LAUNCHERS["srun"](1) | {"SLURM_STEP_ID": 1})
    assert len(recorders(current)) == 1


def test_a_job_that_the_user_names_is_always_joined(launcher, current):
    for name in "a", "b", "b", "b":
        launcher.run("record", "true", env={"WARPSIGHT_JOB": name})
    assert len(recorders(current)) == 3


def test_a_recorder_within_a_recorder_joins_it(launcher, current, old):
    result = launcher.run("record", launcher.path, "record", "true")
    assert len(recorders(current)) == 2 and not old.exists()
    assert "warning" not in result.stderr
