"""PyTorch programs for `record --annotate torch`. Runs the named cases, or all, and prints what each saw."""

import contextlib
import copy
import ctypes
import dataclasses
import gc
import hashlib
import io
import json
import os
import pickle
import sys
import threading
import tracemalloc
import warnings
import weakref

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

CASES = {}
library = ctypes.PyDLL(os.environ["CUDA_INJECTION64_PATH"])
library.current_path.restype = ctypes.c_char_p


def case(function):
    CASES[function.__name__] = function
    return function


def here():
    return library.current_path().decode()


class Operations(TorchDispatchMode):
    """Notes the path at which each operator runs, as the recorder would for its kernels."""

    def __init__(self):
        super().__init__()
        self.paths, self.order = {}, []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.__name__.split(".")[0]
        self.order.append(name)
        self.paths[name] = sorted({*self.paths.get(name, ()), here()})
        return function(*args, **(kwargs or {}))


@contextlib.contextmanager
def step():
    library.wsg_region_push_bytes(b"step", ctypes.c_size_t(4), 0)
    yield
    assert here() == "step"
    library.wsg_region_pop()


def paths_of(function):
    with step(), Operations() as operations:
        function()
    return operations.paths


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.Linear(4, 4)
        self.mlp = nn.Sequential(nn.Linear(4, 4), nn.ReLU(inplace=True))

    def forward(self, x):
        return self.mlp(self.attention(x).sin())


class Model(nn.Module):
    def __init__(self, call=lambda layer, x: layer(x)):
        super().__init__()
        self.layers = nn.ModuleList([Block(), Block()])
        self.call = call

    def forward(self, x):
        for layer in self.layers:
            x = self.call(layer, x.tanh())
        return x


def data():
    return torch.randn(2, 3, 4, requires_grad=True)


def train(model):
    return paths_of(lambda: model(data()).exp().sum().backward())


@case
def training():
    model = Model()
    optimizer = torch.optim.AdamW(model.parameters())
    return train(model) | {"optimizer": paths_of(optimizer.step)["addcdiv_"]}


@case
def closure():
    model = Block()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=1)
    return paths_of(lambda: optimizer.step(lambda: (loss := model(data()).sum(), loss.backward())[0]))


@case
def reentrant_checkpoint():
    return train(Model(lambda layer, x: checkpoint(layer, x, use_reentrant=True)))


@case
def plain_checkpoint():
    return train(Model(lambda layer, x: checkpoint(layer, x, use_reentrant=False)))


@case
def shared_and_unnamed():
    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.left, self.right = Block(), Block()
            self.right.attention = self.left.attention

        def forward(self, x):
            return nn.Sigmoid()(self.right(self.left(x)))

    return train(Pair())


@case
def uncalled_holders():
    model = nn.ModuleDict({"blocks": nn.ModuleList([Block()])})
    copied = pickle.loads(pickle.dumps(copy.deepcopy(model)))
    return [train(lambda x, one=one: one.blocks[0].attention(x).sin()) for one in (model, copied)]


@case
def structured_outputs():
    @dataclasses.dataclass
    class Result:
        parts: dict

    class Head(nn.Module):
        def forward(self, x):
            return Result({"a": [x.sin()], "b": None})

    return train(lambda x: Head()(x).parts["a"][0])


@case
def exceptions():
    def refuse(*_):
        raise KeyboardInterrupt

    model, after = Model(), []
    for register in (nn.Module.register_forward_hook, nn.Module.register_full_backward_hook):
        with register(model.layers[1].attention, refuse), step():
            try:
                model(data()).sum().backward()
            except KeyboardInterrupt:
                after.append(here())
    return {"after": after, "then": train(model)["cos"]}


