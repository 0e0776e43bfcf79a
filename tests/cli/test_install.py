"""A C program builds against an installed Warpsight, by pkg-config and by CMake, and is recorded."""

import os
import re
import subprocess

import pytest
from conftest import BUILD, ROOT

EXAMPLE = ROOT / "examples" / "regions.c"
REGIONS = {"step": 3, "step/load": 3, "step/compute": 3}

pytestmark = pytest.mark.skipif(
    not re.search(r"^WSG_SANITIZE:STRING=$", (BUILD / "CMakeCache.txt").read_text(), re.M),
    reason="a plain program can't link a sanitized library",
)


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def prefix(tmp_path):
    """Moved after the install, since nothing in it may depend on its place."""
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "staged")
    return (tmp_path / "staged").rename(tmp_path / "prefix")


def build_by_pkg_config(prefix, folder):
    search = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "warpsight", "warpsight-tables", env=search).split()
    run("cc", "-Wall", "-Wextra", "-Werror", EXAMPLE, *flags, "-o", folder / "regions")
    return folder / "regions"


def build_by_cmake(prefix, folder):
    (folder / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(Warpsight 0.1 REQUIRED)
        add_executable(regions "{EXAMPLE}")
        target_link_libraries(regions PRIVATE Warpsight::warpsight Warpsight::tables)"""
    )
    run("cmake", "-S", folder, "-B", folder / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder / "out")
    return folder / "out/regions"


@pytest.mark.parametrize("build", [build_by_pkg_config, build_by_cmake])
def test_a_program_builds_against_the_install_and_is_recorded(warpsight, prefix, tmp_path, build):
    program = build(prefix, tmp_path)
    assert run(program).startswith("3 steps")
    warpsight.path = prefix / "bin/warpsight"
    warpsight.run("record", "--", program)
    assert {row["path"]: row["ranges"] for row in warpsight.table("regions")} == REGIONS


@pytest.mark.parametrize("language", [["-x", "c", "-std=c99"], ["-x", "c++", "-std=c++11"]])
def test_each_header_stands_alone(prefix, language):
    headers = sorted((prefix / "include/warpsight").glob("*.h"))
    assert [path.name for path in headers] == sorted(path.name for path in (ROOT / "include/warpsight").iterdir())
    run("cc", *language, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *headers)
