"""The tables `memory` and `pools`, on recordings with known allocations."""

from recordings import Flag, Recording
from test_report_stacks import at, picked

MB, MS = 10**6, 10**6


class Program:
    def __init__(self, folder):
        self.recording = Recording(folder)
        self.stream = self.recording.stream(memory=1)
        self.stream.device()
        self.now = MS
        self.used = self.reserved = 0  # the caching allocator's own totals

    def row(self, action, size, line=None, pool="device", tick=1000, **columns):
        self.now += tick
        if pool == "tensors":
            self.used += {"allocated": size, "freed": -size}.get(action, 0)
            self.reserved = max(self.reserved, self.used + MB)
            columns |= {"used_bytes": self.used, "reserved_bytes": self.reserved}
        columns |= {"action": action, "bytes": size, "pool": pool, "stack": at(line) if line else 0}
        self.stream.row("allocation", start=self.now, end=self.now, device=int(pool != "pinned"), **columns)

    def allocate(self, size, line=None, **columns):
        """Returns what frees it."""
        self.row("allocated", size, line, **columns)
        return lambda **more: self.row("freed", size, line, **(columns | more))

    def steps(self, count):
        for step in range(count):
            start = self.now = self.now + 1000
            self.stream.kernel("work", start + 100, start + MS - 100, region="step", launched=start + 10)
            yield step
            self.now = start + MS
            self.stream.range("step", start, self.now)

    def write(self):
        return self.recording.write()


def leaking(folder, pool="device", leak=MB):
    program = Program(folder)
    program.allocate(100 * MB, 10, pool=pool)
    for step in program.steps(20):
        free = program.allocate(5 * MB, 20, region="step", pool=pool)
        if leak:
            program.allocate(leak, 21, region="step", pool=pool)
        if step == 7:
            program.allocate(500 * MB, 22, region=("step", "rare"), pool=pool)()
        free()
    return program


def test_a_leak_and_a_peak_are_traced_to_their_lines(warpsight, tmp_path):
    folder = leaking(tmp_path / "r").write()
    columns = ("line", "region", "at_peak_bytes", "peak_bytes", "live_bytes", "allocations", "growth_per_step_bytes")
    assert picked(warpsight.table("memory", folder), *columns) == [
        (22, "step/rare", 500 * MB, 500 * MB, 0, 1, 0),
        (10, None, 100 * MB, 100 * MB, 100 * MB, 1, 0),
        (21, "step", 8 * MB, 20 * MB, 20 * MB, 20, MB),
        (20, "step", 5 * MB, 5 * MB, 0, 20, 0),
    ]
    columns = ("pool", "device", "peak_bytes", "peak_reserved_bytes", "live_bytes", "growth_per_step_bytes", "frees")
    assert picked(warpsight.table("pools", folder), *columns) == [("device", 0, 613 * MB, None, 120 * MB, MB, 21)]


def test_filters_keep_what_was_live_before_their_time(warpsight, tmp_path):
    folder = leaking(tmp_path / "r").write()
    window = ("--from", "10ms", "--to", "12ms")
    assert picked(warpsight.table("pools", folder, *window), "peak_bytes", "live_bytes") == [(117 * MB, 112 * MB)]
    rows = warpsight.table("memory", folder, *window)
    assert picked(rows, "line", "at_peak_bytes", "allocations")[:3] == [
        (10, 100 * MB, 0),
        (21, 12 * MB, 2),
        (20, 5 * MB, 2),
    ]
    assert picked(warpsight.table("memory", folder, "--region", "rare"), "line", "at_peak_bytes") == [(22, 500 * MB)]


def test_rows_of_one_time_make_no_false_peak(warpsight, tmp_path):
    program = Program(tmp_path / "r")
    free = program.allocate(10, 1)
    program.allocate(11, 1)
    free(tick=0)
    assert picked(warpsight.table("pools", program.write()), "peak_bytes") == [(11,)]
    assert picked(warpsight.table("memory", program.write()), "peak_bytes", "at_peak_bytes") == [(11, 11)]


def test_pools_stay_apart_and_unseen_tensors_have_a_row(warpsight, tmp_path):
    program = Program(tmp_path / "r")
    program.used = 3 * MB
    program.row("held", 40 * MB)
    program.row("freed_unknown", 0)
    program.allocate(7 * MB, 5, pool="tensors", flags=Flag.CAPTURED)
    program.allocate(2 * MB, 6, pool="pinned")
    folder = program.write()
    assert picked(warpsight.table("pools", folder), "pool", "device", "peak_bytes", "peak_reserved_bytes") == [
        ("device", 0, 40 * MB, None),
        ("tensors", 0, 10 * MB, 11 * MB),
        ("pinned", None, 2 * MB, None),
    ]
    assert picked(warpsight.table("memory", folder), "pool", "place", "at_peak_bytes", "captured") == [
        ("device", "(no stack)", 40 * MB, 0),
        ("tensors", "train.py:5", 7 * MB, 1),
        ("tensors", "(not seen)", 3 * MB, None),
        ("pinned", "train.py:6", 2 * MB, 0),
    ]
    assert "don't add the two" in " ".join(warpsight.run("report", "-t", "memory", folder).stdout.split())


def test_what_was_held_before_the_first_step_is_not_its_growth(warpsight, tmp_path):
    program = Program(tmp_path / "r")
    program.used = 600 * MB
    for _ in program.steps(4):
        program.allocate(MB, 5, pool="tensors")()
    assert picked(warpsight.table("pools", program.write()), "peak_bytes", "growth_per_step_bytes") == [(601 * MB, 0)]


def test_one_jump_does_not_count_as_growth(warpsight, tmp_path):
    program = Program(tmp_path / "r")
    for step in program.steps(20):
        program.allocate(2 * MB, 5)
        if step == 9:
            program.allocate(1000 * MB, 6)
    assert picked(warpsight.table("pools", program.write()), "growth_per_step_bytes") == [(2 * MB,)]
    assert picked(warpsight.table("memory", program.write()), "line", "growth_per_step_bytes") == [(6, 0), (5, 2 * MB)]


def running_out(folder, fatal):
    """PyTorch empties its cache after one refusal by the driver, and may give up after the next."""
    program = Program(folder)
    program.stream.kernel("work", MS, MS + 500)
    cached = program.allocate(60_000 * MB, 10)
    program.allocate(59_000 * MB, 10, pool="tensors")()
    program.row("refused", 30_000 * MB, 11)
    cached()
    program.allocate(30_000 * MB, 11)
    free = program.allocate(29_000 * MB, 11, pool="tensors")
    if fatal:
        program.row("refused", 70_000 * MB, 12)
        program.row("refused", 70_000 * MB, 12)
        program.row("refused", 69_999 * MB, 12, pool="tensors", region="attention")
    free()
    return program.write()


def test_a_failure_says_what_was_live_and_a_retry_is_none(warpsight, tmp_path):
    columns = ("pool", "retries", "failures", "failed_bytes", "used_at_failure_bytes")
    assert picked(warpsight.table("pools", running_out(tmp_path / "lived", False)), *columns) == [
        ("device", 1, 0, None, None),
        ("tensors", 0, 0, None, None),
    ]
    died = running_out(tmp_path / "died", True)
    assert picked(warpsight.table("pools", died), *columns)[1] == ("tensors", 0, 1, 69_999 * MB, 29_000 * MB)
    tensors = [row for row in warpsight.table("memory", died) if row["pool"] == "tensors"]
    assert picked(tensors, "line", "at_peak_bytes", "at_failure_bytes") == [(10, 59_000 * MB, 0), (11, 0, 29_000 * MB)]
