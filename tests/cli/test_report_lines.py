"""The tables `lines`, `stalls` and `sampling`, and the sharing of PC samples among regions."""

import random
import re

import pytest
from cubin_files import CUBINS, add_cubin, marked
from recordings import STALLED, Recording


@pytest.fixture
def rec(tmp_path):
    return Recording(tmp_path / "warpsight.data")


def pick(row, columns):
    return [row[column] for column in columns.split()]


def counts(rows, by="function"):
    return {row[by]: (row["samples"], row["not_issued"], row["estimated"]) for row in rows}


def flowing(text):
    return " ".join(text.split())


def test_samples_are_summed_by_line_over_fetches_and_processes(warpsight, rec):
    cubin = add_cubin(rec.folder, "stalls")
    for rank in range(2):
        stream = rec.stream(rank=rank)
        stream.kernel("chase", 1000, 2000)
        for start in (1000, 5000):
            stream.stall("chase", 0xD0, "long_scoreboard", 180, 170, start, start + 1000, cubin=cubin)
            stream.stall("chase", 0xD0, "wait", 20, 5, start, start + 1000, cubin=cubin)
        stream.stall("meet", 0x130, "short_scoreboard", 100, 1, cubin=cubin)
    rec.write()
    chase, root = warpsight.table("lines")
    line = marked("stalls.cu", "chase")
    assert pick(chase, "file line place") == ["/warpsight/tests/stalls.cu", line, f"stalls.cu:{line}"]
    assert pick(chase, "function kernel samples not_issued share_percent") == ["chase", "chase", 800, 700, 80]
    assert pick(chase, "top_stall top_stall_percent offset call_line") == ["long_scoreboard", 90, None, None]
    assert pick(root, "file line inlined") == [
        "/warpsight/tests/stalls.cuh",
        marked("stalls.cuh", "root"),
        "root(float)",
    ]
    assert pick(root, "function call_file call_line") == ["meet", chase["file"], marked("stalls.cu", "call")]
    assert [
        pick(row, "kernel stall reason samples not_issued kernel_percent") for row in warpsight.table("stalls")
    ] == [
        ["chase", "long_scoreboard", STALLED + "long_scoreboard", 720, 680, 90],
        ["meet", "short_scoreboard", STALLED + "short_scoreboard", 200, 2, 100],
        ["chase", "wait", STALLED + "wait", 80, 20, 10],
    ]
    assert [row["samples"] for row in warpsight.table("lines", "--process", "rank:1")] == [400, 100]
    assert [row["samples"] for row in warpsight.table("lines", "--name", "meet")] == [200]
    assert [row["samples"] for row in warpsight.table("lines", "--from", "3us")] == [400]
    overview = warpsight.run("report").stdout
    assert re.search(rf"^stalls.cu:{line} +- +800 +80.0% +long_scoreboard .* chase$", overview, re.MULTILINE)
    assert " meet\nIn the source: warpsight annotate\n" in overview


def test_one_function_and_offset_in_two_cubins_are_two_places(warpsight, rec):
    stream = rec.stream()
    stream.stall("chase", 0xD0, "wait", 4, cubin=add_cubin(rec.folder, "stalls"))
    stream.stall("chase", 0xD0, "wait", 3, cubin=add_cubin(rec.folder, "stalls-no-lines"))
    stream.stall("chase", 0xD0, "wait", 2, cubin=0xABC)
    stream.stall("chase", 0xD0, "wait", 1, cubin=add_cubin(rec.folder, b"no ELF"))
    rec.write()
    rows = warpsight.table("lines")
    assert [pick(row, "samples line offset no_line") for row in rows] == [
        [4, marked("stalls.cu", "chase"), None, None],
        [3, None, 0xD0, "no line information"],
        [2, None, 0xD0, "no cubin"],
        [1, None, 0xD0, "unreadable cubin"],
    ]
    assert pick(rows[2], "place cubin file") == ["0x00d0", "0000000000000abc", None]
    text = flowing(warpsight.run("report", "--table", "lines").stdout)
    assert "30.0% of the samples are in code without line information" in text and "-lineinfo" in text
    assert "30.0% of the samples are in code whose cubin is missing or unreadable" in text


def test_remainders_of_either_sign_are_shown_and_do_not_cancel(warpsight, rec):
    stream = rec.stream()
    for device, total in (stream.device(), 120), (stream.device(), 110), (stream.device(), None):
        stream.stall("k", 0, "wait", 100, 60, device=device)
        if total:
            stream.stall_total(total - 50, device=device, dropped=5, period_cycles=4096)
            stream.stall_total(50, device=device, non_user=10, period_cycles=4096)
    rec.write()
    columns = "device total samples non_user dropped unexplained excess period_cycles"
    assert [pick(row, columns) for row in warpsight.table("sampling")] == [
        [0, 120, 100, 10, 5, 5, 0, 4096],
        [1, 110, 100, 10, 5, 0, 5, 4096],
        [2, None, 100, None, None, None, None, None],
    ]
    balance = "230 taken = 200 with a stall reason + 20 non-user + 10 dropped + 5 unexplained - 5 in excess; and 100 "
    for command in ["report"], ["report", "--limit", "1"], ["report", "--table", "stalls"], ["annotate"]:
        assert balance in flowing(warpsight.run(*command).stdout)
    assert "110 taken = 100 with" in warpsight.run("report", "--device", "1").stdout


