"""Plays a program on one host thread and one GPU, and records it, so that tests know the truth about its steps."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from recordings import Recording, Stream

US = 1000


class Program:
    """The GPU runs work in order of launch, as soon as it is free. `traced` may be turned off at any point."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.host = self.gpu = 1_000_000
        self.path: tuple[str, ...] = ()
        self.traced = True
        self.columns: dict[str, Any] = {}
        self.ends: list[int] = []

    def think(self, ns: float) -> None:
        self.host += round(ns)

    def call(self, name: str, call_class: str, ns: float = 4 * US) -> dict[str, Any]:
        start = self.host
        self.think(ns)
        number = self.stream.call(name, start, self.host, call_class, region=self.path) if self.traced else 0
        return {"call": number, "launched": start, "region": self.path} | self.columns

    def _run(self, ns: float) -> tuple[int, int]:
        start = max(self.host, self.gpu)
        self.gpu = start + round(ns)
        return start, self.gpu

    def kernel(self, name: str, ns: float, launch: dict[str, Any] | None = None, **columns: Any) -> None:
        launch = launch or self.call("cudaLaunchKernel", "launch")
        times = self._run(ns)
        if self.traced:
            self.stream.kernel(name, *times, **(launch | columns))

    def replay(self, graph: int, nodes: list[tuple[str, float]]) -> None:
        launch = self.call("cudaGraphLaunch", "graph_launch")
        for node, (name, ns) in enumerate(nodes, 1):
            self.kernel(name, ns, launch, graph=graph, node=node)

    def copy(self, direction: str, ns: float, size: int = 4096, **columns: Any) -> None:
        launch = self.call("cudaMemcpyAsync", "copy")
        self.stream.copy(direction, *self._run(ns), bytes=size, **(launch | columns))

    def synchronize(self) -> None:
        self.call("cudaStreamSynchronize", "synchronize", max(self.gpu - self.host, 0) + 2 * US)

    @contextlib.contextmanager
    def region(self, name: str | None, payload: int | None = None) -> Iterator[None]:
        start, outer = self.host, self.path
        self.path = (*outer, name) if name else outer
        yield
        if name:
            self.stream.range(self.path, start, self.host, payload)
        self.path = outer

    def model(self, layers: int = 3, scale: float = 1) -> None:
        """2 + 3 * layers kernels, of 100 + 350 * layers microseconds."""
        self.kernel("embed", 40 * US * scale)
        for _ in range(layers):
            with self.region("layer" if self.path else None):
                for name, us in ("gemm", 200), ("softmax", 50), ("gemm", 100):
                    self.kernel(name, us * US * scale)
        self.kernel("loss", 60 * US * scale)

    def loop(self, steps: int, body: Callable[[int], None], name: str | None = "step") -> None:
        for index in range(steps):
            with self.region(name):
                body(index)
            self.ends.append(max(self.host, self.gpu))


@contextlib.contextmanager
def program(folder: Path, **facts: Any) -> Iterator[Program]:
    recording = Recording(folder)
    yield Program(recording.stream(**facts))
    recording.write()
