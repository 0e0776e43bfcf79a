"""How the reader joins streams, and that a file of format 1 stays readable."""

import shutil
from pathlib import Path

import pytest
from recordings import COLUMNS, WALL_ZERO_NS, Flag, ReadError, Recording, read, rows

FORMAT_1 = Path(__file__).with_name("format-1.wsg")
SECOND = 10**9


def write_sample(folder):
    """What FORMAT_1 holds: every kind, and work regular enough to bring out every predictor. Never change either."""
    rec = Recording(folder)
    s = rec.stream(rank=3, program="python train.py", job="42")
    s.thread(100, "main")
    s.device("GPU-a")
    s.device("GPU-b")
    s.window(SECOND, 2 * SECOND)
    now = SECOND
    for i in range(600):
        node, noise = i % 5, i * i * 7919 % 61
        region = ("step", f"layer {node // 2}")
        now += 300 + 900 * node + noise
        launched = now - 5000 - noise % 7
        call = s.call("cudaLaunchKernel", launched, launched + 2000 + noise, region=region, flags=Flag.LAUNCHES)
        end = now + 1500 * 3**node + noise * (i % 3) * 50
        s.kernel(f"k{node}", now, end, grid=(node + 1, 2, 1), region=region, call=call, launched=launched, registers=32)
        now = end
    s.flush()
    s.kernel(b"\xff\x00\x1b", 0, 2**64 - 1, graph=2, node=2 << 32 | 1)
    s.copy("PtoP", now, now + 90, 2**40, source_device=1, target_device=2, source_memory="device")
    s.memset(now + 100, now + 110, 4096, device=2)
    s.range(("step",), SECOND, now, payload=-1.5, payload_text="batch=8", category=2)
    s.mark(("step", "done"), now)
    s.wait("host_stream", now, now + 200, call=600, device=1, stream=7)
    s.overhead("buffer flush", now, now + 20)
    s.note("a note", "info", now)
    rec.write()
    return s.path


@pytest.mark.parametrize("kind", [kind for kind, columns in COLUMNS.items() if columns[0] == "start"])
def test_a_file_of_format_1_reads_as_it_was_written(tmp_path, kind):
    stored, fresh = read(FORMAT_1, kind), read(write_sample(tmp_path), kind)
    assert stored["complete"]
    for dump in stored, fresh:
        del dump["streams"][0]["path"], dump["streams"][0]["bytes"]
    assert stored == fresh


def test_a_file_of_format_1_holds_the_known_values():
    dump = read(FORMAT_1, "work")
    untimed, first, second = [row for row in dump["rows"] if row["flags"] & Flag.UNTIMED] + [
        row for row in dump["rows"] if row["call"] in (1, 2)
    ]
    assert len(dump["rows"]) == 603
    assert (untimed["name"], untimed["end"], untimed["node"]) == ("\udcff\x00\x1b", 2**64 - 1, 2 << 32 | 1)
    assert (first["start"], first["end"], first["launched"]) == (SECOND + 300, SECOND + 1800, SECOND - 4700)
    assert (second["name"], second["region"], second["grid_x"]) == ("k1", ("step", "layer 0"), 2)
    assert dump["streams"][0]["windows"] == [[SECOND, 2 * SECOND]]
    assert {row["thread_name"] for row in rows(FORMAT_1, "call")} == {"main"}


def test_devices_join_by_uuid_and_never_by_index(tmp_path):
    rec = Recording(tmp_path)
    for rank, uuids in enumerate([("GPU-z", "GPU-m"), ("GPU-m", "MIG-a"), ("",), ("",)]):
        s = rec.stream(rank=rank)
        for uuid in uuids:
            s.kernel(uuid, 10 + rank, 20, device=s.device(uuid))
    dump = read(rec.write(), "work")
    assert [device["uuid"] for device in dump["devices"][1:]] == ["GPU-z", "GPU-m", "", "", "MIG-a"]
    assert all(dump["devices"][row["device"]]["uuid"] == row["name"] for row in dump["rows"])
    assert len({row["device"] for row in dump["rows"]}) == 5


def test_work_is_ordered_across_a_chain_of_shared_devices(tmp_path):
    rec = Recording(tmp_path)
    for rank, uuids in enumerate([["a"], ["b"], ["a", "b"]]):
        s = rec.stream(rank=rank)
        devices = [s.device(uuid) for uuid in uuids]
        for i in range(10):
            s.kernel("k", 10 + 3 * i + rank, 100, device=devices[i % len(devices)])
    assert [row["start"] for row in rows(rec.write(), "work")] == list(range(10, 40))


def test_later_definitions_replace_earlier_ones(tmp_path):
    rec = Recording(tmp_path)
    s = rec.stream()
    for name in ("old", "new"):
        s.device("GPU-a", name, id=1)
        s.thread(s.pid, name)
        s.fact("job", name)
        s.flush()
    s.call("cudaFree", 1, 2)
    dump = read(rec.write(), "call")
    assert [device["name"] for device in dump["devices"][1:]] == ["new"]
    assert dump["rows"][0]["thread_name"] == dump["streams"][0]["facts"]["job"] == "new"


