"""The table `findings` and the overview's head, on made-up programs whose faults and costs are known."""

import csv
import io
import re

import faulty_programs as programs
import numpy as np
import pytest
from cubin_files import add_cubin, marked
from faulty_programs import ELEMENTWISE, FAULTS, MB, MS, STEPS, US, Loop, id_of, play
from recordings import Recording

each_fault = pytest.mark.parametrize("fault", FAULTS, ids=id_of)


def ids(warpsight, *args):
    return [row["id"] for row in warpsight.table("findings", *args)]


def only(warpsight, *args):
    (row,) = warpsight.table("findings", *args)
    return row


def flowing(text):
    return " ".join(text.split())


@each_fault
@pytest.mark.parametrize("name", ["step", None], ids=["ranges", "repetition"])
def test_a_fault_is_the_only_finding_and_costs_what_was_planted(warpsight, fault, name):
    p = play(warpsight.folder, lambda p: fault(p, False), name=name)
    row = only(warpsight)
    assert (row["id"], row["device"], row["pid"], row["estimated"]) == (id_of(fault), 0, 100, False)
    step_ns = p.ends[-1] - p.ends[-2]
    assert row["share_percent"] == pytest.approx(100 * FAULTS[fault] / step_ns, rel=0.06)
    assert 0 <= row["at_ns"] <= p.gpu and re.search(r"\d", row["evidence"]) and row["advice"].endswith(".")
    if name:
        assert row["per_step_ns"] == pytest.approx(FAULTS[fault], rel=0.06)
        assert row["cost_ns"] == pytest.approx(FAULTS[fault] * STEPS, rel=0.11)


@each_fault
def test_the_mended_program_has_none(warpsight, fault):
    play(warpsight.folder, lambda p: fault(p, True))
    assert ids(warpsight) == []


@pytest.mark.parametrize(
    ("fault", "subject"),
    [
        (programs.synchronisation, ("step/check", None, "cudaStreamSynchronize")),
        (programs.starved_input, ("step/load", "copy HtoD", None)),
        (programs.host_work, ("step/log", "embed", None)),
        (programs.small_grid, ("step", "softmax_rows", None)),
    ],
)
def test_the_subject_is_in_columns(warpsight, fault, subject):
    play(warpsight.folder, lambda p: fault(p, False))
    row = only(warpsight)
    assert (row["region"], row["name"], row["call"]) == subject
    assert subject[0] in row["evidence"]


def test_several_are_ranked_and_no_time_counts_twice(warpsight):
    def step(p):
        programs.starved_input(p, False)
        p.kernel(ELEMENTWISE.format("a"), 2 * MS, grid=(1, 1, 1))  # both a small grid and part of a chain
        for name in "bcd":
            p.kernel(ELEMENTWISE.format(name), 1500 * US)
        p.upload(3 * MS, 8 * MB, "pageable")
        p.synchronize()

    p = play(warpsight.folder, step)
    rows = warpsight.table("findings")
    assert [row["id"] for row in rows] == ["starved-input", "pageable-copies", "small-grid"]
    assert [row["per_step_ns"] for row in rows] == pytest.approx([5 * MS, 3 * MS, 1980 * US], rel=0.06)
    assert sum(row["per_step_ns"] for row in rows) < p.ends[-1] - p.ends[-2] - 4500 * US


def start_up(p):
    """Every fault of the host's, once: weights, tables of constants, initialisers, compiling and tuning."""
    for _ in range(40):
        p.upload(2 * MS, 16 * MB, "pageable")
    for _ in range(300):
        p.upload(2 * US, 64, "pageable")
        p.synchronize()
    for index in range(5):
        p.think(80 * MS)
        p.kernel(f"initialise{index}", 3 * US)
        p.synchronize()


@pytest.mark.parametrize("name", ["step", None], ids=["ranges", "repetition"])
def test_start_up_and_warm_up_are_no_findings(warpsight, name):
    count = iter(range(STEPS))

    def step(p):
        if next(count) < 3:
            p.think(50 * MS)
            if name:
                programs.launch_bound(p, False)
        programs.healthy(p)

    play(warpsight.folder, step, name=name, before=start_up)
    assert ids(warpsight) == []


