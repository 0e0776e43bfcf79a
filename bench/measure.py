"""Measures one workload: starts every tool's processes, has them take turns, and ends them."""

import contextlib
import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import catalog
import recording
from catalog import FLOOR, PRODUCT, MissingError, Tool, Workload
from worker import HangError, Worker, WorkerError


@dataclass(frozen=True)
class Setup:
    build: Path
    scratch: Path
    cores: set[int]
    hung: dict[str, str] = field(default_factory=dict)  # tool -> workload; waiting for it again would use up the run


@dataclass
class Instance:
    """What one process measured. A figure that could not be had is None."""

    iteration_ns: list[float] = field(default_factory=list)  # one per round
    exit_s: float | None = None
    peak_rss_bytes: int | None = None
    launcher_rss_bytes: int | None = None
    disk_bytes: int | None = None
    kernels: int | None = None
    log: str = ""


@dataclass
class ToolResult:
    instances: list[Instance] = field(default_factory=list)  # those that ran every round
    missing: str | None = None
    problems: list[str] = field(default_factory=list)


@dataclass
class Result:
    workload: str
    kernels_per_iteration: int | None = None
    tools: dict[str, ToolResult] = field(default_factory=dict)


@dataclass(eq=False)
class Runner:
    tool: Tool
    worker: Worker
    instance: Instance = field(default_factory=Instance)


def start_worker(setup: Setup, workload: Workload, tool: Tool, label: str, *options: str) -> Worker:
    def command(fifos: list[str], output: Path) -> list[str]:
        return catalog.under(tool, [*catalog.program(workload, setup.build), *fifos, *options], setup.build, output)

    return Worker(setup.scratch / f"{workload.name}.{label}", command)


def wait_ready(worker: Worker, tool: Tool) -> None:
    worker.wait_ready()
    # The driver ignores an injection library that it cannot load, and the floor would then look free.
    if tool.name.startswith(FLOOR) and not (worker.has_mapped("libfloor") and worker.has_mapped("libcupti")):
        raise worker.error("the floor tracer or CUPTI was not loaded")


class Contest:
    """The processes of one workload. One that fails drops out, and the rest go on."""

    def __init__(self, setup: Setup, workload: Workload, cleanup: contextlib.ExitStack) -> None:
        self.setup, self.workload, self.cleanup = setup, workload, cleanup
        self.result = Result(workload.name, None if workload.pytorch else catalog.CUDA_KERNELS_PER_ITERATION)
        self.runners: list[Runner] = []
        self.began = time.monotonic()

    def progress(self, text: str) -> None:
        print(f"{self.workload.name} +{time.monotonic() - self.began:.1f} s: {text}", file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def guard(self, runner: Runner) -> Iterator[None]:
        try:
            yield
        except (WorkerError, OSError) as error:
            problems = self.result.tools[runner.tool.name].problems
            problems.append(str(error))
            self.progress(f"{runner.tool.name}: {error if len(problems) == 1 else str(error).splitlines()[0]}")
            if isinstance(error, HangError) and runner.tool.name != catalog.BASELINE:
                self.setup.hung[runner.tool.name] = self.workload.name
            runner.worker.kill()
            self.runners.remove(runner)

    def check_not_hung(self, tool: Tool) -> None:
        if workload := self.setup.hung.get(tool.name):
            raise WorkerError(f"given up, since one of its processes hung on {workload}")

    def start(self, tools: list[Tool], instances: int) -> None:
        self.result.tools = {tool.name: ToolResult() for tool in tools}
        # Shuffled, lest a tool's place in the order of start-up decide its memory or its GPU channels.
        for tool, index in random.sample([(t, i) for t in tools for i in range(instances)], len(tools) * instances):
            try:
                self.check_not_hung(tool)
                worker = start_worker(self.setup, self.workload, tool, f"{tool.name}.{index}")
            except (MissingError, WorkerError, OSError) as error:
                self.result.tools[tool.name].missing = str(error)
                continue
            self.cleanup.callback(worker.close)
            self.runners.append(Runner(tool, worker))
        if self.workload.pytorch and self.runners:
            self.take_census()
        for runner in list(self.runners):
            with self.guard(runner):
                wait_ready(runner.worker, runner.tool)
        self.progress(f"{len(self.runners)} processes are ready")

    def take_census(self) -> None:
        """Has torch.profiler count an iteration's kernels, in a process of its own because tracing leaves a cost."""
        path = self.setup.scratch / f"{self.workload.name}.kernels"
        tool = catalog.TOOLS[catalog.BASELINE]
        with contextlib.closing(start_worker(self.setup, self.workload, tool, "census", "--census", str(path))) as one:
            try:
                one.wait_ready()
                self.result.kernels_per_iteration = int(path.read_text()) or None
            except (WorkerError, OSError) as error:
                self.progress(f"cannot count kernels: {error}")

    def play(self, rounds: int) -> None:
        for number in range(rounds + 1):
            for runner in random.sample(self.runners, len(self.runners)):
                with self.guard(runner):
                    self.check_not_hung(runner.tool)
                    iteration_ns = runner.worker.turn(self.workload.iterations, self.setup.cores)
                    if number > 0:  # The first round warms up.
                        runner.instance.iteration_ns.append(iteration_ns)
        for runner in self.runners:
            self.result.tools[runner.tool.name].instances.append(runner.instance)
        means = (
            f"{name} " + " ".join(f"{sum(one.iteration_ns) / rounds / 1e6:.3f}" for one in tool.instances)
            for name, tool in self.result.tools.items()
        )
        self.progress("ms an iteration: " + "; ".join(means))

    def finish_one(self, runner: Runner) -> None:
        worker, instance = runner.worker, runner.instance
        with self.guard(runner):
            self.check_not_hung(runner.tool)
            exit_s, status = worker.finish()
            instance.log = worker.log_tail()
            instance.peak_rss_bytes, instance.launcher_rss_bytes = worker.peak_rss_bytes, worker.launcher_rss_bytes
            instance.disk_bytes = worker.output_bytes() or None
            # The nsys inside Nsight Compute records, but cannot convert its recording to a report.
            if status != 0 and not (runner.tool.name == "nsys" and instance.disk_bytes):
                raise worker.error(f"exited with status {status}")
            instance.exit_s = exit_s
            if self.result.kernels_per_iteration:
                instance.kernels = worker.iterations * self.result.kernels_per_iteration
            if runner.tool.name == PRODUCT:
                summary = recording.table(self.setup.build, worker.output, "summary")[0]
                # PyTorch also runs kernels while it sets up.
                if faults := recording.faults(summary, instance.kernels or 1, exact=not self.workload.pytorch):
                    raise worker.error("the recording is not whole: " + ", ".join(faults))

    def finish(self) -> None:
        for runner in random.sample(self.runners, len(self.runners)):
            if not runner.tool.slow_exit:
                self.finish_one(runner)
        slow = [runner for runner in self.runners if runner.tool.slow_exit]
        with ThreadPoolExecutor(len(slow) or 1) as pool:
            list(pool.map(self.finish_one, slow))
        self.progress("done")


def measure(setup: Setup, workload: Workload, tools: list[Tool], instances: int, rounds: int) -> Result:
    tools = [tool for tool in tools if workload.pytorch or not tool.in_python]
    with contextlib.ExitStack() as cleanup:
        contest = Contest(setup, workload, cleanup)
        contest.start(tools, max(1, min(instances, workload.max_processes // len(tools))))
        contest.play(rounds)
        contest.finish()
    return contest.result
