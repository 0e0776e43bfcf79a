"""From a cubin's instructions to their lines, callers and SASS, against the marks in the fixtures' sources."""

import os
import random
import re
import shutil
import subprocess

import pytest
from conftest import BUILD
from cubin_files import CUBINS, add_cubin, ask, marked
from recordings import Recording

HOME = "/warpsight/tests"
SCALE = "_Z5scaleILi3EEvPKiPi"
GATHER = "_Z6gatherPKii"
BUILDS = ["stalls", "stalls-sm120", "stalls-sm80-rdc", "stalls-debug"]


def at(source, mark, inlined=None):
    return [f"{HOME}/{source}", marked(source, mark), inlined]


ROOT = [at("stalls.cuh", "root", "_Z4rootf"), at("stalls.cuh", "norm", "_Z4normff"), at("stalls.cu", "call")]


@pytest.fixture
def folder(tmp_path):
    recording = Recording(tmp_path / "run")
    recording.stream()
    return recording.write()


def places(folder, cubin, function, env=None):
    """The answer for each instruction of a function."""
    answers = ask(folder, [("place", cubin, function, offset) for offset in range(0, 0x1000, 16)], env=env)
    return [answer for answer in answers if answer != "bad cubin"]


def test_known_instructions(folder):
    cubin = add_cubin(folder, "stalls")
    known = {
        ("chase", 0xD0): [at("stalls.cu", "chase")],
        ("meet", 0xE0): [at("stalls.cu", "barrier")],
        ("meet", 0x110): ROOT[1:],
        ("meet", 0x130): ROOT,
        (SCALE, 0x90 - 16): [at("stalls.cu", "scale")],
        (SCALE, 0xA0): [at("stalls.cu", "gather")],
        (f"${SCALE}${GATHER}", 0): [at("stalls.cu", "gather")],
    }
    assert ask(folder, [("place", cubin, *key) for key in known]) == list(known.values())


@pytest.mark.parametrize("build", BUILDS)
def test_each_function_has_its_own_lines(folder, build):
    cubin = add_cubin(folder, build)
    own = {"chase": "chase", "meet": "barrier", SCALE: "scale"}
    for function, mark in own.items():
        found = places(folder, cubin, function)
        assert [other for other in own.values() if [at("stalls.cu", other)] in found] == [mark]
    apart = build in ("stalls-sm80-rdc", "stalls-debug")
    assert [at("stalls.cu", "gather")] in places(folder, cubin, GATHER if apart else SCALE)
    assert build == "stalls-debug" or ROOT in places(folder, cubin, "meet")


def test_a_linked_cubins_second_unit_has_its_own_files_and_borrows_no_names(folder):
    cubin = add_cubin(folder, "stalls-linked")
    assert ROOT in places(folder, cubin, "meet")
    assert [at("second.cu", "square"), at("second.cu", "second")] in places(folder, cubin, "second")


def test_what_can_not_be_placed_says_why(folder):
    cubin, bare, junk = (add_cubin(folder, content) for content in ("stalls", "stalls-no-lines", b"no ELF"))
    cut = add_cubin(folder, "stalls", 5)
    os.truncate(folder / "code" / "0000000000000005.cubin.zst", 100)
    cases = [(bare, "chase", 0), (1, "chase", 0), (junk, "chase", 0), (cut, "chase", 0)]
    cases += [(cubin, "absent", 0), (cubin, "chase", 0x200), (cubin, "chase", 2**32), (cubin, "chase", 2**64 - 1)]
    assert ask(folder, [("place", *case) for case in cases]) == ["no lines", "no cubin"] + ["bad cubin"] * 6


def test_a_cubin_is_found_in_any_of_several_hosts_folders(tmp_path):
    for host in ("a", "b"):
        recording = Recording(tmp_path / host)
        recording.stream(host=host)
        recording.write()
    cubins = [add_cubin(tmp_path / "a", "stalls", 1), add_cubin(tmp_path / "b", "stalls", 2)]
    assert ask(tmp_path, [("place", cubin, "meet", 0x130) for cubin in cubins]) == [ROOT, ROOT]


def test_tritons_callers_come_from_the_ptx_beside_the_same_cubin(folder, tmp_path):
    cubin = add_cubin(folder, "softmax")
    cached = tmp_path / "cache" / "HASH"
    cached.mkdir(parents=True)
    shutil.copy(CUBINS / "softmax.ptx", cached)
    content = (CUBINS / "softmax.cubin").read_bytes()
    env = {"TRITON_CACHE_DIR": cached.parent}

    (cached / "softmax.cubin").write_bytes(content[:-1] + b"?")
    alone = places(folder, cubin, "softmax", env)
    assert {len(place) for place in alone} == {1} and [at("softmax.py", "load")] in alone

    (cached / "softmax.cubin").write_bytes(content)
    called = places(folder, cubin, "softmax", env)
    assert [place[:1] for place in called] == alone
    assert [at("softmax.py", "exp"), at("softmax.py", "call")] in called
    library = [place for place in called if place[0][0].endswith("triton/language/standard.py")]
    callers = {tuple(line for file, line, _ in place if file == f"{HOME}/softmax.py") for place in library}
    assert callers == {(marked("softmax.py", "max"), marked("softmax.py", "call")), (marked("softmax.py", "store"),)}