def test_start_up_is_no_finding_without_steps(warpsight):
    def solve(p):
        for index in range(6):
            p.kernel(f"phase{index}", 10 * MS)

    play(warpsight.folder, solve, steps=1, name=None, before=start_up)
    assert warpsight.table("steps") == [] and ids(warpsight) == []


def test_findings_and_idle_causes_agree_on_start_up(warpsight):
    """Each of 30 phases compiles for 5 ms, and its new kernel is the third that it runs. Then it logs for 2 ms."""

    def solve(p):
        for index in range(30):
            p.think(5 * MS)
            for name in ["fill", "fill", f"phase{index}", *["gemm"] * (index * 37 % 101)]:
                p.kernel(name, 6 * US)
            p.think(2 * MS)
            for _ in range(9):
                p.kernel("fill", 20 * US)

    play(warpsight.folder, solve, steps=1, name=None)
    assert warpsight.table("steps") == []
    causes = {row["cause"]: row for row in warpsight.table("idle")}
    row = only(warpsight)
    assert (row["id"], row["count"], row["cost_ns"]) == ("host-work", 30, causes["host_stall"]["total_ns"])
    assert (causes["host_stall"]["gaps"], causes["startup"]["gaps"]) == (30, 29)


@pytest.mark.parametrize(
    ("launches", "stalls", "found"),
    [(60, STEPS, ["host-work", "launch-bound"]), (60, 0, []), (0, STEPS, []), (60, 1, []), (20, STEPS, ["host-work"])],
)
def test_waits_for_the_host_count_together(warpsight, launches, stalls, found):
    """Of a step of about 19 ms, 60 slow launches cost 6% and a stall 8%. A single stall is as long as all of those."""
    count = iter(range(STEPS))

    def step(p):
        p.kernel("gemm", 16 * MS)
        for _ in range(800):  # a host that is busy until the GPU runs dry
            p.call("cudaLaunchHostFunc", "launch", 20 * US)
        for _ in range(launches):
            p.think(26 * US)
            p.kernel("scale", 9 * US)
        index = next(count)
        p.think(1600 * US * (STEPS * (index == 12) if stalls == 1 else stalls > 0))

    play(warpsight.folder, step)
    assert ids(warpsight) == found


def test_one_checkpoint_is_no_habit(warpsight):
    count = iter(range(STEPS))
    play(warpsight.folder, lambda p: (p.think(100 * MS * (next(count) == 12)), programs.healthy(p)))
    assert ids(warpsight) == []


def test_a_trace_of_three_steps_has_only_two_gaps_to_show(warpsight):
    play(warpsight.folder, lambda p: programs.starved_input(p, False), steps=3)
    assert ids(warpsight) == ["starved-input"]


def test_a_wait_that_costs_little_is_not_needless(warpsight):
    play(warpsight.folder, lambda p: (p.model(scale=10), p.synchronize(), p.think(100 * US)))
    assert ids(warpsight) == []


def test_a_blocking_upload_gets_its_own_remedy(warpsight):
    def step(p):
        p.model()
        p.upload(2 * US, 8, "pageable")
        p.synchronize()
        p.think(300 * US)

    play(warpsight.folder, step)
    row = only(warpsight)
    assert row["id"] == "synchronisation" and row["advice"].startswith("A blocking copy")


def test_work_outside_the_steps_is_admitted(warpsight):
    play(warpsight.folder, programs.healthy, after=lambda p: [p.kernel(f"other{n}", 50 * US) for n in range(300)])
    text = flowing(warpsight.run("report", "--table", "findings", "--step", "step").stdout)
    assert "most of the work, which is outside the steady steps" in text


def test_a_wait_is_not_blamed_for_a_host_that_was_behind_anyway(warpsight):
    play(warpsight.folder, lambda p: (programs.launch_bound(p, False), p.synchronize()))
    assert ids(warpsight) == ["launch-bound"]


def test_a_named_loader_needs_no_upload(warpsight):
    def step(p):
        with p.region("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"), p.region("aten::stack"):
            p.think(5 * MS)
        p.model()

    play(warpsight.folder, step)
    row = only(warpsight)
    assert row["id"] == "starved-input" and "loading data in …" in row["evidence"]


