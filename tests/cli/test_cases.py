"""What the programs of examples/cases showed: on their recordings from a GPU, and on programs that imitate them."""

import json
import re

import pytest
from conftest import ROOT
from monitors import Monitor
from simulation import record
from stepped_programs import US, program

CASES = {path.stem: path for path in (ROOT / "tests" / "cli" / "h100-cases").glob("*.data")}
MS = 1000 * US


def diff(warpsight, a, b):
    return json.loads(warpsight.run("diff", "--format", "json", a, b).stdout)


def findings(warpsight, path):
    return warpsight.table("findings", "-i", path)


# The times of a step are those that the programs printed. One of generate's is 48 tokens.
@pytest.mark.parametrize(
    ("case", "before_ms", "after_ms"),
    [("generate", 408.4 / 48, 175.6 / 48), ("train", 20.69, 12.95), ("triton_norms", 2.462, 0.348)],
)
def test_diff_agrees_with_the_programs_own_clock(warpsight, case, before_ms, after_ms):
    (verdict,) = diff(warpsight, CASES[case], CASES[f"{case}-mended"])["verdict"]
    assert (verdict["verdict"], verdict["per"]) == ("faster", "step")
    assert [verdict["a_ns"], verdict["b_ns"]] == pytest.approx([before_ms * MS, after_ms * MS], rel=0.07)


@pytest.mark.parametrize("case", ["generate", "train"])
def test_the_time_at_stake_is_what_the_remedy_gains(warpsight, case):
    paths = CASES[case], CASES[f"{case}-mended"]
    before, after = (sum(row["per_step_ns"] for row in findings(warpsight, path)) for path in paths)
    (verdict,) = diff(warpsight, *paths)["verdict"]
    assert before - after == pytest.approx(verdict["a_ns"] - verdict["b_ns"], rel=0.15)


def test_a_cold_compile_cache_changes_neither_steps_nor_findings(warpsight):
    warm, cold = CASES["train"], CASES["train-cold"]
    assert (
        warpsight.table("summary", "-i", cold)[0]["kernels"] > 4 * warpsight.table("summary", "-i", warm)[0]["kernels"]
    )
    (verdict,) = diff(warpsight, warm, cold)["verdict"]
    assert (verdict["verdict"], verdict["per"]) == ("noise", "step")
    assert verdict["b_ns"] == pytest.approx(20.56 * MS, rel=0.02)
    assert {row["id"] for row in findings(warpsight, cold)} == {"pageable-copies", "synchronisation"}


def test_the_overview_says_how_to_leave_out_a_compilers_tuning(warpsight):
    def overview(*arguments):
        return " ".join(warpsight.run("report", "-i", *arguments).stdout.split())

    def leading(*arguments):
        return {row["name"] for row in warpsight.table("kernels", "-i", *arguments)[:3]}

    (start,) = re.findall(r"before the steady steps \(--from (\S+) leaves", overview(CASES["train-cold"]))
    assert leading(CASES["train-cold"], "--from", start) == leading(CASES["train"]) != leading(CASES["train-cold"])
    assert "before the steady" not in overview(CASES["train"]) + overview(CASES["train-cold"], "--from", start)


def test_idle_time_that_a_remedy_removes_is_no_noise(warpsight):
    totals = {row["name"]: row for row in diff(warpsight, CASES["train"], CASES["train-mended"])["totals"]}
    assert totals["GPU idle"]["verdict"] == totals["GPU waiting for the host"]["verdict"] == "faster"


def test_a_compiled_loop_has_the_lines_of_its_script_and_of_inductors_modules(warpsight):
    path = CASES["train-stacks"]
    rows = warpsight.table("stacks", "-i", path)
    named = [row for row in rows if re.fullmatch(r"(train|c\w{7}…)\.py:\d+", row["place"])]
    assert sum(row["share_percent"] for row in named) > 99
    advice = "Backward work has no line of yours"
    assert advice in warpsight.run("report", "-t", "stacks", "-i", path).stdout
    assert advice not in warpsight.run("report", "-t", "stacks", "-i", path, "--name", "AUnary").stdout


