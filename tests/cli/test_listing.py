"""The verb `annotate`."""

import os
import pty
import re
import shutil

import pytest
from cubin_files import CUBINS, add_cubin, ask, marked
from recordings import Recording
from test_report_formats import AWKWARD, width

CHASE, BARRIER, CALL = (marked("stalls.cu", mark) for mark in ("chase", "barrier", "call"))
ROOT = marked("stalls.cuh", "root")
SOURCES = ("--source-dir", CUBINS)
# Those of CUPTI 13.0, and gmma, which Nsight Compute has too.
REASONS = """barrier branch_resolving dispatch_stall drain gmma imc_miss lg_throttle long_scoreboard math_pipe_throttle
    membar mio_throttle misc no_instructions not_selected selected short_scoreboard sleeping tex_throttle wait
    warpgroup_arrive"""


@pytest.fixture
def rec(tmp_path):
    return Recording(tmp_path / "warpsight.data")


@pytest.fixture
def sampled(rec):
    cubin, stream = add_cubin(rec.folder, "stalls"), rec.stream()
    stream.kernel("chase", 1000, 1300, region="a")
    stream.kernel("chase", 1300, 1400, region="b")
    stream.kernel("meet", 1400, 1500, region="a")
    stream.stall("chase", 0xD0, "long_scoreboard", 800, 500, cubin=cubin)
    stream.stall("chase", 0xD0, "wait", 160, cubin=cubin)
    stream.stall("chase", 0, "imc_miss", 40, cubin=cubin)
    stream.stall("meet", 0xE0, "barrier", 50, cubin=cubin)
    stream.stall("meet", 0x130, "short_scoreboard", 150, cubin=cubin)
    stream.stall("chase", 0xD0, "wait", 0, cubin=1)
    rec.write()


@pytest.fixture
def disassembler(tmp_path):
    """An environment whose nvdisasm calls the instruction at each of 32 offsets OP_ and the offset."""
    tool = tmp_path / "tools" / "nvdisasm"
    tool.parent.mkdir()
    listing = "".join(f"        /*{offset:04x}*/   OP_{offset:x} R1 ;\n" for offset in range(0, 0x200, 16))
    tool.write_text(f"#!/bin/sh\ncat <<END\n{listing}END\n")
    tool.chmod(0o755)
    return {"PATH": f"{tool.parent}:{os.environ['PATH']}"}


def rows(text, file="stalls.cu"):
    """A file's numbered lines: share, samples and all that follows the rule."""
    section = re.search(rf"^/\S*/{re.escape(file)}( \(inlined\))?\n(.+\n)+", text, re.MULTILINE)[0]
    found = re.findall(r"^ *(?:(\S+%) +([\d,]+))? +(\d+) │(.*)$", section, re.MULTILINE)
    return {int(number): (share, samples, " ".join(rest.split())) for share, samples, number, rest in found}


def flowing(text):
    return " ".join(text.split())


def test_the_most_sampled_kernel_is_listed_with_its_stalls_and_the_others_after(warpsight, sampled):
    text = warpsight.run("annotate", "--no-sass", *SOURCES, env={"COLUMNS": 160}).stdout
    assert text.startswith("chase\n1,000 samples, 83.3% of all; 50.0% of them not issued.\n")
    assert "Stalls: long_scoreboard 80.0%, wait 16.0%, imc_miss 4.0%." in text
    assert rows(text)[CHASE] == ("96.0%", "960", "at = next[at]; /* mark: chase */ long_scoreboard 83%, wait 17%")
    assert f"long_scoreboard leads with 80.0%, most of all at stalls.cu:{CHASE}. Warps wait for data" in text
    assert "first instruction that uses the value" in flowing(text)
    assert re.search(r"Other kernels: warpsight annotate NUMBER\n.*\n2 +200 +16.7% +short_scoreboard +meet\n$", text)


def test_context(warpsight, sampled):
    def shown(context):
        return list(rows(warpsight.run("annotate", "meet", "--context", context, *SOURCES).stdout))

    assert shown("0") == [BARRIER, CALL]
    assert shown("2") == list(range(BARRIER - 2, CALL + 3))
    assert shown("all") == shown("9" * 30) == list(range(1, (CUBINS / "stalls.cu").read_text().count("\n") + 1))
    assert "--context takes" in warpsight.run("annotate", "--context", "-1", status=2).stderr