def test_the_tail_of_a_longer_text_is_no_inlined_functions_name(folder):
    content = (CUBINS / "stalls.cubin").read_bytes()
    first, second = re.search(rb"(_Z4rootf|_Z4normff)\0(_Z4rootf|_Z4normff)\0", content).groups()
    cubin = add_cubin(folder, content.replace(first + b"\0" + second, first + b"_" + second))
    (place,) = ask(folder, [("place", cubin, "meet", 0x130)])
    assert [frame[:2] for frame in place] == [frame[:2] for frame in ROOT]
    assert {frame[2] for frame in place} == {None, (first + b"_" + second).decode()}


def test_damaged_cubins_give_answers(folder):
    rng = random.Random(1)
    questions = []
    for number in range(60):
        content = bytearray((CUBINS / f"{BUILDS[number % 3]}.cubin").read_bytes())
        lines = content.index(HOME.encode())
        for _ in range(4):
            spot = rng.choice([rng.randrange(40, 64), lines + rng.randrange(-24, 270), -rng.randrange(1, 2500)])
            content[spot] = rng.choice([0, 0x80, 0xFF, rng.randrange(256)])
        cubin = add_cubin(folder, bytes(content))
        questions += [("place", cubin, "meet", offset) for offset in range(0, 0x200, 16)]
    answers = ask(folder, questions)
    assert len(answers) == len(questions) and "bad cubin" in answers and ROOT in answers


# ---- SASS ----

# Prints each 16 bytes of its input as nvdisasm lays out an instruction.
NVDISASM = r"""#!/bin/sh
printf '\t.headerflags @"%s"\n' "$3"
/usr/bin/od -v -A x -t x8 "$4" | while read -r at low high; do
    [ -z "$low" ] || echo "        /*$at*/      @!P0  $3 $low, $high ;"
done
"""


def tool(folder, text):
    folder.mkdir(parents=True)
    (folder / "nvdisasm").write_text(text)
    (folder / "nvdisasm").chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("build", "target"), [("stalls-sm80-rdc", "SM80"), ("softmax", "SM90a"), (BUILDS[1], "SM120a")]
)
def test_nvdisasm_gets_only_the_functions_code(folder, tmp_path, build, target):
    function = "softmax" if build == "softmax" else "chase"
    cubin = add_cubin(folder, build)
    too_old = tool(tmp_path / "old", "#!/bin/sh\necho unknown target; exit 1")
    (listing,) = ask(folder, [("sass", cubin, function)], env={"PATH": f"{too_old}:{tool(tmp_path / 'new', NVDISASM)}"})
    assert [offset for offset, _ in listing] == [16 * i for i in range(len(places(folder, cubin, function)))]
    assert all(text.startswith(f"@!P0 {target} ") for _, text in listing)
    words = [int(word.rstrip(","), 16) for _, text in listing for word in text.split()[2:]]
    assert b"".join(word.to_bytes(8, "little") for word in words) in (CUBINS / f"{build}.cubin").read_bytes()


@pytest.mark.skipif(os.path.exists("/usr/local/cuda/bin/nvdisasm"), reason="the toolkit's nvdisasm would be found")
def test_a_missing_or_failing_nvdisasm_is_explained(folder, tmp_path):
    question = [("sass", add_cubin(folder, "stalls"), "chase")]
    assert "pip install nvidia-cuda-nvdisasm" in ask(folder, question, env={})[0]
    tool(tmp_path / "env/lib/python3.12/site-packages/nvidia/cu13/bin", "#!/bin/sh\necho no such chip >&2; exit 1")
    (tmp_path / "env/bin").mkdir()
    assert "sm_90 (no such chip)" in ask(folder, question, env={"PATH": tmp_path / "env/bin"})[0]


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm on PATH")
def test_the_real_nvdisasm(folder):
    (listing,) = ask(folder, [("sass", add_cubin(folder, "stalls"), "meet")])
    assert dict(listing)[0xE0].startswith("BAR.SYNC") and dict(listing)[0x130] == "MUFU.RSQ R4, R7"


def test_the_injected_library_holds_no_parser():
    def symbols(path):
        return subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout

    assert "wsg_line_table_read" in symbols(BUILD / "bin" / "warpsight")
    assert "wsg_line_table_read" not in symbols(BUILD / "lib" / "libwarpsight.so")