@pytest.mark.parametrize(
    ("samples", "counts", "words"),
    [
        (100, {"non_user": 900}, "90.0% of them fell in kernels for which CUPTI gives no instructions"),
        (100, {"non_user": 100, "dropped": 800}, "80.0% of them were dropped by the hardware"),
        (100, {"dropped": 200}, "70.0% of them were counted by CUPTI and never delivered"),
        (0, {"non_user": 1000}, "All of them fell in kernels"),
        (500, {"non_user": 500}, None),
    ],
)
def test_the_cause_is_named_if_most_samples_have_no_reason(warpsight, rec, samples, counts, words):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000)
    if samples:
        stream.stall("k", 0, "wait", samples)
    stream.stall_total(1000, **counts)
    rec.write()
    for verb in "report", "annotate":
        done = warpsight.run(verb, status=int(verb == "annotate" and not samples))
        text = flowing(done.stdout + done.stderr)
        assert words in text if words else "dropped. " in text and not re.search("of them (fell|were)", text)


def test_sampling_that_was_confined_to_a_region_says_so(warpsight, rec):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000, region="in\x1bner")
    stream.kernel("k", 3000, 4000, region="other")
    stream.stall("k", 0, "wait", 10, scope="in\x1bner")
    stream.stall_total(10, scope="in\x1bner", start=900, end=2100)
    rec.write()
    said = "Samples were taken only within the region 'in\\x1bner'."
    assert said in warpsight.run("report").stdout and said in warpsight.run("annotate").stdout
    assert said in warpsight.run("annotate", "--region", "other", status=1).stderr
    rec.stream().stall("k", 0, "wait", 10)
    rec.write()
    assert "only within" not in warpsight.run("report").stdout


def test_a_file_that_is_named_by_a_hash_is_shortened_in_its_place_only(warpsight, rec):
    """The bytes of the cubin's two folders go to the name of its first file."""
    content = (CUBINS / "softmax.cubin").read_bytes()
    old, folders = re.search(rb"/warpsight/tests\0[^\0]+\0\0softmax\.py", content)[0], b"/a\0/b\0\0"
    name = "c0ffee42".ljust(len(old) - len(folders) - 3, "z") + ".py"
    rec.stream().stall(
        "softmax", 0, "wait", 1, cubin=add_cubin(rec.folder, content.replace(old, folders + name.encode()))
    )
    rec.write()
    (row,) = warpsight.table("lines")
    assert pick(row, "place file") == [f"c0ffee42….py:{row['line']}", f"/a/{name}"]


def test_a_break_in_pc_sampling_loses_no_work_and_is_no_break_in_counters(warpsight, rec):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000)
    stream.stall("k", 0, "wait", 1)
    stream.sample("gpu.busy", 1000, 1200, 1.0)
    stream.sample("gpu.busy", 1500, 2000, 1.0)
    stream.loss(0, "buffers_full", "stall", 1200, 1500)
    rec.write()
    assert pick(warpsight.summary(), "complete lost lost_uncounted") == [True, 0, False]
    assert warpsight.table("counters")[0]["gaps"] == 0
    total, one = warpsight.table("notes")
    assert total["text"] == "1 break in PC sampling, 300 ns in all"
    assert pick(one, "level kind time_ns") == ["break", "stall", 200]
    overview = flowing(warpsight.run("report").stdout)
    assert total["text"] in overview and "break in sampling" not in overview
    assert '"break in PC sampling: buffers full"' in warpsight.run("export", "-f", "chrome", "-o", "-").stdout
    assert total["text"] in warpsight.run("export", "-f", "folded").stderr


def test_a_region_gets_its_share_of_the_time_on_each_gpu(warpsight, rec):
    stream = rec.stream()
    first, second = stream.device(), stream.device()
    stream.kernel("shared", 1000, 1300, region=("step", "a"), device=first)
    stream.kernel("shared", 1300, 1400, region=("step", "b"), device=first)
    stream.kernel("shared", 1000, 9000, region=("step", "b"), device=second)
    stream.kernel("alone", 1400, 1500, region=("step", "a"), device=first)
    stream.stall("shared", 0, "wait", 1000, 400, device=first)
    stream.stall("shared", 0, "wait", 7, device=second)
    stream.stall("alone", 0, "wait", 50, 5, device=first)
    rec.write()
    a = {"shared": (750, 300, True), "alone": (50, 5, False)}
    assert counts(warpsight.table("lines", "--region", "a")) == a
    assert counts(warpsight.table("stalls", "--region", "a"), "kernel") == a
    assert counts(warpsight.table("lines", "--region", "b")) == {"shared": (257, 100, True)}
    assert counts(warpsight.table("lines", "--region", "step")) == a | {"shared": (1007, 400, False)}
    assert "93.8% of the region's samples are estimated" in warpsight.run("report", "--region", "a").stdout
    assert "The region's samples are exact" in warpsight.run("report", "-t", "lines", "--region", "step").stdout


