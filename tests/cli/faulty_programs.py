"""Made-up programs with one fault each, and the same mended, whose times at stake are known."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from recordings import Recording
from stepped_programs import US, Program

MS, MB = 1000 * US, 1 << 20
STEPS = 20
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<{}>(int)"


class Loop(Program):
    """Its kernels fill the GPU unless they say otherwise."""

    def kernel(self, name: str, ns: float, launch: dict[str, Any] | None = None, **columns: Any) -> None:
        super().kernel(name, ns, launch, **({"grid": (1024, 1, 1)} | columns))

    def upload(self, ns: float, size: int, source: str = "pinned") -> None:
        self.copy("HtoD", ns, size, source_memory=source, target_memory="device")


def healthy(p: Loop) -> None:
    p.upload(20 * US, MB)
    p.model()


def launch_bound(p: Loop, mended: bool) -> None:
    """A kernel of 9 us is launched every 30."""
    if mended:
        p.replay(1, [("gemm", 9 * US)] * 50)
        return
    for _ in range(50):
        p.think(26 * US)
        p.kernel("gemm", 9 * US)


def synchronisation(p: Loop, mended: bool) -> None:
    """The GPU idles for 56 us after each of four waits."""
    for _ in range(4):
        p.kernel("gemm", 200 * US)
        with p.region("check"):
            if not mended:
                p.synchronize()
        p.think(50 * US)


def pageable_copies(p: Loop, mended: bool) -> None:
    p.upload(1 * MS, 8 * MB, "pinned" if mended else "pageable")
    p.model()


def tiny_copies(p: Loop, mended: bool) -> None:
    for _ in range(1 if mended else 101):
        p.upload(5 * US, 256)
    p.model()


def starved_input(p: Loop, mended: bool) -> None:
    """The model takes 1,150 us and its upload 50."""
    with p.region("load"):
        p.think(500 * US if mended else 5 * MS)
    p.upload(50 * US, MB)
    p.model()


def host_work(p: Loop, mended: bool) -> None:
    with p.region("log"):
        p.think(0 if mended else 5 * MS)
    p.model()


def small_kernels(p: Loop, mended: bool) -> None:
    p.replay(1, [("gemm", 500 * US), *[("decay", 1500)] * (1 if mended else 404)])


def small_grid(p: Loop, mended: bool) -> None:
    p.model()
    p.kernel("softmax_rows", 1005 * US, grid=(132 if mended else 33, 1, 1))


def memory_bound(p: Loop, mended: bool) -> None:
    p.model()
    for operation in ["gelu"] if mended else ["pow", "mul", "add", "tanh", "mul"]:
        p.kernel(ELEMENTWISE.format(operation), 300 * US)


def exposed_communication(p: Loop, mended: bool) -> None:
    """Mended, all but a twentieth of it runs beside the model."""
    p.model()
    launch = p.call("cudaLaunchKernel", "launch")
    start = p.gpu - (950 * US if mended else 0)
    p.stream.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", start, start + MS, grid=(8, 1, 1), stream=8, **launch)
    p.gpu = start + MS


# The nanoseconds a step that each has at stake.
FAULTS: dict[Callable[[Loop, bool], None], int] = {
    launch_bound: 50 * 20 * US,  # but for the microsecond that a graph leaves
    synchronisation: 4 * 56 * US,
    pageable_copies: 1 * MS,
    tiny_copies: 100 * 5 * US,
    starved_input: 5 * MS + 12 * 4 * US - 1200 * US,  # the loader and the launches, less the GPU's work
    host_work: 5 * MS + 11 * 4 * US - 1150 * US,
    small_kernels: 400 * 1500,
    small_grid: 750 * US,
    memory_bound: 3 * 300 * US,
    exposed_communication: 1 * MS,
}


def id_of(fault: Callable[..., None]) -> str:
    return fault.__name__.replace("_", "-")


def play(
    folder: Path,
    step: Callable[[Loop], None],
    steps: int = STEPS,
    name: str | None = "step",
    before: Callable[[Loop], object] = lambda p: None,
    after: Callable[[Loop], object] = lambda p: None,
) -> Loop:
    recording = Recording(folder / "warpsight.data")
    p = Loop(recording.stream())
    before(p)
    p.loop(steps, lambda _: step(p), name)
    after(p)
    recording.write()
    return p
