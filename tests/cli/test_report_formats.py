"""How `report` looks: the overview, awkward names, narrow terminals and warnings."""

import csv
import io
import json
import re
import unicodedata

import pytest
from recordings import Recording

TABLES = ["summary", "kernels", "copies", "calls", "regions", "devices", "processes", "notes"]
TABLES += ["counters", "graphs", "nodes", "replays", "lines", "stalls", "sampling"]
AWKWARD = [
    b'say "hi", \\ then\nmore\r\t',
    b"\x1b[2J\x07\x00after",
    b"broken \xff\xc3( \xed\xa0\x80",
    "\u202eflipped \x9b".encode(),
    "名前".encode() * 60,
    b"x" * 65535 + b"a",
    b"x" * 65535 + b"b",
    b"_Z1f" + b"P" * 8000 + b"i",
    b"_Z" + b"9" * 65536,
]


@pytest.fixture
def rec(tmp_path):
    return Recording(tmp_path / "warpsight.data")


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def add_everywhere(rec, names, pc=True):
    for index, name in enumerate(names):
        stream = rec.stream(program=name, rank=index)
        start = 1000 * (index + 1)
        device = stream.device(uuid=name, name=name)
        stream.sample(name, start, start + 10, 1.0, unit=name, device=device, subject=name)
        stream.kernel(name, start, start + 100, region=(name,), device=device, graph=1, node=1, call=1)
        stream.copy("HtoD", start, start + 50, 4096, source_memory="pageable", target_memory="device")
        stream.call(name, start, start + 10)
        stream.note(name)
        if pc:
            stream.row(
                "stall", start=start, end=start, device=device, scope=name, function=name, reason=name, samples=1
            )
    rec.write()


def test_awkward_names_are_safe_in_every_format(warpsight, rec):
    add_everywhere(rec, AWKWARD)
    runs = [(), ("--full-names",), ("--format", "json")]
    runs += [("--table", table, "--format", form) for table in TABLES for form in ("text", "csv")]
    for options in runs:
        done = warpsight.run("report", *options)
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]", done.stdout + done.stderr), options
    names = [row["name"] for row in warpsight.table("calls")]
    assert sorted(names) == sorted(name.decode(errors="replace") for name in AWKWARD)


def test_csv_holds_what_json_does(warpsight, rec):
    add_everywhere(rec, ['a,"b"', "plain"])

    def spelt(value):
        return "" if value is None else f"{value:.4f}" if isinstance(value, float) else json.dumps(value)

    for table in TABLES:
        text = warpsight.run("report", "--table", table, "--format", "csv").stdout
        rows = [{k: v if isinstance(v, str) else spelt(v) for k, v in row.items()} for row in warpsight.table(table)]
        assert rows
        assert list(csv.DictReader(io.StringIO(text))) == rows


def test_csv_holds_no_formula(warpsight, rec):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "  =1"]
    add_everywhere(rec, [*names, "\t=1", "a=1"])
    text = warpsight.run("report", "--table", "kernels", "--format", "csv").stdout
    assert {row["name"] for row in csv.DictReader(io.StringIO(text))} == {"\\x09=1", "a=1", *("'" + n for n in names)}


@pytest.mark.parametrize("columns", [40, 80, 133])
def test_text_fits_the_terminal(warpsight, rec, columns):
    add_everywhere(rec, AWKWARD)
    for options in [(), *(("--table", table) for table in TABLES)]:
        lines = warpsight.run("report", *options, env={"COLUMNS": columns}).stdout.splitlines()
        assert max(map(width, lines)) <= columns, options


@pytest.mark.parametrize("height", [30, 45])
def test_the_overview_fills_one_screen(warpsight, rec, height):
    add_everywhere(rec, [f"name{index}" for index in range(30)], pc=False)
    text = warpsight.run("report", env={"LINES": height}).stdout
    assert len(text.splitlines()) == height - 2
    assert "30 kernels (3.00 us), 30 copies (1.50 us)" in text
    for section in ("GPU", "process", "kernel", "region", "graph", "host call"):
        assert re.search(rf"^{section} \(\d+ of 30\)", text, re.MULTILINE)


def test_the_hottest_lines_share_the_screen(warpsight, rec):
    add_everywhere(rec, [f"name{index}" for index in range(30)])
    text = warpsight.run("report", "-i", "./warpsight.data", env={"LINES": 30}).stdout
    assert len(text.splitlines()) == 28
    assert re.search(
        r"^line \(3 of 30\).*\n(.+\n){3}In the source: warpsight annotate -i ./warpsight.data$", text, re.M
    )


