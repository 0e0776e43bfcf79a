"""CUPTI fails, is of another version, or serves another tool: the program runs, and the recording names the gap."""

import re
from pathlib import Path

import pytest
import stand_ins
from conftest import BUILD, ROOT
from simulation import record

UNKNOWN_ERROR = 999
PROGRAM = """push layer capture g { kernel node 10 } pop instantiate x g
             profiler-start launch x repeat 5 { kernel tick 10 } sync-stream profiler-stop say done exit 3"""
WHOLE = {"layer/node": 1, "tick": 5}


def record_with_fault(warpsight, call, fault=UNKNOWN_ERROR):
    """A call whose name ends in _v2 fails under the several-subscribers interface."""
    machine = {"cupti": "12.9" if call == "cuptiSubscribe" else "13.0", "several": call.endswith("_v2")}
    env = {"FAKE_FAULT": f"{call}={fault}"}
    recorded = record(warpsight, PROGRAM, "--capture-range", "cuda", env=env, status=3, **machine)
    assert recorded.stdout == "done\n" and recorded.programs[0]["ended"]
    return recorded


def assert_named_once(recorded, call):
    name = call.removesuffix("_v2")
    assert recorded.notes.count(name) == recorded.stderr.count(name) == 1, recorded.stderr


@pytest.mark.parametrize(
    "call",
    [
        *("cuptiSubscribe", "cuptiSubscribe_v2", "cuptiGetCallbackName", "cuptiEnableCallback", "cuptiGetTimestamp_v2"),
        *("cuptiActivityRegisterCallbacks", "cuptiActivityRegisterCallbacks_v2", "cuptiActivityFlushAll"),
        *(
            "cuptiActivityEnable",
            "cuptiActivityEnable_v2",
            "cuptiActivityGetNextRecord",
            "cuptiActivityGetNextRecord_v2",
        ),
    ],
)
def test_a_call_that_tracing_needs_fails(warpsight, call):
    recorded = record_with_fault(warpsight, call)
    assert not recorded.work and recorded.causes() == {"tracer_failed"}
    assert_named_once(recorded, call)
    assert "another profiler" not in recorded.notes


@pytest.mark.parametrize(
    "call",
    [
        *("cuptiActivityDisable", "cuptiActivityDisable_v2", "cuptiGetGraphNodeId"),
        *("cuptiActivityGetNumDroppedRecords", "cuptiActivityGetNumDroppedRecords_v2"),
    ],
)
def test_a_call_fails_that_costs_no_work(warpsight, call):
    recorded = record_with_fault(warpsight, call)
    assert recorded.names() == {"node": 1, "tick": 5} and not recorded.causes()
    assert_named_once(recorded, call)


@pytest.mark.parametrize(
    "call",
    [
        *("cuptiActivitySetAttribute", "cuptiActivitySetAttribute_v2", "cuptiSetThreadIdType", "cuptiGetResultString"),
        *("cuptiActivityEnableAndDump", "cuptiActivityEnableAndDump_v2", "cuptiActivityRegisterTimestampCallback"),
        *("cuptiGetDeviceId", "cuptiGetStreamIdEx"),
    ],
)
def test_a_call_fails_that_tracing_can_do_without(warpsight, call):
    recorded = record_with_fault(warpsight, call)
    assert recorded.places() == WHOLE and recorded.summary["untimed"] == 0
    recorded.assert_whole()


def calls_without_a_test():
    """Of those that the library looks up, so that a new one is tried too."""
    named = set(re.findall(r"X\((cupti\w+)\)", (ROOT / "src/nvidia/cupti_api.h").read_text()))
    return sorted(named - set(re.findall(r'"(cupti\w+)"', Path(__file__).read_text())))


@pytest.mark.parametrize("call", calls_without_a_test())
def test_any_other_call_that_fails_is_harmless_or_named(warpsight, call):
    recorded = record_with_fault(warpsight, call)
    assert (recorded.places() == WHOLE and recorded.summary["complete"]) or call.removesuffix("_v2") in recorded.notes


def test_a_buffer_that_cannot_be_read_to_its_end_keeps_its_start(warpsight):
    recorded = record_with_fault(warpsight, "cuptiActivityGetNextRecord", f"{UNKNOWN_ERROR}@5")
    assert 0 < len(recorded.kernels) < 6 and len(recorded.kernels) + recorded.lost("work") == 6
    assert recorded.causes() == {"tracer_failed"}


def test_a_library_that_does_not_tell_its_version_is_refused(warpsight):
    recorded = record_with_fault(warpsight, "cuptiGetVersion")
    assert "is not a CUPTI library that works" in recorded.notes and recorded.causes() == {"tracer_failed"}


def test_cupti_gives_up_in_mid_run(warpsight):
    script = "kernel before 10 sync await-writing fatal 'out of patience' repeat 4 { kernel after 10 } sync exit 3"
    recorded = record(warpsight, script, status=3)
    assert recorded.names() == {"before": 1} and recorded.lost("work") == 4
    assert recorded.causes() == {"tracer_failed"} and "out of patience" in recorded.notes


