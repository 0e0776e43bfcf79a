"""`record --stacks` ties work to the lines and functions that launched or captured it."""

import sys
from collections import Counter

import pytest
from recorder import HERE, need_modules, stacked

PROGRAM = HERE / "programs/launching_lines.py"
ROUNDS = 50


def assert_three_to_one(often, seldom):
    print(often, seldom, sep="\n")
    assert (often["kernels"], seldom["kernels"]) == (3 * ROUNDS, ROUNDS)
    assert often["gpu_ns"] / seldom["gpu_ns"] == pytest.approx(3, rel=0.1)


def print_each_once(rows):
    columns = ("type", "operator", "shapes", "stack", "forward_stack")
    for text, count in Counter(str([row["name"][:40], *map(row.get, columns)]) for row in rows).items():
        print(count, text[:1500])


@pytest.mark.serial
@pytest.mark.parametrize("how", ["eager", "graph"])
def test_two_c_functions(recorder, how):
    recording = recorder.scenario("two-functions", ROUNDS, how, options=["--stacks"])
    work = stacked.rows(recording.path)
    print_each_once(work)
    recording.assert_whole()
    assert all(row["stack"] and {frame.type for frame in row["stack"]} == {"native"} for row in work)
    table = recording.table("stacks")
    print(table)
    by_function = {row["function"]: row for row in table}
    assert_three_to_one(by_function["launch_often"], by_function["launch_seldom"])


def check_products(work, region):
    """Each forward product has its line; each backward one the line of the product that it differentiates."""
    found = {
        (row["shapes"], *stacked.marked(row["stack"], PROGRAM), "for", *stacked.marked(row["forward_stack"], PROGRAM))
        for row in work
        if row["operator"] == "aten::mm" and row["region"][:1] == (region,)
    }
    assert found == {
        ("[[64,32],[32,48]]", "first product", "for"),
        ("[[64,48],[48,16]]", "second product", "for"),
        ("[[48,64],[64,16]]", "for", "second product"),
        ("[[64,16],[16,48]]", "for", "second product"),
        ("[[32,64],[64,48]]", "for", "first product"),
    }


@pytest.mark.serial
def test_python_lines_and_operators(recorder):
    need_modules("torch")
    recording = recorder.record(sys.executable, PROGRAM, options=["--stacks", "--annotate", "torch"], timeout_s=100)
    work = stacked.rows(recording.path)
    print(recording.printed)
    print_each_once(work)
    recording.assert_whole()
    assert "--annotate" not in recording.stderr and "stacks" not in recording.notes()
    assert all(row["stack"] for row in work)

    hard = [row for row in work if row["region"][:1] == ("hard",)]
    lines = Counter(stacked.marked(row["stack"], PROGRAM)[0] for row in hard)
    assert lines == {"deep": 1, "generator": 1, "coroutine": 1, "thread": 20}
    assert [frame.name for row in hard for frame in row["stack"]].count(stacked.TOO_DEEP) == 1
    waits = [row for row in stacked.rows(recording.path, "call") if row["call_class"] == "synchronize"]
    assert ["read back"] in [stacked.marked(row["stack"], PROGRAM) for row in waits]

    check_products(work, "training")
    check_products(work, "replayed training")

    remarks = stacked.remarks(PROGRAM)
    by_remark = {remarks.get(row["line"]): row for row in recording.table("stacks") if row["file"] == str(PROGRAM)}
    for how in ("eager", "captured"):
        assert_three_to_one(by_remark[f"{how} often"], by_remark[f"{how} seldom"])
    assert not [frame for row in work for frame in row["stack"] if frame.name == stacked.NO_TABLES]
