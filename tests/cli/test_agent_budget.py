"""--budget and --detach on the simulated GPU, whose scripts launch a known amount of work."""

import collections
import struct

import pytest
from controlling import controlled
from recordings import Flag
from simulation import MS, both_interfaces, forks_beside_threads, record

STEPS = 4000
EAGER = f"repeat {STEPS} {{ push step repeat 9 {{ kernel often 10 }} kernel seldom 10 memset 8 pop }} sync"
GRAPH = "capture g { push layer repeat 49 { kernel node 10 } pop kernel last 10 } instantiate x g"


def weight(row):
    return struct.unpack("d", struct.pack("Q", row["weight"]))[0]


def scaled(recorded):
    counts = collections.Counter()
    for row in recorded.work:
        counts[row["name"] or row["type"]] += weight(row)
    return counts


def largest_stratum(recorded):
    """In launches. The last one is cut short at random, and so the estimate may be off by that many."""
    launches = collections.Counter(row["draw"] for row in recorded.work if row["flags"] & Flag.FIRST)
    return max(launches.values()), max(weight(row) for row in recorded.rows("draw"))


def assert_draws_are_sound(recorded):
    draws = {row["serial"]: row for row in recorded.rows("draw")}
    assert sorted(draws) == list(range(1, len(draws) + 1))
    for row in recorded.work:
        draw = draws[row["draw"]]
        assert row["weight"] == draw["weight"] and draw["start"] - MS <= row["launched"] <= draw["end"] + MS
    assert recorded.contents["complete"] and not recorded.contents["losses"]


@both_interfaces
def test_a_program_that_fits_is_traced_whole(warpsight, several):
    script = "repeat 30 { push step repeat 10 { kernel gemm 1000 } sync pop sleep-ms 20 }"
    recorded = record(warpsight, script, "--budget", "1%", several=several)
    assert recorded.places() == {"step/gemm": 300} and scaled(recorded) == {"gemm": 300}
    assert sum(row["call_class"] == "synchronize" for row in recorded.rows("call")) == 30
    assert recorded.programs[0]["facts"]["budget"] == "0.010000"
    assert_draws_are_sound(recorded)
    recorded.assert_whole()


@both_interfaces
def test_eager_work_is_drawn_and_weighted_and_every_range_is_kept(warpsight, several):
    recorded = record(warpsight, EAGER, "--budget", "1%", several=several)
    assert len(recorded.rows("range")) == STEPS and len(recorded.work) < 11 * STEPS
    assert {row["region"] for row in recorded.work} == {("step",)}
    assert_draws_are_sound(recorded)


def test_the_weights_add_up_to_the_work(warpsight):
    script = "repeat 150 { repeat 40 { repeat 9 { kernel often 10 } kernel seldom 10 } sleep-ms 1 } sync"
    recorded = record(warpsight, script, "--budget", "1%")
    counts = scaled(recorded)
    block, blocks = largest_stratum(recorded)
    assert blocks > 1 and len(recorded.work) < 40_000
    assert counts.total() == pytest.approx(60_000, abs=2 * block * blocks)
    assert counts["often"] / counts["seldom"] == pytest.approx(9, rel=0.01)


def test_replays_are_traced_whole_or_not_at_all_and_keep_their_names(warpsight):
    script = f"{GRAPH} repeat 300 {{ repeat 10 {{ launch x }} sync sleep-ms 2 }}"
    recorded = record(warpsight, script, "--budget", "1%")
    replays = collections.Counter(row["call"] for row in recorded.work)
    assert set(replays.values()) == {50} and 10 <= len(replays) < 1500
    assert set(recorded.places()) == {"layer/node", "last"}
    block, blocks = largest_stratum(recorded)
    assert scaled(recorded)["last"] == pytest.approx(3000, abs=2 * block * blocks)
    assert_draws_are_sound(recorded)


def test_two_graphs_in_turn_are_both_drawn(warpsight):
    graphs = " ".join(f"capture {g} {{ repeat 700 {{ kernel {g} 1 }} }} instantiate {x} {g}" for g, x in ("ax", "by"))
    recorded = record(warpsight, f"{graphs} repeat 700 {{ launch x launch y sleep-ms 2 }} sync", "--budget", "1%")
    drawn = collections.Counter(row["name"] for row in recorded.work if weight(row) > 1)
    assert min(drawn["a"], drawn["b"]) > 0


@pytest.mark.threaded
def test_eight_threads_share_one_budget(warpsight):
    script = "init threads 8 { repeat 100 { repeat 50 { kernel noise 1 } sleep-ms 1 } } join sync"
    recorded = record(warpsight, script, "--budget", "1%")
    assert 0 < len(recorded.work) < 40_000
    assert_draws_are_sound(recorded)


def test_a_budget_and_a_capture_range_combine(warpsight):
    script = "kernel no 10 push hot repeat 5 { kernel yes 10 } pop kernel no 10 push hot kernel yes 10 pop sync"
    recorded = record(warpsight, script, "--budget", "1%", "--capture-range", "hot")
    assert scaled(recorded) == {"yes": 6}
    assert_draws_are_sound(recorded)


