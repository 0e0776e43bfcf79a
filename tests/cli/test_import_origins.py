"""Python stacks, operators and tensors from torch.profiler's traces."""

from kineto_traces import Trace, microseconds
from test_report_stacks import picked


def tensor(trace, time, size, address, used, name="[memory]", device_type=1):
    totals = {"Total Allocated": used, "Total Reserved": 4096, "Device Type": device_type, "Device Id": 0}
    event = {"ph": "i", "cat": "cpu_instant_event", "name": name, "pid": trace.pid, "tid": trace.pid}
    trace.events.append(event | {"ts": microseconds(time), "args": totals | {"Bytes": size, "Addr": address}})


def test_work_and_tensors_go_to_the_function_behind_them(warpsight, tmp_path):
    trace = Trace()
    for name, start, end in [
        ("train.py(3): main", 1000, 9000),
        ("net(v2).py(20): forward", 1100, 3000),
        ("nn.Module: Linear_0", 1150, 2900),
        ("torch/nn/modules/linear.py(130): forward", 1200, 2800),
        ("<built-in function linear>", 1250, 2700),
    ]:
        trace.add("python_function", name, start, end, trace.pid, {})
    sizes = {"Input Dims": [[10, 20], [20, 5]], "Input type": ["float", "float"]}
    trace.operator("aten::linear", 1300, 2600, args={"Sequence number": 7, "Fwd thread id": 0})
    trace.operator("aten::mm", 1400, 2500, args=sizes)
    trace.kernel("sgemm", 2000, 3000, trace.call(1500, 1600))
    trace.operator("MmBackward0", 4000, 5000, thread=9, args={"Sequence number": 7, "Fwd thread id": 1})
    trace.operator("aten::mm", 4100, 4900, thread=9, args=sizes)
    trace.kernel("sgemm", 5000, 8000, trace.call(4200, 4300, thread=9))
    trace.kernel("fill", 8100, 8200, trace.call(6000, 6100))
    tensor(trace, 1450, 512, 64, used=612)
    tensor(trace, 1460, 9999, 8, used=9999, device_type=0)
    tensor(trace, 6200, -100, 32, used=512)
    tensor(trace, 6300, 8192, 0, used=512, name="[OutOfMemory]")
    tensor(trace, 6400, -512, 64, used=0)
    path = trace.write(tmp_path / "trace.json")

    rows = warpsight.table("stacks", path)
    assert picked(rows, "place", "backward", "gpu_ns") == [
        ("net(v2).py:20", True, 3000),
        ("net(v2).py:20", False, 1000),
        ("train.py:3", False, 100),
    ]
    assert rows[1]["stack"] == "main (train.py:3); forward (net(v2).py:20); forward (linear.py:130)"
    assert picked(warpsight.table("operators", path), "operator", "shapes", "kernels", "tflops") == [
        ("aten::mm", "[[10,20],[20,5]]", 2, 0.001),
        ("(no operator)", None, 1, None),
    ]
    assert picked(warpsight.table("memory", path), "place", "at_peak_bytes", "at_failure_bytes", "live_bytes") == [
        ("net(v2).py:20", 512, 512, 0),
        ("(not seen)", 100, 0, 0),
    ]
    assert picked(warpsight.table("pools", path), "peak_bytes", "peak_reserved_bytes", "failed_bytes") == [
        (612, 4096, 8192)
    ]


def test_a_trace_without_addresses_gives_the_level_alone(warpsight, tmp_path):
    trace = Trace()
    trace.operator("aten::empty", 1000, 2000)
    for time, size in [(1100, 300), (1200, 500), (3000, -300), (3100, -500)]:
        tensor(trace, time, size, 0, 0)
        trace.events[-1]["args"] = {"Device Type": 1, "Device Id": 0, "Bytes": size}
    rows = warpsight.table("memory", trace.write(tmp_path / "trace.json"))
    assert picked(rows, "region", "at_peak_bytes", "live_bytes") == [(None, 800, 0)]
