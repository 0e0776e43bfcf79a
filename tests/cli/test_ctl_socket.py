"""The control socket of a program that the test has started: bad clients, other users, and its manners as a guest."""

import contextlib
import errno
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from controlling import STRANGER, controlled, eventually, needs_root, running, script, shell, socket_name
from simulation import forks_beside_threads

MAGIC = b"wsg\x01"
STATUS, JOIN, START, STOP, FLUSH = range(1, 6)
WORK = "init await-line repeat 100 { kernel a 10 } sync"


def request(verb, for_ns=0, magic=MAGIC):
    return magic + struct.pack("=IQ", verb, for_ns) + bytes(40)


def new_socket():
    made = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    made.settimeout(30)
    return made


def connect(name):
    client = new_socket()
    client.settimeout(None)  # so that it waits for room in the backlog
    client.connect(name)
    client.settimeout(30)
    return client


def code_of(client):
    try:
        reply = client.recv(1 << 16)
    except ConnectionResetError:  # The request was not read. The answer follows.
        reply = client.recv(1 << 16)
    return struct.unpack("=4sI", reply[:8])[1]


def ask(name, message):
    with connect(name) as client:
        with contextlib.suppress(BrokenPipeError):
            client.send(message)
        return code_of(client)


def program_of(run):
    (program,) = run.programs()
    return program["pid"], socket_name(program["pid"])


@contextlib.contextmanager
def as_stranger():
    """A socket keeps the user who connected it or made it listen."""
    os.seteuid(STRANGER)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.mark.threaded
def test_bad_messages_are_refused_and_change_nothing(warpsight):
    refusals = [
        (b"", errno.EPROTO),
        (b"stop\n", errno.EPROTO),
        (request(STOP)[:-1], errno.EMSGSIZE),
        (request(STOP) + bytes(100_000), errno.EMSGSIZE),
        (request(99), errno.EPROTO),
        (request(STOP, for_ns=1), errno.EPROTO),
        (request(STOP, magic=b"wsg\x02"), errno.EPROTONOSUPPORT),
    ]
    with controlled(warpsight, WORK, "--control") as run:
        for name in (program_of(run)[1], socket_name(run.pid)):
            assert [ask(name, message) for message, _ in refusals] == [code for _, code in refusals]
            assert ask(name, request(STATUS)) == 0
        recorded = run.finish()
    assert recorded.names() == {"a": 100} and not recorded.summary["windowed"]
    recorded.assert_whole()


@pytest.mark.threaded
def test_silent_and_simultaneous_clients_hold_up_nobody(warpsight):
    with controlled(warpsight, f"{WORK} await-line", "--control") as run, contextlib.ExitStack() as stack:
        pid, name = program_of(run)
        descriptors = len(os.listdir(f"/proc/{pid}/fd"))
        silent = [stack.enter_context(connect(name)) for _ in range(200)]
        assert ask(name, request(STATUS)) == 0 and len(os.listdir(f"/proc/{pid}/fd")) <= descriptors + 16
        run.step()
        assert {code_of(client) for client in silent} == {errno.EAGAIN, errno.ETIMEDOUT}

        eager = []
        for _ in range(200):
            eager.append(stack.enter_context(connect(name)))
            eager[-1].send(request(FLUSH))
        assert {code_of(client) for client in eager} - {errno.EAGAIN} == {0}
        commands = [warpsight.start("ctl", run.pid, "start") for _ in range(12)]
        assert [(command.communicate(), command.returncode)[1] for command in commands] == [0] * 12
        eventually(lambda: len(os.listdir(f"/proc/{pid}/fd")) <= descriptors)
        recorded = run.finish()
    assert recorded.names() == {"a": 100}
    recorded.assert_whole()


def test_a_request_whose_sender_gave_up_is_not_carried_out(warpsight):
    with controlled(warpsight, WORK, "--control") as run:
        pid, name = program_of(run)
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: all(") T " in stat.read_text() for stat in Path(f"/proc/{pid}/task").glob("*/stat")))
        with connect(name) as client:
            client.send(request(STOP))
        os.kill(pid, signal.SIGCONT)
        assert ask(name, request(FLUSH)) == 0 and run.finish().names() == {"a": 100}


@needs_root
def test_another_user_is_refused(warpsight):
    with controlled(warpsight, WORK, "--control") as run:
        names = program_of(run)[1], socket_name(run.pid)
        with as_stranger():
            assert [ask(name, request(STOP)) for name in names] == [errno.EACCES] * 2
        assert run.finish().names() == {"a": 100}


@needs_root
def test_a_name_that_another_user_has_taken_is_told_nothing(warpsight):
    """It poses as the program to `ctl`, and as the recorder to a new process."""
    with controlled(warpsight, WORK, "--control") as run, new_socket() as impostor:
        prefix, run_key, _, *place = program_of(run)[1].split(".")
        name = ".".join([prefix, run_key, "1", *place])
        with as_stranger():
            impostor.bind(name)
            impostor.listen()
        assert run.states() == ["recording"]
        environment = {"WARPSIGHT_CONTROL": name[1:], "WARPSIGHT_STANDBY": 1, "WARPSIGHT_OUTPUT": warpsight.folder}
        environment["CUDA_INJECTION64_PATH"] = warpsight.build / "lib/libwarpsight.so"
        with running(warpsight, script(WORK), environment), impostor.accept()[0] as caller:
            assert caller.recv(100) == b""
        impostor.setblocking(False)
        with pytest.raises(BlockingIOError):
            impostor.accept()


@forks_beside_threads
def test_the_thread_takes_no_signals_and_children_get_no_socket(warpsight):
    with controlled(warpsight, "init await-line fork { await-line }", "--standby") as run:
        pid, _ = program_of(run)
        (status,) = (
            text for path in Path(f"/proc/{pid}/task").glob("*/status") if "warpsight" in (text := path.read_text())
        )
        blocked = int(status.split("SigBlk:")[1].split()[0], 16)
        assert all(blocked >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGRTMAX))
        sockets = [path.name for path in Path(f"/proc/{pid}/fd").iterdir() if "socket" in os.readlink(path)]
        flags = [Path(f"/proc/{pid}/fdinfo/{fd}").read_text().split("flags:")[1].split()[0] for fd in sockets]
        assert flags and all(int(flag, 8) & os.O_CLOEXEC for flag in flags)
        run.step()
        child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        assert socket_name(child) is None and run.states() == ["standby"]


def may_unshare(*options):
    return subprocess.run(["unshare", *options, "true"], capture_output=True).returncode == 0


def test_from_outside_a_pid_namespace_without_a_writable_tmp(warpsight):
    options = ["--pid", "--fork", "--mount-proc"]
    if not may_unshare(*options):
        pytest.skip("namespaces can't be made here")
    inside = shell(
        f"mount -t tmpfs -o ro none /var/tmp && TMPDIR=/var/tmp {warpsight.path} record --standby -- {{it}}", it=WORK
    )
    with running(warpsight, ["unshare", *options, *inside]) as run:
        (program,) = run.programs()
        assert Path(f"/proc/{program['pid']}/comm").read_text() == "script\n"
        run.ctl("start", pid=program["pid"])
        assert run.finish().names() == {"a": 100}


def test_another_network_namespace_is_named(warpsight):
    if not may_unshare("--net"):
        pytest.skip("namespaces can't be made here")
    with running(warpsight, ["unshare", "--net", warpsight.path, "record", "--standby", "--", *script(WORK)]) as run:
        assert "another network namespace" in run.ctl("start", status=5).stderr
