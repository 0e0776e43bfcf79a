"""However a signal is sent, the program gets it exactly once and the recorder closes."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from recordings import read

# Takes signals one at a time and prints their numbers, until SIGUSR2. The recorder passes that one on after any other.
LISTENER = """
import os, signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1:]:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
signal.alarm(60)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(int(number), flush=True)
while more := signal.sigtimedwait(wanted, 0.3):
    print(int(more.si_signo), flush=True)
"""


def listen(launcher, *args, **options):
    process = launcher.start("record", sys.executable, "-c", LISTENER, *args, start_new_session=True, **options)
    return process, int(process.stdout.readline())


def received(process):
    first = process.stdout.readline()
    process.send_signal(signal.SIGUSR2)
    rest = process.stdout.read()
    assert "next: warpsight report" in process.communicate(timeout=60)[1] and process.returncode == 0
    return [int(number) for number in (first + rest).split()]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sent_to_the_recorder_or_to_its_group(launcher, send, number):
    process, _ = listen(launcher)
    send(process.pid, number)
    assert received(process) == [number]


def test_sent_to_the_group_that_the_program_has_left(launcher):
    process, _ = listen(launcher, "own group")
    os.killpg(process.pid, signal.SIGTERM)
    assert received(process) == [signal.SIGTERM]


def test_sent_to_every_process_as_slurm_does(launcher):
    process, _ = listen(launcher)
    for pid in [*children_of(process.pid), process.pid]:
        os.kill(pid, signal.SIGTERM)
    assert received(process) == [signal.SIGTERM]


def test_sent_to_all_that_are_called_warpsight(launcher):
    process, _ = listen(launcher)
    for pid in [*children_of(process.pid), process.pid]:
        if b"warpsight" in Path(f"/proc/{pid}/cmdline").read_bytes().replace(os.fsencode(sys.executable), b""):
            os.kill(pid, signal.SIGTERM)
    assert received(process) == [signal.SIGTERM]


def test_ctrl_c_at_a_terminal(launcher):
    keyboard, terminal = pty.openpty()
    process, _ = listen(launcher, stdin=terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.write(keyboard, b"\x03")
    assert received(process) == [signal.SIGINT]
    os.close(keyboard)
    os.close(terminal)


def test_a_program_that_dies_of_it_leaves_a_closed_recording(launcher):
    with launcher.start("record", "sh", "-c", "echo; exec cat", stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(timeout=60) == 128 + signal.SIGTERM
        assert "ended by signal 15" in process.stderr.read()
    streams = read(launcher.folder / "warpsight.data")["streams"]
    assert all(stream["ended"] for stream in streams)
    assert [stream["facts"]["exit"] for stream in streams if stream["facts"]["role"] == "launcher"] == ["signal 15"]
