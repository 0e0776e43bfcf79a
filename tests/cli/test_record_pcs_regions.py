"""`record --pc-region`: regions whose samples are exact, amid graph captures and other threads."""

import pytest
from pc_scripts import LOAD, assert_trace_whole, covered, gaps, kernel, module, sampled, samples, scoped, warning
from test_report_lines import pick

ONLY, BOTH = "--pc-region r", "--pc --pc-region r"
IN, OUT = kernel("in", 1000), kernel("out", 3000)
STALLS = "stalls a long_scoreboard@d0=100"


@pytest.mark.parametrize("options", [ONLY, BOTH])
@pytest.mark.parametrize(
    "region",
    [
        f"push r {IN} {IN} pop",
        f"start s r {IN} {IN} end s",
        f"push-in library r {IN} {IN} pop-in library",
        f"push r push r {IN} pop push other pop {IN} pop",
        f"start s r push r {IN} end s {IN} pop",
    ],
    ids=["pushed", "started", "in a domain", "nested", "overlapping"],
)
def test_a_region_has_its_own_samples_and_no_others(warpsight, options, region):
    run = sampled(warpsight, f"{LOAD} {OUT} repeat 2 {{ {region} {OUT} }} sync pc-state 0", options)
    run.assert_whole()
    assert scoped(run) == {"r/in": 4000} | ({"/out": 9000} if options == BOTH else {})
    assert run.printed["sessions"] == 1 and run.names() == {"in": 4, "out": 3}
    (totals,) = (row for row in warpsight.table("sampling") if row["scope"] == "r")
    assert pick(totals, "total samples") == [4000, 4000]


def test_a_kernel_that_stalls_otherwise_in_the_region_is_told_apart_exactly(warpsight):
    chase = kernel("chase", 1000)
    sampled(warpsight, f"{LOAD} {chase} push r stalls a wait@d0=100 {chase} pop {STALLS} {chase} sync", BOTH)
    rows = warpsight.table("stalls", "--region", "r")
    assert [pick(row, "stall samples estimated") for row in rows] == [["wait", 1000, False]]


def test_a_region_may_open_before_cuda_starts_and_never_close(warpsight):
    run = sampled(warpsight, f"push r {LOAD} {IN} sync", ONLY)
    assert scoped(run) == {"r/in": 1000} and not gaps(run)


def test_a_region_that_never_opens_takes_no_hardware_and_is_asked_after(warpsight):
    run = sampled(warpsight, f"{LOAD} push other {OUT} pop push r pop sync pc-state 0", ONLY)
    run.assert_whole()
    assert run.printed["sessions"] == 0 and "no kernel was launched within a region named by" in run.stderr


def test_a_graph_that_first_ran_before_the_region_has_samples_in_it(warpsight):
    run = sampled(warpsight, f"{LOAD} capture g {{ {IN} }} instantiate x g launch x push r launch x pop sync", ONLY)
    run.assert_whole()
    assert scoped(run) == {"r/in": 1000} and run.names() == {"in": 2}


def test_a_region_covers_all_threads_and_gpus(warpsight):
    other = f"threads 1 {{ device 1 {module('b')} {kernel('far', 2000)} }} join"
    run = sampled(warpsight, f"{LOAD} push r {IN} {other} pop {OUT} sync", ONLY)
    run.assert_whole()
    assert scoped(run) == {"r/in": 1000, "r/far": 2000}


@pytest.mark.parametrize(
    ("script", "inside"),
    [
        (f"push r {IN} capture g {{ {OUT} }} pop instantiate x g launch x", 1000),
        (f"push r capture g {{ {IN} }} instantiate x g launch x launch x pop {OUT}", 2000),
        (f"push r {IN} capture g {{ pop {OUT} }} instantiate x g launch x", 1000),
    ],
    ids=["around", "around its launches too", "ending within"],
)
@pytest.mark.parametrize("options", [ONLY, BOTH])
def test_a_region_does_not_break_a_capture(warpsight, options, script, inside):
    run = sampled(warpsight, f"{LOAD} {script} sync", options)
    run.assert_whole()
    assert scoped(run) == {"r/in": inside} | ({"/out": 3000} if options == BOTH else {})


def test_a_region_that_opens_within_a_capture_is_an_ordinary_one(warpsight):
    script = f"{LOAD} {OUT} capture g {{ push r {OUT} }} pop instantiate x g launch x push r {IN} pop"
    run = sampled(warpsight, script, BOTH)
    assert scoped(run) == {"/out": 6000, "r/in": 1000} and "put it around the graph's launch" in warning(run)


def test_what_goes_unsampled_during_another_threads_capture_is_a_gap(warpsight):
    capturer = "threads 1 { capture g { raise c kernel node 10 await d } }"
    run = sampled(warpsight, f"{LOAD} {capturer} await c {OUT} sync-stream raise d join {IN} sync")
    assert samples(run) == {"in": 1000} and [covered(run, gap) for gap in gaps(run)] == [["out"]]


def test_a_launch_that_the_gpu_keeps_waiting_goes_ahead(warpsight):
    """The region's end waits for a long kernel, which might itself be waiting for the other thread's launch."""
    long, late = kernel("long", 3_200_000), f"threads 1 {{ stream 8 {STALLS} sleep-ms 300 kernel late 10 }}"
    run = sampled(warpsight, f"{LOAD} push r {long} {late} pop join sync", ONLY)
    by_name = {row["name"]: row for row in run.kernels}
    assert by_name["late"]["start"] < by_name["long"]["end"] and "started or stopped late" in warning(run)
    assert scoped(run) == {"r/long": 3_200_000}


@pytest.mark.threaded
@pytest.mark.parametrize("options", [ONLY, BOTH])
def test_eight_threads_launch_and_load_while_regions_open_and_close(warpsight, options):
    """The fake aborts if a stop meets another thread's call."""
    launcher = f"threads 8 {{ {STALLS} until-joined {{ {kernel('tick', 10)} copy 1 64 sleep-ms 1 }} }}"
    loader = f"threads 1 {{ until-joined {{ {module('b', 'softmax')} unload b sleep-ms 1 }} }}"
    regions = f"repeat 20 {{ push r {IN} pop sleep-ms 2 }}"
    run = sampled(warpsight, f"mark begin {LOAD} {launcher} {loader} {regions} join sync pc-state 0", options)
    run.assert_whole()
    counts = scoped(run)
    assert counts.pop("r/in") == 20_000 and set(counts) <= ({"r/tick", "/tick"} if options == BOTH else {"r/tick"})
    assert sum(counts.values()) + 20_000 == run.printed["samples"]
    assert options == ONLY or sum(counts.values()) == 10 * run.names()["tick"]


@pytest.mark.threaded
def test_contexts_come_and_go_on_one_gpu_while_regions_open_on_another(warpsight):
    cycle = f"threads 1 {{ device 1 repeat 20 {{ {module('b')} {kernel('far', 100)} destroy-context }} }}"
    run = sampled(
        warpsight, f"mark begin {LOAD} {cycle} repeat 20 {{ push r {IN} pop }} join", f"{BOTH} --pc-buffer 1M"
    )
    assert samples(run) == {"in": 20_000, "far": 2000} and not gaps(run)
    assert_trace_whole(run, {"in": 20, "far": 20})