def test_inlined_cost_shows_on_the_calling_line_and_where_it_is_written(warpsight, sampled):
    text = warpsight.run("annotate", "meet", "--no-sass", *SOURCES).stdout
    assert rows(text)[CALL][:2] == rows(text, "stalls.cuh")[ROOT][:2] == ("75.0%", "150")
    assert text.index("stalls.cu\n") < text.index(f"↳ stalls.cuh:{ROOT} in root") < text.index("stalls.cuh (inlined)")
    assert f"most of all at stalls.cuh:{ROOT} (inlined at stalls.cu:{CALL})" in text


def test_tritons_library_counts_on_the_python_line_that_called_it(warpsight, rec, tmp_path):
    cubin, cache = add_cubin(rec.folder, "softmax"), tmp_path / "cache" / "HASH"
    stream = rec.stream()
    stream.stall("softmax", 0x100, "short_scoreboard", 90, cubin=cubin)
    stream.stall("softmax", 0, "imc_miss", 10, cubin=cubin)
    rec.write()
    env = {"TRITON_CACHE_DIR": cache.parent}
    text = warpsight.run("annotate", *SOURCES, env=env).stdout
    assert text.index("softmax.py\n") < text.index("standard.py (inlined)\nThe calls to these lines are unknown")
    cache.mkdir(parents=True)
    for name in "softmax.cubin", "softmax.ptx":
        shutil.copy(CUBINS / name, cache)
    text = warpsight.run("annotate", *SOURCES, env=env).stdout
    call = marked("softmax.py", "call")
    assert rows(text, "softmax.py")[call][0] == rows(text, "softmax.py")[marked("softmax.py", "max")][0] == "90.0%"
    assert f"(inlined at softmax.py:{call})" in flowing(text) and "unknown" not in text


def test_two_builds_of_one_path_each_keep_their_own_text(warpsight, rec, tmp_path):
    """The path is made relative, and the first `annotate` after each build saves the text as it is then."""
    source = tmp_path / "temporary" / "source" / "stalls.cu"
    source.parent.mkdir(parents=True)
    content = (CUBINS / "stalls.cubin").read_bytes().replace(b"/warpsight/tests", b"temporary/source")
    for checksum, array in (1, "next"), (2, "last"), (3, "last"):
        source.write_text((CUBINS / "stalls.cu").read_text().replace("next", array))
        os.utime(source, (1_700_000_000, 1_700_000_000))
        rec.stream().stall("chase", 0xD0, "wait", 10 * checksum, cubin=add_cubin(rec.folder, content, checksum))
        rec.write()
        warpsight.run("annotate", "--no-sass")
    source.unlink()
    assert [(row["samples"], row["source"][:13]) for row in warpsight.table("lines")] == [
        (50, "at = last[at]"),
        (10, "at = next[at]"),
    ]
    text = warpsight.run("annotate", "--no-sass").stdout
    assert re.findall(r" (\d+) +\d+ │ +at = (\w+)", text) == [("50", "last"), ("10", "next")]
    assert "Summed over 3 builds" in text


def test_a_second_stall_is_explained_if_it_leads_on_the_hottest_line(warpsight, rec):
    cubin, stream = add_cubin(rec.folder, "stalls"), rec.stream()
    for offset, reason, samples in (0, "wait", 30), (0xE0, "membar", 40), (0x130, "wait", 30):
        stream.stall("meet", offset, reason, samples, cubin=cubin)
    rec.write()
    text = flowing(warpsight.run("annotate", "--no-sass").stdout)
    assert "wait leads with 60.0%" in text
    assert f"membar leads on the hottest line and in all has 40.0%, most of all at stalls.cu:{BARRIER}. Warps" in text


def test_a_region_is_marked_exact_or_estimated(warpsight, sampled):
    assert "750 samples in the region (estimated" in warpsight.run("annotate", "chase", "--region", "a").stdout
    assert "200 samples in the region (exact)" in warpsight.run("annotate", "meet", "--region", "a").stdout