@case
def engine_thread():
    """The CPU has no autograd thread, so the engine is moved to one, as it is for a GPU."""
    engine, seen = torch.autograd.Variable._execution_engine, {}

    class Elsewhere:
        queue_callback = engine.queue_callback

        def run_backward(self, *args, **kwargs):
            def run():
                with Operations() as operations:
                    engine.run_backward(*args, **kwargs)
                seen.update(operations.paths, after=here())

            thread = threading.Thread(target=run)
            thread.start()
            thread.join()

    torch.autograd.Variable._execution_engine = Elsewhere()
    train(Model(lambda layer, x: checkpoint(layer, x, use_reentrant=False)))
    torch.autograd.Variable._execution_engine = engine
    return seen


@case
def distributed():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    paths = train(nn.parallel.DistributedDataParallel(Model()))
    torch.distributed.destroy_process_group()
    return paths


@case
def scripted():
    model, file = Model(), io.BytesIO()
    model.layers[0] = torch.jit.script(model.layers[0])
    torch.jit.save(torch.jit.trace(Block(), data()), file)
    file.seek(0)
    return {"inner": train(model)["cos"], "loaded": train(torch.jit.load(file))["cos"]}


@case
def compiled():
    """A dispatch mode would turn the compiler off, so the compiled functions report for themselves."""
    from functorch.compile import make_boxed_func
    from torch._dynamo.backends.common import aot_autograd

    seen = []

    def compiler(graph, _):
        return make_boxed_func(lambda *args: (seen.append(here()), graph.forward(*args))[1])

    backend = aot_autograd(fw_compiler=compiler, bw_compiler=compiler)
    model = Model()
    model.layers[0] = torch.compile(model.layers[0], backend=backend, fullgraph=True)
    model.layers[1].compile(backend=backend, fullgraph=True)
    for one in (model, torch.compile(Model(), backend=backend, fullgraph=True)):
        with step():
            one(data()).sum().backward()
    return seen


@case
def generated_graph():
    """As some of torch.compile's back ends run theirs."""
    graph = torch.fx.GraphModule({}, torch.fx.symbolic_trace(lambda x: x.sin()).graph)
    return train(Model(lambda _, x: graph(x)))


@case
def memory():
    model = Model()

    def run(steps):
        for _ in range(steps):
            nn.Sequential(nn.Tanh())(model.layers[:1][0](model(data()))).sum().backward()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    growth = -run(50) + run(300)
    tracemalloc.stop()
    gc.disable()
    temporary = Block()
    temporary(data()).sum().backward()
    reference = weakref.ref(temporary)
    del temporary
    gc.enable()
    return {"growth_bytes": growth, "freed": reference() is None}


@case
def behaviour():
    """All that must be the same with and without the annotation."""

    class Breaking(Block):
        def forward(self, x):
            x = self.attention(x)
            torch._dynamo.graph_break()
            return nn.Tanh()(self.mlp(x))

    torch.manual_seed(0)
    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()
    model = nn.Sequential(Model(), Breaking(), nn.TransformerEncoderLayer(4, 2, 8, batch_first=True))
    model[0].layers[0].register_forward_hook(lambda module, inputs, output: output * 2)
    optimizer = torch.optim.AdamW(model.parameters())

    def whole_step(forward):
        forward(data()).square().sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with Operations() as operations:
            whole_step(model)
        fast_model, fast_step = torch.compile(model, backend="aot_eager"), torch.compile(whole_step, backend="eager")
        for _ in range(3):
            whole_step(fast_model)
            fast_step(model[0])
        exported = torch.export.export(Block(), (data(),))
    counters = torch._dynamo.utils.counters
    return {
        "weights": hashlib.sha256(b"".join(bytes(p.untyped_storage()) for p in model.parameters())).hexdigest(),
        "operators": operations.order,
        "breaks": sum(counters["graph_break"].values()),
        "frames": counters["frames"],
        "graphs": counters["stats"],
        "warnings": [str(warning.message) for warning in caught],
        "attributes": sorted(vars(model[0])),
        "exported": exported.graph_module.code,
        "traced": torch.fx.symbolic_trace(Block()).code,
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps({name: CASES[name]() for name in sys.argv[1:] or CASES}))