def test_hosts_are_aligned_by_their_first_anchor_only(tmp_path):
    rec = Recording(tmp_path)
    rec.stream(host="a", pid=7).kernel("on a", 50 * SECOND, 51 * SECOND)
    late = rec.stream(host="b", pid=7, wall_zero_ns=WALL_ZERO_NS + 40 * SECOND)
    late.kernel("before the step", 11 * SECOND, 12 * SECOND, launched=10 * SECOND)
    late.anchor(12 * SECOND, WALL_ZERO_NS - 3600 * SECOND)
    late.kernel("after the step", 13 * SECOND, 14 * SECOND)
    late.kernel("untimed", 5, 4)
    late.loss(2, start=12 * SECOND, end=13 * SECOND)
    dump = read(rec.write(), "work")
    assert {row["name"]: (row["start"], row["end"], row["launched"]) for row in dump["rows"]} == {
        "on a": (50 * SECOND, 51 * SECOND, 0),
        "before the step": (51 * SECOND, 52 * SECOND, 50 * SECOND),
        "after the step": (53 * SECOND, 54 * SECOND, 0),
        "untimed": (5, 4, 0),
    }
    assert (dump["origin_ns"], dump["last_ns"]) == (50 * SECOND, 54 * SECOND)
    assert dump["origin_wall_ns"] == WALL_ZERO_NS + 50 * SECOND
    assert (dump["losses"][0]["start"], dump["losses"][0]["end"]) == (52 * SECOND, 53 * SECOND)
    assert [(note["source"], note["level"]) for note in dump["notes"]] == [(1, "info")]


def test_streams_of_one_boot_are_never_moved_apart(tmp_path):
    rec = Recording(tmp_path)
    rec.stream().kernel("k", 100, 200)
    rec.stream(wall_zero_ns=WALL_ZERO_NS - 3600 * SECOND).kernel("k", 300, 400)
    assert [row["start"] for row in rows(rec.write(), "work")] == [100, 300]


def test_a_host_without_an_anchor_gets_a_warning(tmp_path):
    rec = Recording(tmp_path)
    rec.stream(host="a").kernel("k", 100, 200)
    rec.stream(host="b", wall_zero_ns=None).kernel("k", 300, 400)
    (note,) = read(rec.write())["notes"]
    assert note["source"] == 1 and note["level"] == "warning" and "anchor" in note["text"]


@pytest.mark.parametrize(("start", "end"), [(0, 0), (0, 5), (9, 8), (5, 2**63), (2**63, 2**63), (2**64 - 1, 3)])
def test_impossible_times_are_untimed_and_widen_nothing(tmp_path, start, end):
    rec = Recording(tmp_path)
    s = rec.stream()
    s.kernel("good", 100, 200)
    s.kernel("bad", start, end)
    dump = read(rec.write(), "work")
    assert {row["name"]: (row["start"], row["end"], row["flags"]) for row in dump["rows"]} == {
        "good": (100, 200, 0),
        "bad": (start, end, Flag.UNTIMED),
    }
    assert (dump["origin_ns"], dump["last_ns"]) == (100, 200)


def test_long_names_are_kept_up_to_the_limit(tmp_path):
    rec = Recording(tmp_path)
    s = rec.stream()
    names = [f"{i}".ljust(64 << 10, "x") for i in range(9)] + ["y" * (300 << 10), "short"]
    for i, name in enumerate(names):
        s.kernel(name, 1 + i, 99)
    dump = read(rec.write(), "work")
    assert [row["name"] for row in dump["rows"]] == [name[: 256 << 10] for name in names]
    assert "was cut" in dump["notes"][0]["text"]


def test_losses_are_summed_and_windows_paired(tmp_path):
    rec = Recording(tmp_path)
    s = rec.stream(end=90)
    s.loss(3, start=10, end=20)
    s.loss(0, start=30, end=40)
    s.loss(2**64 - 1, kind="call")
    s.loss(5, kind="call")
    s.window(50)
    s.flush()
    s.window(10, 20)
    dump = read(rec.write())
    assert {
        loss["kind"]: (loss["count"], loss["uncounted"], loss["start"], loss["end"]) for loss in dump["losses"]
    } == {
        "work": (3, True, 10, 40),
        "call": (2**64 - 1, False, 0, 0),
    }
    assert dump["streams"][0]["windows"] == [[10, 20], [50, 90]]
    assert not dump["complete"]


def test_each_stream_is_read_once_however_it_is_reached(tmp_path):
    for host in ("node10", "node9"):
        rec = Recording(tmp_path / "job" / host)
        stream = rec.stream(host=host, pid=1)
        stream.kernel(host, 1, 2)
        rec.write()
    (tmp_path / "job" / "node9" / "loop").symlink_to(tmp_path / "job")
    (tmp_path / "job" / "notes.txt").write_text("not a stream")
    (tmp_path / "shorter.wsg").write_bytes(stream.path.read_bytes()[:600])
    shutil.copy(stream.path, tmp_path / "renamed")
    paths = [tmp_path / "shorter.wsg", tmp_path / "job", stream.path, tmp_path / "job" / "node10", tmp_path / "renamed"]
    dump = read(paths, "work")
    assert [row["name"] for row in dump["rows"]] == ["node9", "node10"]
    assert dump["complete"]
    with pytest.raises(ReadError, match=r"notes\.txt is not a Warpsight recording"):
        read([*paths, tmp_path / "job" / "notes.txt"])


def test_a_ruined_stream_does_not_hide_the_others(tmp_path):
    rec = Recording(tmp_path)
    rec.stream(rank=0).kernel("k", 1, 2)
    (rec.write() / "zzz.wsg").write_bytes(bytes(4096))
    dump = read(tmp_path, "work")
    assert len(dump["rows"]) == 1
    (note,) = dump["notes"]
    assert "damaged" in note["text"] and dump["streams"][note["source"]]["path"].endswith("zzz.wsg")
