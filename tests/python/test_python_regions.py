"""Regions as context managers and decorators: each kernel is checked for the path that it was launched under."""

import asyncio
import contextlib
import importlib.util
import inspect
import threading

import pytest
from fake_machine import STREAM, on_fake_gpu

import warpsight


@contextlib.contextmanager
def expecting(gpu):
    """Gives `launch(path)`, which launches a kernel that must turn out to be under that path."""
    wanted = []

    def launch(path):
        wanted.append(path)
        gpu.kernel("k", 1000 + len(wanted), STREAM)

    with warpsight.NodeTimer(eager_names="path") as timer:
        yield launch
        launch("")  # nothing was left open
        warpsight.synchronize()
        groups = timer.drain_annotated(flush=True)
    found = {int(ns) - 1001: name for name, spans in groups.items() for ns in spans.duration_ns}
    assert found == dict(enumerate(wanted)), (found, wanted)


@on_fake_gpu
def test_regions_nest_reenter_and_close_on_errors(gpu):
    with expecting(gpu) as launch:
        same = warpsight.region("a")
        with same, same:
            launch("a/a")
            gpu.range_push("nvtx")
            with warpsight.region('é"\n\udcff'):
                launch('a/a/nvtx/é"\n\udcff')
            gpu.range_pop()

        @warpsight.region("f")
        def recurse(depth):
            """Its help."""
            launch("/".join(["f"] * depth))
            return recurse(depth + 1) if depth < 3 else 1 / 0

        with pytest.raises(ZeroDivisionError):
            recurse(1)
        assert (recurse.__name__, recurse.__doc__) == ("recurse", "Its help.")

        class Model:
            @warpsight.region("method")
            def method(self):
                launch("method")
                return self

            @warpsight.region("static")
            @staticmethod
            def static():
                launch("static")

        Model().method().static()


@on_fake_gpu
def test_threads_share_a_region_object_but_not_their_stacks(gpu):
    shared = warpsight.region("shared")
    inside, done = threading.Event(), threading.Event()

    def other():
        with warpsight.region("other"), shared:
            launch("other/shared")
            inside.set()
            done.wait()

    with expecting(gpu) as launch:
        thread = threading.Thread(target=other)
        with shared:
            thread.start()
            inside.wait()
            launch("shared")
        done.set()
        thread.join()


@on_fake_gpu
def test_a_generator_is_in_its_region_only_while_it_runs(gpu):
    @warpsight.region("g")
    def steps(path):
        try:
            launch(path)
            sent = yield 1
            launch(path)
            yield sent
        except KeyError:
            launch(path)
            yield "caught"
        finally:
            launch(path)
        return "end"

    assert inspect.isgeneratorfunction(steps)
    with expecting(gpu) as launch:
        one = steps("g")
        assert next(one) == 1
        launch("")
        assert (one.send("sent"), one.throw(KeyError())) == ("sent", "caught")
        with pytest.raises(StopIteration, match="end"):
            next(one)
        with warpsight.region("outer"):
            closed = steps("outer/g")
            next(closed)
            closed.close()


@on_fake_gpu
def test_interleaved_coroutines_keep_their_own_regions(gpu):
    @warpsight.region("inner")
    async def inner(path):
        await asyncio.sleep(0)
        launch(path)

    async def request(name):
        launch(name)
        await inner(f"{name}/inner")
        return name

    @warpsight.region("tokens")
    async def tokens():
        try:
            for token in range(3):
                await asyncio.sleep(0)
                launch("tokens")
                yield token
        finally:
            await asyncio.sleep(0)
            launch("tokens")

    @warpsight.region("stuck")
    async def stuck():
        try:
            await asyncio.Event().wait()
        finally:
            launch("stuck")

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, problem: problems.append(problem))
        cancelled = asyncio.create_task(stuck())
        assert await asyncio.gather(*(warpsight.region(name)(request)(name) for name in "ab")) == ["a", "b"]
        cancelled.cancel()
        assert [launch("") or token async for token in tokens()] == [0, 1, 2]
        await anext(unfinished)

    problems, unfinished = [], tokens()
    assert inspect.iscoroutinefunction(inner) and inspect.isasyncgenfunction(tokens)
    with expecting(gpu) as launch:
        asyncio.run(main())
    assert problems == []


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
@on_fake_gpu
def test_torch_compile_traces_through_regions(gpu):
    import torch

    @warpsight.region("decorated")
    def double(x):
        return x * 2

    def whole(x):
        with warpsight.region("block"):
            return double(x) + 1

    def broken(x):
        with warpsight.region("block"):
            x = double(x)
            torch._dynamo.graph_break()
            return x + 1

    with expecting(gpu) as launch, warpsight.region("outer"):
        for compiled in torch.compile(whole, backend="eager", fullgraph=True), torch.compile(broken, backend="eager"):
            for _ in range(2):
                assert compiled(torch.ones(1)).item() == 3
                launch("outer")


@on_fake_gpu
def test_misuse_is_refused(gpu):
    with pytest.raises(TypeError, match="must be a str, not function"):
        warpsight.region(lambda: None)
    with pytest.raises(ValueError, match="NUL"):
        warpsight.region("a\0b")
    with pytest.raises(TypeError, match="function or method"):
        warpsight.region("a")(dict)
    with pytest.raises(ValueError, match="node must be at least 1"):
        warpsight.label_node(-1, "a")