def test_the_training_loop_is_compiled(warpsight):
    assert any(row["name"].startswith("triton_") for row in warpsight.table("kernels", "-i", CASES["train"]))


def test_launches_between_graphs_get_their_own_remedy(warpsight):
    eager, graphed = (findings(warpsight, CASES[name])[0] for name in ("generate", "generate-mended"))
    assert eager["id"] == graphed["id"] == "launch-bound"
    assert "as one CUDA graph" in eager["advice"] and "in graphs already" in graphed["advice"]


def test_the_overview_leaves_out_the_launcher_and_the_libraries_regions(warpsight):
    path = CASES["train"]
    text = warpsight.run("report", "-i", path, env={"COLUMNS": 110, "LINES": 60}).stdout
    assert len(warpsight.table("processes", "-i", path)) == 3 and "\nprocess" not in text
    assert (
        any(row["path"].startswith("NCCL:") for row in warpsight.table("regions", "-i", path)) and "NCCL:" not in text
    )


def test_a_narrow_overview_without_findings_names_the_next_step(warpsight):
    text = warpsight.run("report", "-i", CASES["triton_norms"], env={"COLUMNS": 80}).stdout
    assert "record with --counters, then with --pc" in text


def pausing(folder, pauses, ms=500, scale=1):
    with program(folder) as run:
        run.loop(40, lambda index: (run.think(ms * MS * (index in pauses)), run.model(scale=scale), run.synchronize()))
    return folder


@pytest.mark.parametrize(("pauses", "kept"), [({20}, False), ({20, 30}, False), ({10, 20, 30}, True)])
def test_one_or_two_pauses_are_set_aside_and_named_and_more_are_the_program(warpsight, pauses, kept):
    plain, paused = pausing(warpsight.folder / "a", ()), pausing(warpsight.folder / "b", pauses)
    tables = diff(warpsight, plain, paused)
    (verdict,) = tables["verdict"]
    assert (verdict["a_ns"] == verdict["b_ns"]) != kept
    assert any(f"in {len(pauses)} step" in row["text"] for row in tables["remarks"]) != kept
    text = warpsight.run("report", "-t", "findings", "-i", paused).stdout
    assert ("the program paused" in " ".join(text.split())) != kept
    assert warpsight.table("spread", "-i", paused)[0]["max_ns"] > 500 * MS
    assert sum(row["pause"] for row in warpsight.table("steps", "-i", paused)) == (0 if kept else len(pauses))


def test_two_long_pauses_count_against_three_short_ones(warpsight):
    three, two = pausing(warpsight.folder / "a", {10, 20, 30}, 200), pausing(warpsight.folder / "b", {15, 25}, 300)
    (verdict,) = diff(warpsight, three, two)["verdict"]
    assert verdict["a_ns"] == pytest.approx(verdict["b_ns"], rel=0.001)


def test_the_limit_doubts_a_run_whose_slow_steps_pass_for_warm_up(warpsight):
    for name, slow in ("a", 1), ("b", 19):
        with program(warpsight.folder / name) as run:
            run.loop(40, lambda index, slow=slow: (run.model(scale=3 if index < slow else 1), run.synchronize()))
    assert "Passed, in doubt: B's steady steps" in warpsight.run("diff", "--fail-above", "5%", "a", "b").stdout
    assert "Passed: B is not slower" in warpsight.run("diff", "--fail-above", "5%", "b", "a").stdout


