"""`record --pc` on the simulated GPU, whose kernels give known samples in real cubins."""

import fake_gpu
import pytest
from cubin_files import CUBINS, marked
from pc_scripts import LOAD, covered, gaps, kernel, module, sampled, samples, stored_cubins, warning
from recordings import STALLED
from simulation import MIB, both_interfaces
from test_report_lines import pick

MIX = "long_scoreboard@d0=70/60,wait@d0=20/5,non-user=5,dropped=3,unexplained=2"
CHASE, MEET = kernel("chase", 1000), kernel("meet", 2000)


@both_interfaces
def test_every_sample_is_on_its_line_or_accounted_for(warpsight, several):
    copy = f"long-copy 8 4096 {fake_gpu.length_for(700)}"
    script = f"{module('a', mix=MIX)} {kernel('chase', 10_000)} {copy} stalls a barrier@e0=100/100 {MEET} sync"
    run = sampled(warpsight, script, several=several)
    run.assert_whole()
    (totals,) = warpsight.table("sampling")
    assert pick(totals, "total samples non_user dropped unexplained excess") == [12_700, 11_000, 1200, 300, 200, 0]
    assert [pick(row, "kernel reason samples not_issued") for row in warpsight.table("stalls")] == [
        ["chase", STALLED + "long_scoreboard", 7000, 6000],
        ["chase", STALLED + "wait", 2000, 500],
        ["meet", STALLED + "barrier", 2000, 2000],
    ]
    lines = [[marked("stalls.cu", "chase"), 9000], [marked("stalls.cu", "barrier"), 2000]]
    assert [pick(row, "line samples") for row in warpsight.table("lines")] == lines
    listing = warpsight.run("annotate", "--no-sass", "--source-dir", CUBINS).stdout
    (hot,) = (line for line in listing.splitlines() if "mark: chase" in line)
    assert "100.0%" in hot and "9,000" in hot and "long_scoreboard leads with 77.8%" in listing
    assert "PCs: 12,700 samples, one in 262,144 cycles, 300 dropped" in run.stderr
    assert "a hardware buffer of 33.6 MB" in run.stderr and "next: warpsight annotate" in run.stderr


def test_graphs_are_sampled_like_eager_kernels_and_nothing_waits_for_the_gpu(warpsight):
    graph = f"capture g {{ {CHASE} {MEET} }} instantiate x g"
    run = sampled(warpsight, f"{LOAD} {graph} repeat 3 {{ launch x {CHASE} }} pc-state 0 sync")
    run.assert_whole()
    assert samples(run) == {"chase": 6000, "meet": 6000} and run.names() == {"chase": 6, "meet": 3}
    assert pick(run.printed, "sessions stops") == [1, 0]
    assert min(row["start"] for row in run.rows("wait")) > max(row["launched"] for row in run.kernels)


def test_samples_that_come_over_many_fetches_and_batches_are_counted_once(warpsight):
    wide = module("a", mix="wait@0+5000=90,dropped=10")
    run = sampled(warpsight, f"{wide} {kernel('chase', 450_000)} {kernel('meet', 50_000)} sync await-writing")
    run.assert_whole()
    assert samples(run) == {"chase": 405_000, "meet": 45_000} and set(samples(run, "offset").values()) == {90}
    assert pick(warpsight.table("sampling")[0], "total dropped unexplained") == [500_000, 50_000, 0]
    assert len({row["start"] for row in run.rows("stall")}) > 1


def test_the_period_and_the_buffer_reach_the_hardware(warpsight):
    run = sampled(warpsight, f"{LOAD} {CHASE} sync pc-state 0", "--pc --pc-period 2^16 --pc-buffer 2M")
    assert pick(run.printed, "period_cycles buffer_bytes") == [2**16, 2 * MIB] and samples(run) == {"chase": 4000}
    assert warpsight.table("sampling")[0]["period_cycles"] == 2**16


def test_kernels_too_brief_for_a_sample_get_advice(warpsight):
    run = sampled(warpsight, f"{LOAD} kernel chase 500 sync")
    assert "no PC samples: the kernels ran too briefly" in run.stderr and not stored_cubins(run)


def test_only_sampled_cubins_are_stored_and_once_for_all_processes(warpsight):
    idle = f"{module('b', 'softmax')} {module('c', 'stalls-no-lines')}"
    process = f"{idle} {LOAD} {CHASE} sync"
    run = sampled(warpsight, f"fork {{ {process} }} {process}")
    run.assert_whole()
    assert list(samples(run, "pid").values()) == [1000, 1000]
    (checksum,) = samples(run, "cubin")
    assert stored_cubins(run) == [f"{int(checksum):016x}.cubin.zst"]


def test_each_gpu_is_sampled_but_one_that_runs_no_kernel_is_left_alone(warpsight):
    script = f"{LOAD} {CHASE} device 1 {module('b')} {MEET} sync device 2 {module('c')} memset 8 sync pc-state 2"
    run = sampled(warpsight, f"{script} device 0 sync", CUDA_VISIBLE_DEVICES="0,1,2")
    run.assert_whole()
    assert run.printed["sessions"] == 0
    assert [pick(row, "device total samples") for row in warpsight.table("sampling")] == [
        [0, 1000, 1000],
        [1, 2000, 2000],
    ]


def test_a_context_is_drained_before_it_dies_and_its_successor_is_set_up(warpsight):
    run = sampled(warpsight, f"{LOAD} {CHASE} destroy-context {LOAD} {MEET} sync pc-state 0")
    run.assert_whole()
    assert samples(run) == {"chase": 1000, "meet": 2000} and run.printed["sessions"] == 2
    assert len(stored_cubins(run)) == 1