def test_missing_and_changed_source_are_named(warpsight, sampled, tmp_path):
    text = warpsight.run("annotate", "chase", "--no-sass").stdout
    assert "--source-dir" in text and rows(text)[CHASE] == ("96.0%", "960", "long_scoreboard 83%, wait 17%")
    (tmp_path / "edited").mkdir()
    (tmp_path / "edited" / "stalls.cu").write_text("// shorter\n" * 5)
    text = flowing(warpsight.run("annotate", "chase", "--source-dir", "edited").stdout)
    assert "has changed since it was compiled" in text and "has only 5 lines" in text and "96.0% 960" in text
    assert "is none" in warpsight.run("annotate", "--source-dir", "nowhere", status=2).stderr


def test_sass_is_the_hot_instructions_unless_asked(warpsight, sampled, disassembler):
    def instructions(*options):
        text = warpsight.run("annotate", "meet", *options, *SOURCES, env=disassembler).stdout
        return sorted(int(offset, 16) for offset in re.findall(r"OP_(\w+) R1", text))

    assert instructions() == [0xE0, 0x130]
    assert instructions("--sass") == list(range(0, 0x200, 16))
    assert instructions("--no-sass") == []


def test_an_unrolled_line_shows_its_three_hottest_instructions_and_counts_the_rest(warpsight, rec, disassembler):
    cubin, offsets = add_cubin(rec.folder, "stalls"), range(0, 0x200, 16)
    rec.stream()
    rec.write()
    stream = rec.stream()
    places = ask(rec.folder, [("place", cubin, "meet", offset) for offset in offsets])
    on_line = [offset for offset, place in zip(offsets, places, strict=True) if place[0][1:] == [ROOT, "_Z4rootf"]]
    for offset, samples in zip(on_line[:6], (100, 100, 390, 1, 100, 309), strict=True):
        stream.stall("meet", offset, "wait", samples, cubin=cubin)
    rec.write()
    text = warpsight.run("annotate", *SOURCES, env=disassembler).stdout
    assert [int(offset, 16) for offset in re.findall(r"OP_(\w+) R1", text)] == [on_line[i] for i in (0, 2, 5)]
    assert "and 3 more with 20.1%" in text and "'--sass' lists every instruction" in flowing(text)
    assert "more with" not in warpsight.run("annotate", "--sass", *SOURCES, env=disassembler).stdout


@pytest.mark.parametrize(("build", "after"), [("stalls", 0xF0), ("stalls-sm120", 0xE0), ("stalls-debug", 0x400)])
def test_a_wait_on_the_line_after_a_barrier_names_the_barrier(warpsight, rec, build, after):
    cubin, stream = add_cubin(rec.folder, build), rec.stream()
    stream.stall("meet", after, "barrier", 60, cubin=cubin)
    stream.stall("meet", after, "wait", 30, cubin=cubin)
    stream.stall("meet", after + 16, "barrier", 10, cubin=cubin)  # its line is that of the instruction before
    rec.write()
    text = warpsight.run("annotate", "--no-sass", *SOURCES).stdout
    assert rows(text)[CALL][0] == "100.0%"
    assert re.findall(r"(\S+%) +\d+ +│ +↑ from the barrier at stalls.cu:(\d+)", text) == [("60.0%", str(BARRIER))]
    assert f"barrier leads with 70.0%, most of all from the barrier at stalls.cu:{BARRIER}." in flowing(text)


def test_code_without_lines_is_listed_by_its_hottest_instructions(warpsight, rec, disassembler):
    cubin, stream = add_cubin(rec.folder, "stalls-no-lines"), rec.stream()
    for index in range(20):
        stream.stall("meet", 16 * index, "wait", 810 if index == 3 else 10, cubin=cubin)
    rec.write()
    text = warpsight.run("annotate", "-C", "0", env=disassembler).stdout
    assert re.search(r"^ 81.0% +810 +\+0x0030 │ OP_30 R1 +wait 100%$", text, re.MULTILINE)
    assert text.count("+0x0") == 10 and "10 more instructions with 10.0%" in text
    assert "-lineinfo" in text and "TRITON_DISABLE_LINE_INFO" in text
    assert warpsight.run("annotate", "-C", "all", "--no-sass").stdout.count("+0x0") == 20


