"""Names for native frames, against real programs that print their own return addresses."""

import random
import re
import shutil
import subprocess

import pytest
from test_report_stacks import Launches, picked

# As nvcc lays a launch out: the user's function calls one with the kernel's name, that a stub, and that the runtime.
RUNTIME_H = """
extern void cudaLaunchKernel(void);
static inline __attribute__((always_inline)) void __device_stub__Z4spinv(void) { cudaLaunchKernel(); }
static inline __attribute__((always_inline)) void spin(void) { __device_stub__Z4spinv(); }
"""
PROGRAM = """#define _GNU_SOURCE
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include "launch.h"
#define APART __attribute__((noinline))
static volatile int done;
APART static void within_runtime(void) {
    void *frames[8];
    backtrace(frames, 8);
    for (int i = 0; i < 4; i++) printf("%lu ", (unsigned long)frames[i] - 1 - _r_debug.r_map->l_addr);
    puts("");
}
APART void cudaLaunchKernel(void) { within_runtime(); done++; }
void dropped_by_the_linker(void) { for (int i = 0; i < 9; i++) { spin(); PADDING } }
static inline __attribute__((always_inline)) void folded(void) {
    spin(); // folded
    done += 2;
}
APART void often(void) {
    spin(); // often
    done += 3;
}
APART static void seldom(void) {
    folded(); // seldom
    done += 4;
}
int main(void) {
    often();
    seldom();
    return done < 0;
}
""".replace("PADDING", "done++;" * 500)
LINE = {name: PROGRAM[: PROGRAM.index(f"// {name}")].count("\n") + 1 for name in ("folded", "often", "seldom")}
WITH_LINES = [("often", LINE["often"], 3), ("folded", LINE["folded"], 1)]
WITHOUT_LINES = [("often", None, 3), ("seldom", None, 1)]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def build(folder, *flags, compiler="cc", source=PROGRAM):
    (folder / "launch.h").write_text(RUNTIME_H)
    (folder / "app.c").write_text(source)
    usual = ("-O2", "-fPIC", "-pie", "-ffunction-sections", "-Wl,--gc-sections", "-Wl,--build-id")
    run(compiler, *usual, *flags, "app.c", "-o", "app", cwd=folder)
    return folder / "app"


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path))
    return found[1] if found else ""


def record(app):
    """Three launches from the first function, and one from the second."""
    launches, identity = Launches(app.parent / "r"), build_id(app)
    for count, line in zip((3, 1), run(app).splitlines(), strict=True):
        launches.add(count, stack=[("native", str(app), identity, int(word)) for word in reversed(line.split())])
    return launches.write()


def lines(warpsight, folder, *options):
    return picked(warpsight.table("stacks", folder, *options), "function", "line", "kernels")


def assert_only_offsets(warpsight, folder):
    rows = warpsight.table("stacks", folder, "--by-stack")
    assert picked(rows, "kernels", "line", "place") == [(3, None, "app"), (1, None, "app")]
    assert all(re.fullmatch(r"(app\+0x[0-9a-f]+(; )?){4}", row["stack"]) for row in rows)


@pytest.mark.parametrize(
    "options",
    [
        "cc -gdwarf-5",
        "cc -gdwarf-4 -gz",
        "cc -gdwarf-2 -O0",
        "cc -g -gdwarf64 -no-pie",
        "cc -g -flto",
        "clang -gdwarf-5",
        "clang -gdwarf-4",
    ],
)
def test_the_line_is_the_users_even_where_stubs_were_inlined(warpsight, tmp_path, options):
    compiler, *flags = options.split()
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    folder = record(build(tmp_path, *flags, compiler=compiler))
    assert lines(warpsight, folder) == WITH_LINES
    second = warpsight.table("stacks", folder)[1]
    assert second["file"].replace("/./", "/") == str(tmp_path / "app.c")
    assert f"seldom (app.c:{LINE['seldom']}); folded (app.c:{LINE['folded']}); spin (launch.h:4)" in second["stack"]


def test_without_dwarf_symbols_name_functions_and_nothing_is_guessed(warpsight, tmp_path):
    app = build(tmp_path, "-rdynamic")
    folder = record(app)
    assert lines(warpsight, folder) == WITHOUT_LINES
    assert "compiled with -g" in " ".join(warpsight.run("report", "-t", "stacks", folder).stdout.split())
    run("strip", app)
    exported, private = lines(warpsight, folder)
    assert exported == ("often", None, 3)
    assert re.fullmatch(r"app\+0x[0-9a-f]+", private[0])


def test_a_rebuilt_or_missing_binary_gives_offsets_until_a_copy_is_named(warpsight, tmp_path):
    app = build(tmp_path, "-g")
    folder = record(app)
    (tmp_path / "copies").mkdir()
    app.rename(tmp_path / "copies" / "app")
    assert_only_offsets(warpsight, folder)
    build(tmp_path, "-g", source=PROGRAM.replace("often", "wrong"))
    assert_only_offsets(warpsight, folder)
    assert lines(warpsight, folder, "--symbols", tmp_path / "copies") == WITH_LINES
    done = warpsight.run("report", "-t", "stacks", folder, env={"WARPSIGHT_SYMBOLS": f"/none:{tmp_path}/copies"})
    assert f"app.c:{LINE['often']}" in done.stdout


def test_a_binary_without_a_build_id_is_not_believed(warpsight, tmp_path):
    assert_only_offsets(warpsight, record(build(tmp_path, "-g", "-Wl,--build-id=none")))


def test_a_stripped_binary_has_lines_from_its_debug_file(warpsight, tmp_path):
    app = build(tmp_path, "-g")
    folder, identity = record(app), build_id(app)
    by_id = tmp_path / "debug" / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    by_id.parent.mkdir(parents=True)
    methods = "zstd" if "zstd" in run("objcopy", "--help") else "zlib"
    run("objcopy", "--only-keep-debug", f"--compress-debug-sections={methods}", app, by_id)
    run("strip", app)
    assert_only_offsets(warpsight, folder)
    assert lines(warpsight, folder, "--symbols", tmp_path / "debug") == WITH_LINES
    by_id.rename(tmp_path / "linked.dbg")
    run("objcopy", "--add-gnu-debuglink=linked.dbg", app, cwd=tmp_path)
    assert lines(warpsight, folder) == WITH_LINES


@pytest.mark.parametrize("version", [4, 5])
def test_damaged_dwarf_costs_only_names(warpsight, tmp_path, version):
    app = build(tmp_path, f"-gdwarf-{version}")
    folder, whole = record(app), app.read_bytes()
    sections = re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", run("readelf", "-SW", app))
    assert len(sections) >= 4
    chance = random.Random(version)
    for attempt in range(40):
        damaged = bytearray(whole)
        start, size = (int(number, 16) for number in sections[attempt % len(sections)])
        for _ in range(1 + attempt // 4):
            damaged[start + chance.randrange(min(size, 400))] = chance.choice((0, 0xFF, chance.randrange(256)))
        app.write_bytes(damaged if attempt else whole[: len(whole) // 2])
        assert sum(row["kernels"] for row in warpsight.table("stacks", folder)) == 4