@pytest.mark.parametrize("hidden", ["copy", "grid"])
def test_what_runs_beside_other_work_costs_nothing(warpsight, hidden):
    def step(p):
        p.kernel("gemm", 2 * MS)
        times, launch = (p.gpu - 1900 * US, p.gpu - 100 * US), p.call("cudaLaunchKernel", "launch") | {"stream": 8}
        if hidden == "copy":
            p.stream.copy("HtoD", *times, bytes=8 * MB, source_memory="pageable", **launch)
        else:
            p.stream.kernel("scan", *times, **launch)

    play(warpsight.folder, step, before=lambda p: p.kernel("first", MS))
    assert ids(warpsight) == []


@pytest.mark.parametrize(
    "names",
    [[ELEMENTWISE.format("copy")] * 6, [ELEMENTWISE.format("a"), ELEMENTWISE.format("b")], ["a", "b", "c", "d"]],
    ids=["one kernel in a loop", "a pair", "unknown kernels without counters"],
)
def test_memory_traffic_with_nothing_known_to_fuse(warpsight, names):
    play(warpsight.folder, lambda p: [p.kernel(name, MS) for name in names])
    assert ids(warpsight) == []


def count(warpsight, names, dram, ns=10 * MS, steps=6, tuning=0):
    recording = Recording(warpsight.folder / "warpsight.data")
    p = Loop(recording.stream())
    for _ in range(tuning):
        p.kernel("tune", ns)
    p.loop(steps, lambda _: [p.kernel(name, ns) for name in names])
    sampler = recording.stream(role="sampler", counter_interval_ns=MS)
    for start in range(MS, p.gpu, MS):
        for name, value in {"sm_active": 100, "sm_issue": 20, "tensor_active": 0, "dram_busy": dram}.items():
            sampler.sample(f"gpu.{name}", start, start + MS, value)
    recording.write()


@pytest.mark.parametrize(
    ("names", "dram", "found"),
    [
        (["scale", "shift", "clamp"], 90, ["memory-bound"]),
        (["scale", "shift", "clamp"], 10, []),
        ([ELEMENTWISE.format(name) for name in "abc"], 10, []),
        (["gemv_q", "gemv_k", "flash_decode"], 90, []),
    ],
)
def test_counters_decide_what_is_memory_bound(warpsight, names, dram, found):
    count(warpsight, names, dram)
    rows = warpsight.table("findings")
    assert [row["id"] for row in rows] == found
    assert all("DRAM 90% busy" in row["evidence"] and "names" not in row["evidence"] for row in rows)