def test_the_footer_names_the_recording(warpsight, rec):
    add_everywhere(rec, [f"name{index}" for index in range(30)], pc=False)
    assert warpsight.run("report").stdout.endswith("as a page: warpsight view\n")
    (warpsight.folder / "warpsight.data").rename(warpsight.folder / "Tuesday's run")
    lines = warpsight.run("report", "Tuesday's run", env={"LINES": 30, "COLUMNS": 80}).stdout.splitlines()
    assert lines[-1] == r"warpsight view -i 'Tuesday'\''s run'" and len(lines) == 28


def test_a_short_screen_drops_the_least_needed_sections(warpsight, rec):
    add_everywhere(rec, ["a", "b"], pc=False)
    lines = warpsight.run("report", env={"LINES": 25}).stdout.splitlines()
    assert len(lines) <= 23
    firsts = [lines[index + 1].split()[0] for index, line in enumerate(lines) if not line]
    assert firsts == ["GPU", "process", "kernel", "region", "graph", "More:"]


def test_long_templates_are_short_in_text_and_whole_elsewhere(warpsight, rec):
    stream = rec.stream()
    padding = "Li1E" * 300
    for index, operation in enumerate(("Add", "Mul")):
        symbol = f"_ZN2at6native11elementwiseI{padding}NS0_10{operation}FunctorIfEEEEvi"
        stream.kernel(symbol, 1000, 2000 - index)
    rec.write()
    lines = warpsight.run("report", "--table", "kernels", env={"COLUMNS": 80}).stdout.splitlines()
    assert re.search(r"  elementwise<.*…AddFunctor<float>>$", lines[1])
    assert re.search(r"  elementwise<.*…MulFunctor<float>>$", lines[2])
    whole = f"void at::native::elementwise<{'1, ' * 300}at::native::AddFunctor<float> >(int)"
    assert warpsight.table("kernels")[0]["name"] == whole
    assert whole in warpsight.run("report", "--full-names").stdout


def test_a_symbol_that_demangles_without_end_stays_mangled(warpsight, rec):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    symbol = "_Z1f1aIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    rec.stream().kernel(symbol, 1000, 2000)
    rec.write()
    assert warpsight.table("kernels")[0]["name"] == symbol


def test_the_sorted_column_is_shown(warpsight, rec):
    rec.stream().kernel("k" * 200, 1000, 2000, registers=217)
    rec.write()
    assert "217" not in warpsight.run("report").stdout
    assert "217" in warpsight.run("report", "--sort", "registers").stdout


def test_a_recording_without_gpu_work_says_so(warpsight, rec):
    rec.stream(role="launcher", program="sleep", exit="status 3")
    rec.write()
    done = warpsight.run("report")
    assert "No GPU work was recorded" in done.stdout
    assert "ended with status 3" in done.stdout
    assert done.stderr == ""
    summary = warpsight.summary()
    assert (summary["kernels"], summary["span_ns"], summary["processes"], summary["complete"]) == (0, 0, 0, True)
    assert [table for table in TABLES if warpsight.table(table)] == ["summary"]


def test_losses_show_in_every_report(warpsight, rec):
    stream = rec.stream()
    stream.kernel("k", 1000, 2000)
    stream.loss(1234)
    rec.write()
    for options in [(), *(("--table", table) for table in TABLES)]:
        assert "Incomplete: 1,234 events lost" in warpsight.run("report", *options).stdout
    for form in ("text", "json", "csv"):
        stderr = warpsight.run("report", "--table", "kernels", "--format", form).stderr
        assert "lost 1,234 GPU work events: events came faster" in stderr


def test_many_warnings_take_few_lines(warpsight, rec):
    for rank in range(20):
        stream = rec.stream(rank=rank)
        stream.note("the same on every rank")
        stream.note(f"only on rank {rank}")
        stream.note("by the way", level="info")
    rec.write()
    lines = warpsight.run("report").stderr.splitlines()
    assert "the same on every rank (and 19 more like it)" in lines[0]
    assert "and 13 more; 'warpsight report --table notes'" in lines[-1]
    assert len(lines) == 9
    assert len(warpsight.table("notes")) == 60