@forks_beside_threads
def test_a_forked_child_has_a_budget_of_its_own(warpsight):
    recorded = record(warpsight, "push a pop fork { kernel child 10 sync } kernel parent 10 sync", "--budget", "1%")
    assert scaled(recorded) == {"child": 1, "parent": 1}


BUSY = "repeat {} {{ repeat 200 {{ kernel tiny 1 }} sleep-ms 1 }} sync state"


def test_a_budget_that_the_residue_exceeds_is_said_to_be_unmet(warpsight):
    recorded = record(warpsight, BUSY.format(4000), "--budget", "0.1%")
    assert recorded.stderr.count("can't be met") == 1 and "--detach" in recorded.notes
    assert 0 < len(recorded.work) < 0.2 * 200 * 4000


def test_detaching_finalises_between_draws_and_weighs_them_by_time(warpsight):
    recorded = record(warpsight, BUSY.format(3000), "--budget", "3%", "--detach")
    timed = [row for row in recorded.rows("draw") if row["doubt_ppm"]]
    assert len(timed) >= 2 and recorded.printed["finalizations"] >= len(timed) - 1
    assert {row["draw"] for row in recorded.work} >= {row["serial"] for row in timed[:-1]}
    assert_draws_are_sound(recorded)


def test_detaching_takes_the_classic_interface_of_a_cupti_that_has_both(warpsight):
    recorded = record(warpsight, BUSY.format(800), "--budget", "0.1%", "--detach", several=True)
    assert recorded.printed["finalizations"] >= 1 and "stays attached" not in recorded.notes
    assert_draws_are_sound(recorded)


def test_detaching_as_one_of_several_subscribers_spares_the_others(warpsight):
    script = f"other-subscribes Rival 1 {BUSY.format(800)}"
    recorded = record(warpsight, script, "--budget", "0.1%", "--detach", several=True)
    assert recorded.printed["forced_flushes"] == recorded.printed["finalizations"] == 0
    assert "stays attached despite --detach" in recorded.notes
    assert_draws_are_sound(recorded)


def test_a_program_with_graphs_is_never_detached(warpsight):
    recorded = record(warpsight, f"{GRAPH} launch x {BUSY.format(800)} launch x sync", "--budget", "0.1%", "--detach")
    assert recorded.printed["finalizations"] == 0 and "uses CUDA graphs" in recorded.notes


@pytest.mark.threaded
def test_a_program_that_launches_from_several_threads_is_never_detached(warpsight):
    script = "init threads 2 { repeat 700 { repeat 30 { kernel tiny 1 } sleep-ms 1 } } join sync state"
    assert record(warpsight, script, "--budget", "0.1%", "--detach").printed["finalizations"] == 0


@pytest.mark.threaded
def test_cupti_is_not_finalised_while_another_thread_waits_in_a_call(warpsight):
    """Its kernel comes once the credit is spent. Were it traced, the wait for its record would put finalising off."""
    busy = "repeat {} {{ repeat 200 {{ kernel tiny 1 }} sleep-ms 1 }}".format
    waiter = f"threads 1 {{ device 1 {busy(300)} kernel long {600_000 * MS} sync-stream }}"
    script = f"init {waiter} {busy(2500)} state exit 0"
    assert record(warpsight, script, "--budget", "0.1%", "--detach").printed["finalizations"] == 0


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--budget", "1"], "as in 1%"),
        (["--budget", "0%"], "from 0.01% to 100%"),
        (["--budget", "101%"], "from 0.01% to 100%"),
        (["--detach"], "needs --budget"),
        (["--budget", "1%", "--detach", "--pc"], "leave --detach out"),
    ],
)
def test_bad_budgets_are_refused(warpsight, options, advice):
    assert advice in warpsight.run("record", *options, "--", "true", status=2).stderr


def test_a_short_program_of_small_graphs_is_traced_whole(warpsight):
    recorded = record(warpsight, f"{GRAPH} repeat 100 {{ launch x }} sync", "--budget", "1%")
    assert scaled(recorded) == recorded.names() == {"node": 4900, "last": 100}


@pytest.mark.parametrize("first", ["--control", "--standby"])
def test_a_start_attaches_again_and_a_graph_captured_while_detached_is_said_to_be_unnamed(warpsight, first):
    script = f"init await-line {BUSY.format(1200)} {GRAPH} await-line push step launch x pop sync await-line"
    with controlled(warpsight, script, "--budget", "0.01%", "--detach", first) as run:
        run.ctl("start")
        run.step()
        run.ctl("stop")
        run.ctl("start")
        run.step()
        recorded = run.finish()
    assert recorded.printed["finalizations"] >= 1 and recorded.printed["subscribers"] == 0
    assert recorded.places()["step/node"] == 49 and "captured while CUPTI was detached is unnamed" in recorded.notes