@pytest.mark.parametrize(
    ("cupti", "wish", "interface"),
    [("13.2", "several", "classic"), ("13.3", "", "several-subscribers"), ("13.3", "classic", "classic")],
)
def test_the_interface_is_the_wished_one_if_cupti_has_it(warpsight, cupti, wish, interface):
    recorded = record(warpsight, PROGRAM, cupti=cupti, env={"WARPSIGHT_CUPTI_INTERFACE": wish}, status=3)
    assert recorded.programs[0]["facts"]["tracer"].startswith(f"CUPTI {cupti}, {interface} interface")
    assert recorded.places() == WHOLE
    recorded.assert_whole()


def test_an_unknown_interface_is_warned_of_and_loses_nothing(warpsight):
    recorded = record(warpsight, PROGRAM, several=True, env={"WARPSIGHT_CUPTI_INTERFACE": "both"}, status=3)
    assert "set it to classic or several" in recorded.stderr and recorded.places() == WHOLE


@pytest.mark.parametrize(
    ("env", "chosen"),
    [({}, True), ({"FAKE_SPREAD_FIELDS": 1}, True), ({"FAKE_FAULT": "cuptiActivitySetAttribute_v2=27"}, False)],
    ids=["as expected", "laid out otherwise", "refused"],
)
def test_records_of_chosen_fields_hold_what_whole_ones_do(warpsight, env, chosen):
    script = "kernel a 10 copy 1 100 memset 400 capture g { kernel b 5 } instantiate x g launch x sync"
    script += " device 1 peer-copy 0 500 sync"

    def untimed(recorded):
        varying = ("start", "end", "launched", "pid", "thread", "source")
        return [{name: row[name] for name in row if name not in varying} for row in recorded.work]

    whole = untimed(record(warpsight, script, cupti="13.3"))
    recorded = record(warpsight, script, several=True, env=env)
    assert ("with chosen fields" in recorded.programs[0]["facts"]["tracer"]) == chosen
    assert untimed(recorded) == whole and len(whole) == 5
    recorded.assert_whole()


def test_the_copy_of_cupti_that_the_program_has_loaded_is_used(warpsight):
    fakes = BUILD / "tests" / "fakes"
    env = {"WARPSIGHT_CUPTI": "", "WARPSIGHT_CUPTI_PATH": fakes / "cupti-13.0"}
    recorded = record(warpsight, f"load-library '{fakes}/cupti-12.9/libcupti.so' {PROGRAM}", env=env, status=3)
    assert recorded.places() == WHOLE and "cupti-12.9" in recorded.programs[0]["facts"]["tracer"]


@pytest.mark.parametrize(
    ("machine", "named"), [({}, "Rival"), ({"several": True}, "Rival"), ({"cupti": "12.9"}, "it gave no name")]
)
def test_another_tool_holds_cupti(warpsight, machine, named):
    script = "other-subscribes Rival 0 other-traces repeat 5 { kernel tick 10 } sync other-counts"
    recorded = record(warpsight, script, **machine)
    assert recorded.printed == {"subscribed": 0, "other_kernels": 5}
    assert named in recorded.notes and named in recorded.stderr
    assert not recorded.work and recorded.causes() == {"other_tool"}


@pytest.mark.parametrize(
    ("library", "tool"), [("libtorch_cuda.so", "torch.profiler"), ("xla_cuda_plugin.so", "JAX's profiler")]
)
@pytest.mark.parametrize("before", ["", "kernel ours 10 sync await-writing"], ids=["first", "later"])
def test_a_frameworks_profiler_is_named_by_its_library(warpsight, library, tool, before):
    path = stand_ins.library(warpsight.folder / library)
    script = f"load-library {path} {before} other-subscribes nameless 0 other-traces kernel theirs 10 sync exit 3"
    recorded = record(warpsight, script, cupti="12.9", status=3)
    assert tool in recorded.notes and tool in recorded.stderr
    assert recorded.causes() == {"other_tool"} and "theirs" not in recorded.names()


def test_another_tool_takes_the_buffers_later(warpsight):
    ours = "repeat 3 { kernel ours 10 } sync await-writing"
    script = f"{ours} other-subscribes Rival 0 other-traces repeat 5 {{ kernel theirs 10 }} sync other-counts"
    recorded = record(warpsight, script)
    assert recorded.printed == {"subscribed": 39, "other_kernels": 5}
    assert recorded.names() == {"ours": 3} and recorded.lost("work") == 5
    assert "another profiler may have taken it over" in recorded.notes


def test_another_tool_takes_the_buffers_of_a_program_that_only_replays_graphs(warpsight):
    script = "capture g { kernel node 10 } instantiate x g launch x sync await-writing other-traces launch x sync"
    recorded = record(warpsight, script)
    assert recorded.names() == {"node": 1} and recorded.causes() == {"no_record"}


@pytest.mark.threaded
@pytest.mark.parametrize("first", ["", "init"])
def test_with_several_subscribers_both_tools_get_everything(warpsight, first):
    ticks = "threads 2 { repeat 2000 { kernel tick 10 } } join sync"
    recorded = record(warpsight, f"{first} other-subscribes Rival 1 other-traces {ticks} other-counts", several=True)
    assert recorded.printed == {"subscribed": 0, "other_kernels": 4000}
    assert recorded.names() == {"tick": 4000}
    recorded.assert_whole()
