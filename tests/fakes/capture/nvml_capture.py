"""Prints what this machine's NVML answers, and what each call costs, as JSON for the fake to be checked against.

    python3 nvml_capture.py > nvml.json

GPU 0 is asked while idle and then under each of three PyTorch loads. Nothing is set on it.
"""

import ctypes as c
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

U32, U64 = c.c_uint, c.c_ulonglong
ALL_LINKS = 0xFFFFFFFF
FIELDS = {
    "POWER_INSTANT": (186, 0),
    "POWER_AVERAGE": (185, 0),
    "POWER_CURRENT_LIMIT": (190, 0),
    "TOTAL_ENERGY_CONSUMPTION": (83, 0),
    "MEMORY_TEMP": (82, 0),
    "PCIE_COUNT_TX_BYTES": (197, 0),
    "PCIE_COUNT_RX_BYTES": (198, 0),
    "NVLINK_LINK_COUNT": (91, 0),
    "NVLINK_THROUGHPUT_RAW_TX": (140, ALL_LINKS),
    "NVLINK_THROUGHPUT_RAW_RX": (141, ALL_LINKS),
    "PERF_POLICY_POWER": (74, 0),
    "CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN": (269, 0),
    "unknown": (9999, 0),
}
GPM = {"graphics": 1, "sm": 2, "occupancy": 3, "tensor": 5, "dram": 10}
GPM |= {"pcie_tx": 20, "pcie_rx": 21, "nvlink_rx": 60, "nvlink_tx": 61}

# Takes a load's name a line, keeps it up until the next, and prints the bytes or operations a second that it reached.
LOADS = """
import select, sys, time, torch
input()
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
b, host = a @ a, torch.empty(a.shape, dtype=a.dtype, pin_memory=True)
loads = {"matmul": (lambda: torch.mm(a, a, out=b), 2 * 8192**3), "copy": (lambda: b.copy_(a), 2 * a.nbytes),
         "upload": (lambda: b.copy_(host, non_blocking=True), a.nbytes)}
print(torch.cuda.memory_reserved(), torch.cuda.get_device_properties(0).uuid, flush=True)
while name := sys.stdin.readline().strip():
    (step, amount), steps, start = loads[name], 0, time.monotonic()
    while not select.select([sys.stdin], [], [], 0)[0]:
        for _ in range(10):
            step()
        torch.cuda.synchronize()
        steps += 10
    input()
    print(steps * amount / (time.monotonic() - start), flush=True)
"""


def struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Field = struct(id=U32, scope=U32, time_us=c.c_longlong, latency_us=c.c_longlong, type=U32, result=U32, value=U64)
Process = struct(pid=U32, bytes=U64, gpu_instance=U32, compute_instance=U32)
Metric = struct(id=U32, result=U32, value=c.c_double, names=c.c_char_p * 3)
Metrics = struct(version=U32, count=U32, first=c.c_void_p, second=c.c_void_p, metrics=Metric * 512)
Memory = struct(version=U32, total=U64, reserved=U64, free=U64, used=U64)
Pci = struct(legacy=c.c_char * 16, domain=U32, bus=U32, device=U32, id=U32, subsystem=U32, bus_id=c.c_char * 32)


def plain(value: Any) -> Any:
    if isinstance(value, c.Structure):
        return {field[0]: plain(getattr(value, field[0])) for field in value._fields_}
    value = getattr(value, "value", value)
    if isinstance(value, c.Array):
        return list(value)
    return value.decode() if isinstance(value, bytes) else value