@pytest.mark.parametrize(
    ("dram", "ns", "verdict", "told"),
    [(10, 10 * MS, "latency-bound", True), (90, 10 * MS, "memory-bound", False), (10, 15 * US, "latency-bound", False)],
)
def test_the_overview_tells_of_long_latency_bound_kernels(warpsight, dram, ns, verdict, told):
    count(warpsight, ["norm"], dram, ns, steps=100 * MS // ns)
    (kernel,) = warpsight.table("kernels")
    assert kernel["verdict"] == verdict and kernel["confidence"] != "low"
    text = flowing(warpsight.run("report", env={"COLUMNS": 80, "LINES": 24}).stdout)
    assert ("No finding covers the 100% of the kernels' time that is latency-bound (record --pc" in text) == told


def test_a_compilers_tuning_is_not_told_again_as_latency_bound(warpsight):
    count(warpsight, ["norm"], 10, steps=10, tuning=15)
    text = flowing(warpsight.run("report", "--table", "findings").stdout)
    assert "60% of the kernels' time before the steady steps" in text and "latency-bound" not in text


def chase(warpsight, stalls, cubin="stalls"):
    def add_samples(p):
        code = add_cubin(warpsight.folder / "warpsight.data", cubin)
        for offset, reason, samples, not_issued in stalls:
            p.stream.stall("chase", offset, reason, samples, not_issued, 2 * MS, p.gpu, cubin=code)

    play(warpsight.folder, lambda p: (p.kernel("gemm", MS), p.kernel("chase", MS)), after=add_samples)


def test_a_stalled_line_costs_the_time_in_which_nothing_issued(warpsight):
    chase(warpsight, [(0xD0, "long_scoreboard", 8000, 6000), (0, "selected", 2000, 0)])
    row = only(warpsight)
    assert (row["id"], row["name"], row["per_step_ns"]) == ("stalled-line", "chase", 600 * US)
    assert f"stalls.cu:{marked('stalls.cu', 'chase')} has 80% of the samples of chase" in row["evidence"]
    assert "coalesce" in row["advice"]


@pytest.mark.parametrize(
    "stall",
    [("math_pipe_throttle", 8000, 6000), ("long_scoreboard", 8000, 100), ("long_scoreboard", 50, 50)],
    ids=["a full unit", "hidden by other warps", "few samples"],
)
def test_a_hot_line_that_is_no_fault(warpsight, stall):
    chase(warpsight, [(0xD0, *stall)])
    assert ids(warpsight) == []


def test_what_was_not_judged_names_its_flag(warpsight):
    chase(warpsight, [(0xD0, "long_scoreboard", 8000, 6000)], "stalls-no-lines")
    done = warpsight.run("report", "--table", "findings", "--format", "json")
    assert done.stdout.strip() == "[]" and "stalled lines (compile with -lineinfo)" in done.stderr
    assert "memory traffic (record --counters)" in flowing(warpsight.run("report", "--table", "findings").stdout)


def test_without_launches_idle_time_is_blamed_on_nothing(warpsight):
    recording = Recording(warpsight.folder / "warpsight.data")
    stream = recording.stream()
    for index in range(1, 200):
        stream.kernel("gemm", index * MS, index * MS + 50 * US, grid=(0, 0, 0))
    recording.write()
    text = flowing(warpsight.run("report", "--table", "findings").stdout)
    assert text.startswith("No findings") and "record --pc" in text
    assert "waits for the host (trace the runtime's calls too)" in text and "no launch shapes" in text


def test_queued_work_that_does_not_start_is_admitted(warpsight):
    def step(p):
        p.kernel("gemm", 3 * MS)
        p.gpu += MS
        p.kernel("softmax", MS)

    play(warpsight.folder, step)
    text = flowing(warpsight.run("report", "--table", "findings").stdout)
    assert text.startswith("No findings") and "the 20% of the time in which queued work did not start" in text


@pytest.mark.parametrize(
    ("reason", "ghz", "share", "words"),
    [
        ("thermal", 1.5, 25, "Heat held the clock down for 100% of the time, to 1.50 GHz on average from 2.00 GHz"),
        ("hardware", 1.0, 50, "protection"),
        ("power", 1.2, 25, "to keep to 300 W"),  # against the base clock of 1.6
        ("power", 1.7, None, None),
        ("thermal", 2.0, None, "the clock was never seen to be higher"),
        ("setting", 1.0, None, None),
        (None, 1.0, None, None),
    ],
)
def test_throttling(warpsight, reason, ghz, share, words):
    recording = Recording(warpsight.folder / "warpsight.data")
    p = Loop(recording.stream())
    p.think(199 * MS)
    p.loop(10, lambda _: p.kernel("gemm", 100 * MS))
    sampler = recording.stream(role="sampler", telemetry_interval_ns=100 * MS)
    for start in range(100 * MS, p.gpu, 100 * MS):
        times, loaded = (start, start + 100 * MS), start >= 200 * MS
        sampler.sample("gpu.sm_clock", *times, ghz * 1e9 if loaded else 2e9, "Hz")
        sampler.sample("gpu.power_limit", *times, 300, "W")
        for each in "power", "thermal", "hardware", "setting":
            sampler.sample("gpu.throttled", *times, 100 * (loaded and each == reason), subject=each)
    recording.write()
    if share is None:
        text = flowing(warpsight.run("report", "--table", "findings").stdout)
        assert text.startswith("No findings") and (words in text if words else "throttling" not in text)
    else:
        row = only(warpsight)
        assert row["id"] == "throttling" and words in row["evidence"]
        assert row["share_percent"] == pytest.approx(share, rel=0.01)


def job(warpsight, slow_ns, transfer_ns):
    """Four ranks compute for 4 ms and reduce. Rank 2 first loads data for `slow_ns`."""
    recording = Recording(warpsight.folder / "warpsight.data")
    ranks = [Loop(recording.stream(rank=rank)) for rank in range(4)]
    for rank, p in enumerate(ranks):
        p.stream.device(ordinal=rank)
    for _ in range(STEPS):
        end = ranks[0].host + slow_ns + 4010 * US + transfer_ns
        for rank, p in enumerate(ranks):
            with p.region("step"):
                with p.region("DataLoader"):
                    p.think(slow_ns * (rank == 2))
                p.kernel("gemm", 4 * MS)
                p.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", end - p.gpu)
                p.synchronize()
    recording.write()


def test_a_straggler_takes_the_waiting_out_of_communication(warpsight):
    job(warpsight, 3 * MS, 1 * MS)
    straggler, communication = warpsight.table("findings")
    assert (straggler["id"], straggler["rank"], communication["id"]) == ("straggler", 2, "exposed-communication")
    assert [straggler["per_step_ns"], communication["per_step_ns"]] == pytest.approx([3 * MS, MS], rel=0.03)
    assert "Rank 2 on node0" in straggler["evidence"] and "waits for data" in straggler["evidence"]
    assert "worst of 3 GPUs" in communication["evidence"]
    assert ids(warpsight, "--process", "rank:2") == ["starved-input", "exposed-communication"]


def test_ranks_in_step_have_none(warpsight):
    job(warpsight, 0, 200 * US)
    assert ids(warpsight) == []


@pytest.mark.parametrize(
    ("kernel", "device", "words"),
    [
        ("gemm", {}, "cudaGraphLaunch"),
        ("gemm", {"name": "AMD Instinct MI300X", "architecture": "gfx942"}, "hipGraphLaunch"),
        (ELEMENTWISE.format("add"), {}, "CUDA graph, with torch.compile"),
        (ELEMENTWISE.format("add"), {"architecture": "gfx942"}, "HIP graph, .* torch.cuda.graph"),
        ("loop_add_fusion", {}, "jax.jit"),
    ],
)
def test_advice_is_in_the_programs_words(warpsight, kernel, device, words):
    def begin(p):
        p.stream.device(**device)
        p.kernel(kernel, US)

    play(warpsight.folder, lambda p: programs.launch_bound(p, False), before=begin)
    assert re.search(words, only(warpsight)["advice"])


def test_short_graphs_are_not_told_to_become_graphs(warpsight):
    play(warpsight.folder, lambda p: (p.think(200 * US), p.replay(1, [("gemm", 20 * US)] * 3)))
    assert "capture several steps" in only(warpsight)["advice"]


def test_filters_choose_what_is_judged(warpsight):
    def step(p):
        with p.region("input"):
            p.upload(MS, 8 * MB, "pageable")
        programs.small_grid(p, False)

    play(warpsight.folder, step)
    assert ids(warpsight) == ["pageable-copies", "small-grid"]
    assert ids(warpsight, "--region", "input") == ["pageable-copies"]
    assert only(warpsight, "--name", "softmax_rows") == warpsight.table("findings")[1]
    late = warpsight.table("findings", "--from", "31ms")[0]
    assert (late["per_step_ns"], late["cost_ns"]) == (MS, 10 * MS)


def test_time_with_tracing_off_is_not_idle(warpsight):
    count = iter(range(40))

    def step(p):
        if (index := next(count)) % 10 == 0:
            p.stream.row("window", start=p.host, end=p.host, open=1)
        p.model()
        if index % 10 == 9:
            p.synchronize()
            p.stream.row("window", start=p.host, end=p.host, open=0)
            p.think(100 * MS)

    play(warpsight.folder, step, steps=40)
    assert ids(warpsight) == []


def test_estimates_under_a_budget_are_scaled_and_marked(warpsight):
    recording = Recording(warpsight.folder / "warpsight.data")
    p = Loop(recording.stream(budget="0.01"))

    def step(index):
        p.traced = index % 5 == 2
        p.columns = p.stream.draw(p.host, p.host + 2 * MS, 5) if p.traced else {}
        programs.small_grid(p, False)
        p.think(p.gpu - p.host)

    p.loop(100, step)
    recording.write()
    row = only(warpsight)
    assert row["estimated"] and row["per_step_ns"] == pytest.approx(750 * US, rel=0.06)
    assert re.search(r"1\. small-grid: ~7\d\d us a step, ~3\d% .* ran alone ~", flowing(warpsight.run("report").stdout))


def test_under_a_budget_untraced_replays_count_as_steps(warpsight):
    recording = Recording(warpsight.folder / "warpsight.data")
    p = Loop(recording.stream(budget="0.01"))

    def step(index):
        p.traced = index % 5 == 2
        p.columns = p.stream.draw(p.host, p.host + MS, 5) if p.traced else {}
        programs.small_kernels(p, False)
        p.think(p.gpu - p.host)

    p.loop(200, step, None)
    recording.write()
    assert only(warpsight)["per_step_ns"] == pytest.approx(FAULTS[programs.small_kernels], rel=0.06)


@pytest.mark.parametrize("each", [1000, 10], ids=["few steps", "more than an outline holds"])
def test_the_overview_samples_a_long_run_and_the_table_reads_it_all(warpsight, each):
    """Only the later half has the fault."""
    count, recording = 600_000, Recording(warpsight.folder / "warpsight.data")
    stream = recording.stream()
    stream.device()
    starts = MS + np.arange(count) * 105 * US
    stream.many("range", start=starts[::each], end=starts[each - 1 :: each], region=stream.region("step"), thread=100)
    grids = np.where(np.arange(count) < count // 2, 132, 33)
    shared = {"name": stream.string("scan"), "device": 1, "region": stream.region("step")}
    stream.many("work", start=starts, end=starts + 105 * US, launched=starts, grid_x=grids, **shared)
    recording.write()
    row = only(warpsight)
    assert not row["estimated"] and row["per_step_ns"] == pytest.approx(each / 2 * 75 * US, rel=0.001)
    assert re.search(r"1\. small-grid: ~3[678]\.?\d [mu]s a step, ~3[567]% ", warpsight.run("report").stdout)


@pytest.mark.parametrize(("columns", "lines"), [(120, 50), (120, 40), (80, 24), (50, 30)])
def test_the_overview_leads_with_them_and_fits(warpsight, columns, lines):
    def step(p):
        for fault in programs.starved_input, programs.small_grid, programs.pageable_copies, programs.memory_bound:
            fault(p, False)
        programs.exposed_communication(p, False)
        p.upload(2 * MS, 8 * MB, "pageable")
        p.kernel("softmax_rows", 3 * MS)
        p.kernel("scan", 2 * MS, grid=(1, 1, 1))
        p.synchronize()

    play(warpsight.folder, step)
    rows = warpsight.table("findings")
    text = warpsight.run("report", env={"COLUMNS": columns, "LINES": lines}).stdout
    assert len(text.splitlines()) < lines and max(map(len, text.splitlines())) <= columns
    assert len(rows) == 3 and text.index(f"1. {rows[0]['id']}: ") < text.index("\nkernel")
    if columns >= 80:
        assert rows[0]["advice"] in flowing(text) and "\nGPU " in text
    if columns == 120:
        assert rows[0]["evidence"] in flowing(text) and rows[0]["advice"] in flowing(text)
    assert all(row["advice"] in flowing(text) for row in rows) or "--table findings has all 3" in flowing(text)


def test_a_healthy_overview_says_so(warpsight):
    play(warpsight.folder, programs.healthy)
    assert "\nNo findings. Not judged: memory traffic (record --counters)" in warpsight.run("report").stdout
    assert "\nNo findings" in warpsight.run("report", env={"COLUMNS": 80, "LINES": 24}).stdout


@pytest.mark.parametrize(
    "name", ["_ZN4vllm26cross_device_reduce_1stageIfLi2EEEvPf", "void multimem_all_reduce_kernel<float, 16>(float*)"]
)
def test_a_custom_all_reduce_is_communication(warpsight, name):
    play(warpsight.folder, lambda p: (p.model(), p.kernel(name, MS, grid=(8, 1, 1))))
    assert ids(warpsight) == ["exposed-communication"]
    assert warpsight.table("breakdown")[0]["communication_ns"] == STEPS * MS


def test_names_stay_text(warpsight):
    name = b"=cmd|\x1b[2J\xff" + "é".encode() * 100

    def step(p):
        with p.region("\x1b]0;title\x07" * 30):
            p.kernel(name, MS, grid=(1, 1, 1))

    play(warpsight.folder, step)
    for args in (), ("--table", "findings"), ("--table", "findings", "--full-names"):
        text = warpsight.run("report", *args).stdout
        assert "small-grid" in text and "\x1b" not in text
    (row,) = csv.DictReader(io.StringIO(warpsight.run("report", "--table", "findings", "--format", "csv").stdout))
    assert row["evidence"].startswith("'=cmd") and row["evidence"].count("\ufffd") == 1
