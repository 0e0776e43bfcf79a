"""--capture-range, --delay and --duration on the simulated GPU."""

import pytest
from simulation import MS, SECOND, both_interfaces, length, record

KERNELS = 1 << 10  # in the kinds that the fake CUPTI reports: CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL


def edges(recorded):
    return [row["open"] for row in recorded.rows("window")]


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("trigger", "start", "stop"), [("cuda", "profiler-start", "profiler-stop"), ("hot", "push hot", "pop")]
)
@both_interfaces
def test_twenty_windows_while_eight_threads_launch(warpsight, several, trigger, start, stop):
    noise = "threads 8 { stream 8 until-joined { repeat 10 { kernel noise 10 } sleep-ms 1 } }"
    window = f"kernel outside 10 {start} repeat 50 {{ kernel inside 10 }} sleep-ms 2 {stop} sleep-ms 1"
    script = f"init {noise} repeat 20 {{ {window} }} join sync"
    recorded = record(warpsight, script, "--capture-range", trigger, several=several)
    names = recorded.names()
    assert (names["inside"], names["outside"]) == (1000, 0) and names["noise"] > 0
    assert edges(recorded) == [0] + [1, 0] * 20
    recorded.assert_whole()


def test_a_named_range_counts_nested_started_and_in_a_domain(warpsight):
    script = """kernel no 10 push hot push hot pop kernel nested 10 pop kernel no 10 push hotter kernel no 10 pop
                start r hot kernel started 10 end r push-in lib hot kernel domain 10 pop-in lib kernel no 10 sync"""
    recorded = record(warpsight, script, "--capture-range", "hot")
    assert list(recorded.places()) == ["hot/nested", "hot/started", "lib:hot/domain"]
    recorded.assert_whole()


def test_work_belongs_to_the_window_of_its_launch(warpsight):
    script = f"kernel before {50 * MS} profiler-start kernel within {400 * MS} profiler-stop kernel after 10 sync"
    recorded = record(warpsight, script, "--capture-range", "cuda")
    assert [(row["name"], length(row)) for row in recorded.kernels] == [("within", 400 * MS)]
    recorded.assert_whole()


def test_a_window_opened_before_cuda_starts_leaves_no_graph_records_on(warpsight):
    script = "push hot capture g { kernel node 10 } instantiate x g launch x pop state launch x sync"
    recorded = record(warpsight, script, "--capture-range", "hot")
    assert recorded.names() == {"node": 1} and not recorded.printed["kinds"] & KERNELS


def test_profiler_calls_change_nothing_unless_asked_for(warpsight):
    recorded = record(warpsight, "kernel a 10 profiler-start kernel b 10 profiler-stop kernel c 10 sync")
    assert list(recorded.names()) == ["a", "b", "c"]


def test_a_range_that_never_opens_gives_an_empty_recording(warpsight):
    recorded = record(warpsight, "kernel tick 10 sync state", "--capture-range", "never")
    assert not recorded.work and not recorded.printed["kinds"] & KERNELS and edges(recorded) == [0]


def test_a_delay_and_a_duration(warpsight):
    script = "repeat 40 { kernel tick# 10 sleep-ms 50 } say done exit 3"
    recorded = record(warpsight, script, "--delay", "600ms", "--duration", "500ms", status=3)
    _, opening, closing = recorded.rows("window")
    assert opening["start"] - recorded.contents["origin_ns"] > 550 * MS
    numbers = [int(row["name"].removeprefix("tick")) for row in recorded.kernels]
    assert numbers and numbers == list(range(numbers[0], numbers[-1] + 1)) and numbers[-1] < 39
    assert all(opening["start"] <= row["launched"] <= closing["start"] for row in recorded.kernels)
    assert recorded.stdout == "done\n"
    recorded.assert_whole()


def test_after_its_duration_the_recording_is_complete_even_if_the_program_is_killed(warpsight):
    script = f"profiler-start kernel long {SECOND // 2} sync await-closing state kernel late 10 _exit 0"
    recorded = record(warpsight, script, "--capture-range", "cuda", "--duration", "300ms")
    assert [(row["name"], length(row)) for row in recorded.kernels] == [("long", SECOND // 2)]
    assert not recorded.printed["kinds"] & KERNELS
    recorded.assert_whole()