@pytest.mark.parametrize(
    ("a", "b", "status", "words"),
    [
        ("n", "p", 0, "Passed, in doubt: with its pauses"),
        ("nnn", "npn", 0, "Passed, in doubt: with its pauses"),
        ("nnn", "ppp", 3, "Failed: every run of B pauses"),
        ("ppp", "lll", 3, "Failed: every run of B pauses"),
        ("ppp", "lpl", 0, "Passed, in doubt: with its pauses"),
        ("nnn", "ttt", 3, "Failed: "),
        ("ttt", "ttt", 0, "Passed: B is not slower"),
        ("fln", "sss", 3, "Failed: B is slower"),
        ("www", "ppp", 0, "Passed, in doubt: with its pauses"),
        ("ppp", "ppp", 0, "Passed: B is not slower"),
        ("ppp", "nnn", 0, "Passed: B is not slower"),
    ],
)
def test_the_limit_counts_pauses_that_every_run_has(warpsight, a, b, status, words):
    """By letter: none, a pause, a longer one, three, one in warm-up, three short ones, and slower kernels."""
    kinds = {"n": [()], "p": [{20}], "l": [{20}, 900], "t": [{10, 20, 30}], "w": [{0}, 700], "f": [{10, 20, 30}, 40]}
    kinds["s"] = [(), 0, 2]
    sides = [
        [pausing(warpsight.folder / f"{side}{at}", *kinds[letter]) for at, letter in enumerate(letters)]
        for side, letters in (("a", a), ("b", b))
    ]
    assert words in warpsight.run("diff", "--fail-above", "5%", *sides[0], "vs", *sides[1], status=status).stdout


@pytest.mark.parametrize(("ms", "phase", "status"), [(500, "steady", 3), (2, "cut", 0)])
def test_a_last_range_without_kernels_is_a_stub_unless_it_is_a_pause(warpsight, ms, phase, status):
    for name in "b0", "b1":
        with program(warpsight.folder / name) as run:
            run.loop(41, lambda index: (run.model(), run.synchronize()) if index < 40 else run.think(ms * MS))
    last = warpsight.table("steps", "-i", "b0")[-1]
    assert (last["step"], last["phase"], last["pause"]) == (41, phase, phase == "steady")
    plain = [pausing(warpsight.folder / name, ()) for name in ("a0", "a1")]
    warpsight.run("diff", "--fail-above", "5%", *plain, "vs", "b0", "b1", status=status)
    assert findings(warpsight, "b0") == findings(warpsight, plain[0])


@pytest.mark.parametrize("paused", [20, 39, 40], ids=["in the middle", "in the last step", "in a range of its own"])
def test_a_pause_after_a_steps_kernels_hides_no_finding(warpsight, paused):
    def step(index):
        if index < 40:
            run.model()
            run.synchronize()
        run.think(500 * MS * (index == paused))

    with program(warpsight.folder / "b") as run:
        run.loop(max(40, paused + 1), step)
    (plain,), (found,) = findings(warpsight, pausing(warpsight.folder / "a", ())), findings(warpsight, "b")
    assert (found["id"], found["share_percent"]) == (plain["id"], pytest.approx(plain["share_percent"], abs=0.5))
    text = " ".join(warpsight.run("report", "-i", "b").stdout.split())
    assert "No finding covers 500 ms in which the program paused" in text


@pytest.mark.parametrize("columns", [80, 120])
def test_the_overview_tells_of_time_that_no_finding_covers(warpsight, columns):
    def overview(path):
        return " ".join(warpsight.run("report", "-i", path, env={"COLUMNS": columns, "LINES": 24}).stdout.split())

    def shared(_):
        run.gpu += 4 * MS
        run.model()
        run.synchronize()
        run.think(MS)

    with program(warpsight.folder / "shared") as run:
        run.loop(40, lambda index: (run.kernel("first", 100 * US), shared(index)))
    text = overview(warpsight.folder / "shared")
    assert " 1. " in text and "of the time in which queued work did not start" in text
    assert "No finding covers 500 ms in which the program paused" in overview(pausing(warpsight.folder / "b", {20}))
    assert "No finding covers" not in overview(pausing(warpsight.folder / "a", ()))


def test_a_models_backward_pass_is_no_step_of_its_own(warpsight):
    def step(_):
        with run.region("Net"):
            run.model()
        with run.region("backward"), run.region("Net"):
            run.model(scale=2)
            run.kernel("reduce", 10 * US)

    with program(warpsight.folder / "warpsight.data") as run:
        run.loop(20, step, None)
    (spread,) = warpsight.table("spread")
    assert (spread["steps"], spread["marker"], spread["p50_ns"]) == (20, "Net", run.ends[10] - run.ends[9])