def test_shares_are_whole_add_up_and_favour_no_region(warpsight, rec):
    stream, chance = rec.stream(), random.Random(5)
    times = {"a": 101, "b": 333, "c": 566}
    for region, time in times.items():
        stream.kernel("k", 1000, 1000 + time, region=region)
    truth = {16 * i: (n := chance.choice([1, 1, 1, 2, 7, 2**40 + 1]), chance.randint(0, n)) for i in range(600)}
    for offset, (samples, not_issued) in truth.items():
        stream.stall("k", offset, "wait", samples, not_issued)
    rec.write()
    shares = {region: counts(warpsight.table("lines", "--region", region), "offset") for region in times}
    for offset, (samples, not_issued) in truth.items():
        parts = {region: shares[region].get(offset, (0, 0)) for region in times}
        assert [sum(part[i] for part in parts.values()) for i in (0, 1)] == [samples, not_issued]
        assert all(part[1] <= part[0] for part in parts.values())
        assert all(abs(1000 * parts[region][0] - samples * time) < 1000 for region, time in times.items())
    lone = [offset for offset, (samples, _) in truth.items() if samples == 1]
    for region, time in times.items():
        assert sum(offset in shares[region] for offset in lone) / len(lone) == pytest.approx(time / 1000, abs=0.06)


def test_scoped_samples_go_only_by_the_work_within_their_scope(warpsight, rec):
    stream = rec.stream()
    for start in 1000, 5000:
        stream.kernel("k", start + 10, start + 100, region=("step", "hot"))
        stream.kernel("k", start + 2000, start + 3000, region=("step", "cold"))
        stream.stall_total(30, start, start + 200, scope="hot")
        stream.stall("k", 0, "wait", 20, start=start, end=start + 200, scope="hot")
        stream.stall("untraced", 0, "wait", 10, start=start, end=start + 200, scope="hot", cubin=9)
    rec.write()
    assert counts(warpsight.table("lines", "--region", "hot")) == {"k": (40, 0, False), "untraced": (20, 0, True)}
    assert warpsight.table("lines", "--region", "cold") == []


@pytest.mark.parametrize("trouble", ["loss", "window", "untimed"])
def test_one_region_is_no_exact_answer_if_launches_went_unseen(warpsight, rec, trouble):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000, region="a")
    stream.stall("k", 0, "wait", 9)
    if trouble == "loss":
        stream.loss(3)
    elif trouble == "window":
        stream.window(1000, 2000)
    else:
        stream.kernel("k", 0, 0, region="b")
    rec.write()
    assert counts(warpsight.table("lines", "--region", "a")) == {"k": (9, 0, True)}


def test_functions_that_are_no_traced_kernel_do_not_vanish(warpsight, rec):
    stream = rec.stream()
    stream.kernel("_Z1kv", 1000, 1100, region="a")
    stream.kernel("_Z1kv", 1100, 1400, region="b")
    stream.stall("_Z1kv", 0, "wait", 400, cubin=1)
    stream.stall("$_Z1kv$_Z4partv", 0, "wait", 80, cubin=1)
    stream.stall("_Z6linkedv", 0, "wait", 40, cubin=1)
    stream.stall("lost", 0, "wait", 4, cubin=2)
    rec.write()
    assert [pick(row, "function kernel samples") for row in warpsight.table("lines")] == [
        ["k()", "k()", 400],
        ["part()", "k()", 80],
        ["linked()", None, 40],
        ["lost", None, 4],
    ]
    assert {row["kernel"]: row["samples"] for row in warpsight.table("stalls")} == {
        "k()": 480,
        "linked()": 40,
        "lost": 4,
    }
    assert [row["samples"] for row in warpsight.table("lines", "--region", "a")] == [100, 20, 10]
    assert "have 4 more, whose region is unknown" in flowing(warpsight.run("report", "--region", "a").stdout)
    assert warpsight.table("sampling")[0]["untraced"] == 4


def test_absurd_counts_do_not_wrap_around(warpsight, rec):
    stream = rec.stream()
    for region in "aaab":
        stream.kernel("k", 1, 2**63 - 1, region=region)
        stream.stall("k", 0, "wait", 2**63, 2**64 - 1)
    rec.write()
    assert counts(warpsight.table("lines")) == {"k": (2**64 - 1, 2**64 - 1, False)}
    assert sum(row["samples"] for region in "ab" for row in warpsight.table("lines", "--region", region)) == 2**64 - 1


def test_a_recording_without_samples_says_how_to_get_them(warpsight, rec):
    rec.stream().kernel("k", 1000, 2000)
    rec.write()
    assert "record --pc" in warpsight.run("report", "--table", "lines").stdout
    assert "record --pc" in warpsight.run("annotate", status=1).stderr
    assert "annotate" not in warpsight.run("report").stdout