def test_a_second_context_on_a_gpu_is_a_gap_until_the_first_is_destroyed(warpsight):
    first = f"new-context p {LOAD} {CHASE} sync"
    second = f"new-context q {module('b')} {kernel('missed', 1000)} sync"
    run = sampled(warpsight, f"{first} {second} context p destroy-context context q {MEET} sync")
    assert samples(run) == {"chase": 1000, "meet": 2000} and "one context at a time" in warning(run)
    assert [covered(run, gap) for gap in gaps(run)] == [["missed"]]
    assert run.names() == {"chase": 1, "missed": 1, "meet": 1}


def test_a_module_in_two_contexts_unloaded_from_one_and_replaced_keeps_its_own_lines(warpsight):
    """The two cubins have one size, for which CUPTI's own checksum would be the same."""
    twin = warpsight.folder / "twin.cubin"
    twin.write_bytes((CUBINS / "stalls.cubin").read_bytes().replace(b"stalls.cu\0", b"others.cu\0"))
    script = f"""device 1 {module("b")} device 0 {LOAD} {CHASE} sync unload a
        module c {twin} stalls c long_scoreboard@d0=100 {kernel("chase", 2000)} sync unload c
        device 1 stalls b long_scoreboard@d0=100 {kernel("chase", 4000)} sync"""
    run = sampled(warpsight, script)
    run.assert_whole()
    line = marked("stalls.cu", "chase")
    assert {row["place"]: row["samples"] for row in warpsight.table("lines")} == {
        f"stalls.cu:{line}": 5000,
        f"others.cu:{line}": 2000,
    }


def test_cubins_beyond_the_memory_limit_cost_their_lines_and_no_samples(warpsight):
    large = warpsight.folder / "large.cubin"
    large.write_bytes((CUBINS / "stalls.cubin").read_bytes().ljust(MIB + 1, b"\0"))
    script = f"module b {large} stalls b barrier@e0=100 {MEET} {LOAD} {CHASE} sync"
    run = sampled(warpsight, script, "--pc --buffer-limit 1M")
    assert "--buffer-limit" in warning(run) and len(stored_cubins(run)) == 1
    places = [["0x00e0", 2000], [f"stalls.cu:{marked('stalls.cu', 'chase')}", 1000]]
    assert [pick(row, "place samples") for row in warpsight.table("lines")] == places


@pytest.mark.parametrize(
    ("window", "opens", "closes"), [("wanted", "push wanted", "pop"), ("cuda", "profiler-start", "profiler-stop")]
)
def test_only_what_is_launched_in_a_capture_range_is_sampled(warpsight, window, opens, closes):
    outside = kernel("outside", 1000)
    script = f"{LOAD} {outside} repeat 2 {{ {opens} {CHASE} {closes} {outside} }} sync"
    run = sampled(warpsight, script, f"--pc --capture-range {window}")
    run.assert_whole()
    assert samples(run) == {"chase": 2000} and run.names() == {"chase": 2}


def test_sampling_begins_after_a_delay(warpsight):
    run = sampled(warpsight, f"{LOAD} {CHASE} sync sleep-ms 300 await-writing {MEET} sync", "--pc --delay 300ms")
    run.assert_whole()
    assert samples(run) == {"meet": 2000} | ({"chase": 1000} if "chase" in run.names() else {})


def test_a_graph_that_first_ran_within_the_delay_has_samples_after_it(warpsight):
    script = f"{LOAD} capture g {{ {MEET} }} instantiate x g launch x sync sleep-ms 500 await-writing launch x sync"
    run = sampled(warpsight, script, "--pc --delay 500ms")
    run.assert_whole()
    assert samples(run) == {"meet": 2000 * run.names()["meet"]}


def test_sampling_ends_with_the_duration(warpsight):
    script = f"{LOAD} push r repeat 50 {{ {kernel('k#', 1000)} sync sleep-ms 10 }} await-library {MEET} pc-state 0"
    run = sampled(warpsight, script, "--pc --capture-range r --duration 200ms")
    counts = samples(run)
    assert set(counts.values()) == {1000} and not gaps(run) and not run.printed["running"]
    assert len(set(run.names()) ^ set(counts)) <= 1, "only the launch that meets the end may be in one alone"


def test_with_counters_too_the_pcs_get_the_hardware(warpsight):
    run = sampled(warpsight, f"{LOAD} {CHASE} sync", "--pc --counters", FAKE_MACHINE=warpsight.folder / "machine")
    assert "the PCs get the hardware" in run.notes and samples(run) == {"chase": 1000} and not gaps(run)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        *(
            (f"--pc --pc-period={bad}", "a power of two")
            for bad in ("1000", "0", "16", "2^32", "2^", "2^99", "-64", "")
        ),
        *((f"--pc --pc-buffer={bad}", "from 1M to 4095M") for bad in ("0", "64K", "4G")),
        ("--pc --pc-buffer=much", "'much'"),
        ("--pc-period=64", "--pc-period needs --pc"),
        ("--pc-buffer=1M", "--pc-buffer needs --pc"),
        ("--pc-region=", "needs the name"),
        ("--pc-region=a --pc-region=b", "given twice"),
    ],
)
def test_a_bad_value_is_refused_before_the_program_runs(warpsight, options, advice):
    run = sampled(warpsight, "say ran", options, status=2)
    assert advice in run.stderr and not run.stdout and not run.folder.exists()