@pytest.mark.parametrize("flushes", [100, 0], ids=["inductor", "triton"])
@pytest.mark.parametrize("growth", [0, 3], ids=["regular", "irregular"])
def test_a_short_loop_is_found_after_a_compiler_has_tuned_its_kernels(warpsight, flushes, growth):
    for name, scale in ("a", 2), ("b", 1):
        with program(warpsight.folder / name) as run:
            for turn, tuned in enumerate(["embed", "softmax", "loss"] * 12):
                for kernel in ["flush"] * flushes + ["flush", tuned] * (105 + growth * (turn * turn % 37)):
                    run.kernel(kernel, 20 * US)
                run.synchronize()
                run.think(500 * MS)
            run.loop(43, lambda _, scale=scale: (run.model(27, scale), run.synchronize()), None)
    (spread,) = warpsight.table("spread", "-i", "b")
    assert (spread["steps"], spread["p50_ns"]) == (43, run.ends[10] - run.ends[9])
    tables = diff(warpsight, "a", "b")
    assert (tables["verdict"][0]["verdict"], tables["verdict"][0]["per"]) == ("faster", "step")
    assert any("seems to tune" in row["text"] for row in tables["remarks"])


@pytest.mark.parametrize("solver", [["stencil", "halo", "reduce"], ["stencil", "halo"], ["gemm"]], ids="-".join)
def test_a_short_last_loop_does_not_displace_a_solver(warpsight, solver):
    with program(warpsight.folder / "warpsight.data") as run:
        run.loop(1500, lambda _: [run.kernel(name, 500 * US) for name in solver], None)
        run.loop(10, lambda _: run.model(8, 0.01), None)
    assert warpsight.table("spread")[0]["steps"] == pytest.approx(1500, abs=20)


def test_steps_that_take_turns_in_one_kernel_are_steps_of_their_own(warpsight):
    def token(index):
        run.kernel(f"append_{index % 2}", 5 * US)
        run.model(layers=10)

    with program(warpsight.folder / "warpsight.data") as run:
        run.loop(40, token, None)
    assert warpsight.table("spread")[0]["steps"] == 40


@pytest.mark.parametrize(
    ("names", "read"),
    [
        ([f"TSL:XlaModule:#hlo_module=jit_f,program_id={number}#" for number in (7, 8)], "XlaModule jit_f"),
        (["TSL:Thunk:#name=jit(f)/sum[0,1],hlo_op=fusion.1#"], "Thunk jit(f)/sum[0,1] fusion.1"),
        ([f"TSL:Thunk:#hlo_op=dot.1,unique_hlo_op_id={number << 32}#" for number in (1, 2)], "Thunk dot.1"),
        (["TSL:Odd:#no key#"], "TSL:Odd:#no key#"),
        (["mine:#a=b#"], "mine:#a=b#"),
    ],
)
def test_the_names_of_xla_are_read_without_their_numbers(warpsight, names, read):
    with program(warpsight.folder / "warpsight.data") as run:
        for name in names:
            with run.region(name):
                run.kernel("fusion", US)
    assert [(row["path"], row["kernels"]) for row in warpsight.table("regions")] == [(read, len(names))]


def test_options_and_the_monitor_know_xla_by_the_names_of_the_reports(warpsight):
    def module(name, number, then=""):
        return f"push-in TSL XlaModule:#hlo_module={name},program_id={number}## kernel k 10 sync {then} pop-in TSL "

    script = "init " + module("jit_f", 1) + module("jit_g", 2) + module("jit_f", 3, "sleep-ms 300")
    assert len(record(warpsight, script, "--capture-range", "XlaModule jit_f").kernels) == 2
    with Monitor(warpsight, "--live-folder", "own") as monitor:
        recorded = record(warpsight, script, "--dump-on", "XlaModule jit_f>200ms", "--live-folder", "own")
        page = monitor.ended()
    assert "XlaModule jit_f" in recorded.stderr and "over its limit of 200 ms" in recorded.stderr
    assert page.by("region", "region_kernel_runs_total") == {"XlaModule jit_f": 2, "XlaModule jit_g": 1}
