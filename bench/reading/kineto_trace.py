"""Writes a made-up torch.profiler trace of any size, laid out as Kineto lays out a real one, and knows its figures.

A step is a transformer's: nested operators with shapes, a forward and a backward thread, a copy of the batch, and
all-reduces on a second stream that overlap the computation. All operators come first, then calls and GPU work.
"""

import random
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

PID, BACKWARD = 4242, 4300
LAYERS = 24
GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute_segment_k_off_kernel"
EACH = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::{0}<c10::BFloat16>, std::array<char*, 3ul> >"
    "(int, at::native::{0}<c10::BFloat16>, std::array<char*, 3ul>)"
)
NCCL = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
# The operator, those within it, its kernel and that kernel's usual nanoseconds.
LAYER = [
    ("aten::layer_norm", ["aten::empty", "aten::view", "aten::native_layer_norm"], EACH.format("LayerNorm"), 14_000),
    ("aten::linear", ["aten::t", "aten::as_strided", "aten::addmm"], GEMM, 95_000),
    ("aten::softmax", ["aten::_softmax"], EACH.format("SoftMax"), 30_000),
    ("aten::add", [], EACH.format("CUDAFunctor_add"), 4_000),
    ("aten::linear", ["aten::t", "aten::as_strided", "aten::addmm"], GEMM, 70_000),
    ("aten::gelu", ["aten::empty_like", "aten::empty_strided"], EACH.format("Gelu"), 9_000),
]
SHAPES = (
    '"Concrete Inputs": ["", "", ""], "Input type": ["c10::BFloat16", "c10::BFloat16", "c10::BFloat16"], '
    '"Input Strides": [[1048576, 1024, 1], [1024, 1], [1]], "Input Dims": [[8, 1024, 1024], [4096, 1024], [4096]]'
)
LAUNCH = (
    '"queued": 0, "registers per thread": 32, "shared memory": 0, "blocks per SM": 31.030303, '
    '"warps per SM": 124.121212, "grid": [4096, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 100'
)
HEAD = """{
  "schemaVersion": 1,
  "deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}],
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 8},
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1751410836000000000,
  "traceEvents": ["""


@dataclass
class Truth:
    kernels: int
    span_ns: int
    compute_ns: int
    idle_ns: int


def microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def event(category: str, name: str, pid: int, tid: int, start: int, length: int, args: str) -> str:
    return (
        f'\n  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},\n'
        f'    "ts": {microseconds(start)}, "dur": {microseconds(length)},\n    "args": {{\n      {args}\n    }}\n  }},'
    )


def flow(phase: str, number: int, pid: int, tid: int, time: int) -> str:
    return (
        f'\n  {{\n    "ph": "{phase}", "id": {number}, "pid": {pid}, "tid": {tid}, "ts": {microseconds(time)},\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },'
    )


@dataclass
class Program:
    host: TextIO
    gpu: TextIO
    now: int = 1_419_247_332_972_313
    serial: int = 0
    free_at: dict[int, int] = field(default_factory=dict)  # by stream
    work: list[tuple[int, int]] = field(default_factory=list)  # of the step at hand
    kernels: int = 0
    compute_ns: int = 0
    rng: random.Random = field(default_factory=lambda: random.Random(8))

    def range(self, category: str, name: str, thread: int, start: int, args: str = SHAPES) -> None:
        self.serial += 1
        ids = f'"External id": {self.serial}, "Record function id": 0, "Ev Idx": {self.serial}, '
        self.host.write(event(category, name, PID, thread, start, self.now - start, ids + args))
        self.now += 300

    def launch(self, category: str, name: str, thread: int, stream: int, usual_ns: int) -> None:
        self.serial += 1
        ids = f'"External id": {self.serial}, "correlation": {self.serial}, '
        start = max(self.now + 7_000, self.free_at.get(stream, 0) + 1_200)
        length = int(usual_ns * self.rng.uniform(0.9, 1.1))
        kernel = category == "kernel"
        args = f'{ids}"device": 0, "context": 1, "stream": {stream}, ' + (LAUNCH if kernel else '"bytes": 8388608')
        call = "cudaLaunchKernel" if kernel else "cudaMemcpyAsync"
        self.gpu.write(event(category, name, 0, stream, start, length, args) + flow("f", self.serial, 0, stream, start))
        self.gpu.write(event("cuda_runtime", call, PID, thread, self.now, 5_000, ids + '"cbid": 211'))
        self.gpu.write(flow("s", self.serial, PID, thread, self.now))
        self.now += 5_500
        self.free_at[stream] = start + length
        self.work.append((start, start + length))
        self.kernels += kernel
        self.compute_ns += length if kernel and name != NCCL else 0

    def layer(self, thread: int) -> None:
        for name, inner, kernel, usual_ns in LAYER:
            start = self.now
            for child in inner:
                self.now += self.rng.randrange(4_000, 14_000)
                self.range("cpu_op", child, thread, self.now - 3_000)
            self.now += 6_000
            self.launch("kernel", kernel, thread, 7, usual_ns)
            self.range("cpu_op", name, thread, start)

    def step(self, number: int) -> None:
        start = self.now
        self.now += 400_000
        self.launch("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", PID, 7, 340_000)
        for thread in PID, BACKWARD:
            for layer in range(LAYERS):
                self.layer(thread)
                if thread == BACKWARD and layer % 6 == 5:
                    begun = self.now
                    self.launch("kernel", NCCL, thread, 20, 900_000)
                    self.range("user_annotation", "nccl:all_reduce", thread, begun)
        self.now = max(self.now, *self.free_at.values()) + 10_000
        self.range("user_annotation", f"ProfilerStep#{number}", PID, start, '"finished": true')


def write(path: Path, size_bytes: int) -> Truth:
    with path.open("w") as host, tempfile.TemporaryFile("w+", dir=path.parent) as gpu:
        host.write(HEAD)
        program = Program(host, gpu)
        steps = busy_ns = first_ns = reach_ns = 0
        while host.tell() + gpu.tell() < size_bytes:
            program.step(steps)
            steps += 1
            for start, end in sorted(program.work):
                first_ns = first_ns or start
                busy_ns += max(0, end - max(start, reach_ns))
                reach_ns = max(reach_ns, end)
            program.work.clear()
        gpu.seek(0)
        shutil.copyfileobj(gpu, host)
        host.write(f'\n  {{"name": "process_name", "ph": "M", "pid": {PID}, "tid": 0, "args": {{"name": "python"}}}}')
        host.write("\n  ]\n}\n")
    return Truth(program.kernels, reach_ns - first_ns, program.compute_ns, reach_ns - first_ns - busy_ns)