class Nvml:
    def __init__(self) -> None:
        self.library = c.CDLL("libnvidia-ml.so.1")
        self.gpu = c.c_void_p()

    def call(self, name: str, *arguments: Any, answer: Callable[[], Any] = lambda: None) -> dict[str, Any]:
        function = getattr(self.library, "nvml" + name, None)
        if function is None:
            return {"result": "no symbol", "wall_us": 0, "cpu_us": 0, "answer": None}
        wall, cpu = time.monotonic_ns(), time.thread_time_ns()
        result = function(*arguments)
        cpu, wall = time.thread_time_ns() - cpu, time.monotonic_ns() - wall
        return {"result": result, "wall_us": wall // 1000, "cpu_us": cpu // 1000, "answer": answer()}

    def get(self, name: str, out: Any, *before: int, after: tuple[Any, ...] = ()) -> dict[str, Any]:
        return self.call(name, self.gpu, *before, c.byref(out), *after, answer=lambda: plain(out))

    def field(self, name: str) -> dict[str, Any]:
        field = Field(*FIELDS[name])
        return self.call(
            "DeviceGetFieldValues", self.gpu, 1, c.byref(field), answer=lambda: [field.result, field.type, field.value]
        )

    def processes(self, kind: str) -> dict[str, Any]:
        count, found = U32(64), (Process * 64)()
        name = f"DeviceGet{kind}RunningProcesses_v3"
        return self.call(name, self.gpu, c.byref(count), found, answer=lambda: [plain(p) for p in found[: count.value]])

    def identity(self) -> dict[str, Any]:
        count, text = U32(), c.create_string_buffer(96)
        return {
            "init": self.call("Init_v2"),
            "driver": self.call("SystemGetDriverVersion", text, 96, answer=lambda: plain(text)),
            "count": self.call("DeviceGetCount_v2", c.byref(count), answer=lambda: count.value),
            "handle": self.call("DeviceGetHandleByIndex_v2", 0, c.byref(self.gpu)),
            "uuid": self.get("DeviceGetUUID", text, after=(96,)),
            "name": self.get("DeviceGetName", text, after=(96,)),
            "pci": self.get("DeviceGetPciInfo_v3", Pci()),
            "capability": self.get("DeviceGetCudaComputeCapability", U32(), after=(c.byref(U32()),)),
            "mig_mode": self.get("DeviceGetMigMode", U32(), after=(c.byref(U32()),)),
            "mig_count": self.get("DeviceGetMaxMigDeviceCount", U32()),
            "attributes": self.get("DeviceGetAttributes_v2", (U32 * 10)()),
            "nvlink_0": self.get("DeviceGetNvLinkState", U32(), 0),
            "gpm_support": self.get("GpmQueryDeviceSupport", (U32 * 2)(1)),
            "gpm_streaming": self.get("GpmQueryIfStreamingEnabled", U32()),
        }

    def round(self, sample: c.c_void_p) -> dict[str, Any]:
        return {
            "gpm_sample": self.call("GpmSampleGet", self.gpu, sample),
            "utilization": self.get("DeviceGetUtilizationRates", (U32 * 2)()),
            "memory": self.get("DeviceGetMemoryInfo_v2", Memory(c.sizeof(Memory) | 2 << 24)),
            "memory_v1": self.get("DeviceGetMemoryInfo", (U64 * 3)()),
            "power": self.get("DeviceGetPowerUsage", U32()),
            "power_limit": self.get("DeviceGetEnforcedPowerLimit", U32()),
            "energy": self.get("DeviceGetTotalEnergyConsumption", U64()),
            "temperature": self.get("DeviceGetTemperature", U32(), 0),
            "fan": self.get("DeviceGetFanSpeed", U32()),
            "sm_clock": self.get("DeviceGetClockInfo", U32(), 1),
            "memory_clock": self.get("DeviceGetClockInfo", U32(), 2),
            "reasons": self.get("DeviceGetCurrentClocksEventReasons", U64()),
            "compute": self.processes("Compute"),
            "graphics": self.processes("Graphics"),
        } | {name: self.field(name) for name in FIELDS}

    def gpm(self, first: c.c_void_p, second: c.c_void_p) -> dict[str, Any]:
        asked = Metrics(1, len(GPM), first, second)
        for metric, number in zip(asked.metrics, GPM.values(), strict=False):
            metric.id = number
        answers = list(zip(GPM, asked.metrics, strict=False))
        return self.call("GpmMetricsGet", c.byref(asked), answer=lambda: {n: [m.result, m.value] for n, m in answers})

    def phase(self, count: int) -> dict[str, Any]:
        """Rounds of every call about 0.12 s apart: each call's median costs and its answers in order."""
        samples = [c.c_void_p() for _ in range(count)]
        rounds = []
        for sample in samples:
            self.call("GpmSampleAlloc", c.byref(sample))
            at = time.monotonic()
            rounds.append({"at_s": {"result": 0, "wall_us": 0, "cpu_us": 0, "answer": at}} | self.round(sample))
            time.sleep(max(0, at + 0.12 - time.monotonic()))
        calls = {name: [one[name] for one in rounds] for name in rounds[0]}
        calls["gpm"] = [self.gpm(first, second) for first, second in zip(samples, samples[1:], strict=False)]
        calls["pcie_tx"] = [self.get("DeviceGetPcieThroughput", U32(), 0)]
        calls["pcie_rx"] = [self.get("DeviceGetPcieThroughput", U32(), 1)]
        for sample in samples:
            self.call("GpmSampleFree", sample)
        return {
            name: {
                "results": sorted({one["result"] for one in made}),
                "wall_us": statistics.median(one["wall_us"] for one in made),
                "cpu_us": statistics.median(one["cpu_us"] for one in made),
                "most_wall_us": max(one["wall_us"] for one in made),
                "answers": [one["answer"] for one in made],
            }
            for name, made in calls.items()
        }


def under_loads(nvml: Nvml, child: "subprocess.Popen[str]") -> dict[str, Any]:
    assert child.stdin and child.stdout
    print(file=child.stdin, flush=True)
    found: dict[str, Any] = {"load": {"pid": child.pid, "reserved_and_uuid": child.stdout.readline().split()}}
    if not found["load"]["reserved_and_uuid"]:
        return found
    for name, rounds in ("matmul", 8), ("copy", 4), ("upload", 4):
        print(name, file=child.stdin, flush=True)
        found[name] = nvml.phase(rounds)
        print(file=child.stdin, flush=True)
        found["load"][name + "_per_s"] = float(child.stdout.readline())
    return found


def main() -> None:
    with subprocess.Popen([sys.executable, "-c", LOADS], stdin=-1, stdout=-1, text=True, bufsize=1) as child:
        nvml = Nvml()
        found = {"identity": nvml.identity(), "idle": nvml.phase(5)}
        found["host"] = {
            "pid": os.getpid(),
            "pid_namespace": os.readlink("/proc/self/ns/pid"),
            "threads": len(os.listdir("/proc/self/task")),
        }
        try:
            found |= under_loads(nvml, child)
        except (OSError, ValueError) as error:
            found["load"] = {"error": str(error)}
        found["end"] = {"gpm_streaming": nvml.get("GpmQueryIfStreamingEnabled", U32()), "end": nvml.call("Shutdown")}
        parts = [
            f'"{part}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in calls.items()) + "}"
            for part, calls in found.items()
        ]
        print("{" + ",\n".join(parts) + "}", flush=True)


if __name__ == "__main__":
    main()
