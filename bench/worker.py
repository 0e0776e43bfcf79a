"""One worker process under one tool: the driver's side of the protocol in workloads/turns.py."""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

START_TIMEOUT_S, TURN_TIMEOUT_S, EXIT_TIMEOUT_S = 90, 10, 30


class WorkerError(Exception):
    """The worker died, hung or misbehaved. The message ends with the tail of its output."""


class HangError(WorkerError):
    """The worker ran out of time."""


def memory_bytes(pid: int, field: str) -> int | None:
    """A field of /proc/PID/status such as VmHWM; None if the process is gone or the kernel lacks the field."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1]) * 1024
    return None


def children_named(parent: int, name: str) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            own, _, rest = stat.read_text().rpartition(") ")
            if own.endswith(f"({name}") and int(rest.split()[1]) == parent:
                found.append(int(stat.parent.name))
    return found


def peak_bytes(pid: int, so_far: int | None) -> int | None:
    """The kernel's high-water mark or, in sandboxes that keep none, the largest resident size seen."""
    return max(memory_bytes(pid, "VmHWM") or memory_bytes(pid, "VmRSS") or 0, so_far or 0) or None


class Worker:
    def __init__(self, folder: Path, command: Callable[[list[str], Path], list[str]]) -> None:
        """Starts `command(fifos, output folder)` and returns at once. `folder` is created."""
        self.output = folder / "output"
        self._log = folder / "log"
        fifos = [str(folder / "requests"), str(folder / "replies")]
        self._argv = command(fifos, self.output)
        self.output.mkdir(parents=True)
        for fifo in fifos:
            os.mkfifo(fifo)
        # Before the worker, which fails if nobody has them open; and O_RDWR, so that opening does not wait for it.
        self._requests, self._replies = (os.open(fifo, os.O_RDWR) for fifo in fifos)
        self.pid = 0  # of the program; a tool's launcher is another process
        self.iterations = 0  # timed or not
        self.peak_rss_bytes: int | None = None
        self.launcher_rss_bytes: int | None = None
        self._start_deadline = time.monotonic() + START_TIMEOUT_S
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._argv,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )

    def helpers(self, name: str) -> list[int]:
        """The launcher's children of this name."""
        return children_named(self._process.pid, name)

    def log_tail(self) -> str:
        return "\n".join(self._log.read_text(errors="replace").splitlines()[-12:])

    def error(self, what: str, kind: type[WorkerError] = WorkerError) -> WorkerError:
        return kind(f"{what}\n$ {shlex.join(self._argv)}\n{self.log_tail()}")

    def _reply(self, deadline: float, doing: str) -> int:
        while not select.select([self._replies], [], [], 0.2)[0]:
            if self._process.poll() is not None:
                raise self.error(f"exited with status {self._process.returncode} while {doing}")
            if time.monotonic() > deadline:
                raise self.error(f"timed out while {doing}", HangError)
        return int(os.read(self._replies, 64))

    def wait_ready(self) -> None:
        self.pid = self._reply(self._start_deadline, "starting")

    def has_mapped(self, library: str) -> bool:
        return library in Path(f"/proc/{self.pid}/maps").read_text()

    def turn(self, iterations: int, cores: set[int]) -> float:
        """Nanoseconds per iteration. Only the main thread is pinned, and only meanwhile: threads inherit pinning."""
        others = os.sched_getaffinity(self.pid)
        os.sched_setaffinity(self.pid, cores)
        os.write(self._requests, b"%d\n" % iterations)
        elapsed_ns = self._reply(time.monotonic() + TURN_TIMEOUT_S, "running")
        os.sched_setaffinity(self.pid, others)
        self.iterations += iterations + 1
        self.peak_rss_bytes = peak_bytes(self.pid, self.peak_rss_bytes)
        return elapsed_ns / iterations

    def finish(self) -> tuple[float, int]:
        """Asks the worker to leave. Returns the seconds until the whole command has ended, and its status."""
        if self._process.pid != self.pid:
            self.launcher_rss_bytes = peak_bytes(self._process.pid, None)
        self.peak_rss_bytes = peak_bytes(self.pid, self.peak_rss_bytes)
        start = time.monotonic()
        os.write(self._requests, b"0\n")
        while (status := self._process.poll()) is None:
            # The peak may come during the last flush.
            self.peak_rss_bytes = peak_bytes(self.pid, self.peak_rss_bytes)
            if time.monotonic() > start + EXIT_TIMEOUT_S:
                raise self.error("timed out while exiting", HangError)
            time.sleep(0.002)
        return time.monotonic() - start, status

    def output_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.output.rglob("*") if path.is_file())

    def kill(self) -> None:
        """Ends what is left of the process group started here."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def close(self) -> None:
        """Call it once."""
        os.close(self._requests)
        os.close(self._replies)
        self.kill()