def test_kernels_are_chosen_by_name_part_or_number(warpsight, rec):
    stream = rec.stream()
    names = ["add_bias", "_ZN2ns3addEv", "_Z5scaleILi3EEvPKiPi", "_Z5scaleILi5EEvPKiPi", "rescale", "gemm_128"]
    for index, name in enumerate(names):
        stream.stall(name, 0, "wait", 10 - index)
    rec.write()
    scale5 = "void scale<5>(int const*, int*)"
    wanted = {
        "add": "ns::add()",
        "BIAS": "add_bias",
        "scale<5>": scale5,
        "Li5E": scale5,
        "4": scale5,
        "128": "gemm_128",
    }
    assert {word: warpsight.run("annotate", word).stdout.splitlines()[0] for word in wanted} == wanted
    done = warpsight.run("annotate", "scale", status=1)
    assert not done.stdout and re.findall(r"^(\d) .* (\S+)$", done.stderr, re.M) == [
        ("3", "scale<3>"),
        ("4", "scale<5>"),
    ]
    assert len(re.findall(r"^\d ", warpsight.run("annotate", "absent", status=1).stderr, re.M)) == len(names)
    assert "follows -i" in warpsight.run("annotate", "warpsight.data", status=1).stderr
    assert "follows -i" in warpsight.run("annotate", "add", "warpsight.data", status=2).stderr


def test_every_reason_has_advice_of_its_own(warpsight, rec):
    stream, reasons = rec.stream(), [*REASONS.split(), "from_the_future"]
    for reason in reasons:
        stream.stall(reason, 0, reason, 1)
    rec.write()
    pages = {reason: warpsight.run("annotate", reason, env={"COLUMNS": 500}).stdout for reason in reasons}
    advice = {reason: re.search(rf"^{reason} leads with 100.0%\. (.+)$", pages[reason], re.M)[1] for reason in reasons}
    assert len(set(advice.values())) == len(reasons)
    assert [reason for reason in reasons if "does not know" in advice[reason]] == ["from_the_future"]


@pytest.mark.parametrize("columns", [40, 80, 133])
def test_awkward_text_is_safe_and_fits(warpsight, rec, tmp_path, disassembler, columns):
    cubin, stream = add_cubin(rec.folder, "stalls"), rec.stream()
    for index, name in enumerate(AWKWARD):
        stream.row("stall", start=1, end=1, function=name, reason=name, offset=2**64 - 1, samples=1)
        stream.row("stall", start=1, end=1, function="meet", reason=name, offset=48 * index, samples=2**60, cubin=cubin)
    rec.write()
    (tmp_path / "odd").mkdir()
    for file in "stalls.cu", "stalls.cuh":
        (tmp_path / "odd" / file).write_bytes(b"\n".join([b"\t" + name for name in AWKWARD] * 4))
    for kernel in [], ["2"], ["3"], ["6"], ["7"], ["absent"]:
        options = {"env": disassembler | {"COLUMNS": columns}, "status": int(kernel == ["absent"])}
        done = warpsight.run("annotate", *kernel, "--source-dir", "odd", **options)
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]", done.stdout + done.stderr)
        assert max(map(width, done.stdout.splitlines()), default=0) <= columns, done.stdout


def test_colour_is_for_terminals_that_want_it(warpsight, sampled):
    def on_terminal(**env):
        reader, writer = pty.openpty()
        with warpsight.start("annotate", "chase", *SOURCES, env=env | {"TERM": "xterm"}, stdout=writer) as process:
            os.close(writer)
            text = b""
            try:
                while part := os.read(reader, 65536):
                    text += part
            except OSError:  # how Linux says that the other end has closed
                pass
        os.close(reader)
        assert process.returncode == 0
        return text.decode().replace("\r\n", "\n")

    plain, coloured = warpsight.run("annotate", "chase", *SOURCES).stdout, on_terminal(NO_COLOR="")
    assert "\x1b[1;31m 96.0%\x1b[0m" in coloured
    assert re.sub("\x1b\\[[\\d;]+m", "", coloured) == on_terminal(NO_COLOR="1") == plain
