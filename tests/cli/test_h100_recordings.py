"""Recordings that were made on an H100, in format 1, open whole and give what their programs are known to have done."""

import re

import pytest
from conftest import ROOT

DEMO = ROOT / "examples" / "demo.data"
# Of the GPU tests' scenario `counters-dram`, under `record --counters`.
COUNTERS = ROOT / "tests" / "cli" / "h100-counters.data"
# Of the scenario `stalls graph`, under `record --pc`.
PCS = ROOT / "tests" / "cli" / "h100-pcs.data"
FRAMES = 48
COPIED_BYTES = 20 * (2 << 30)


def test_the_demo_has_every_kernel_and_the_names_within_its_graph(warpsight):
    assert warpsight.summary("-i", DEMO)["complete"]
    kernels = {row["name"].partition("(")[0]: row["count"] for row in warpsight.table("kernels", "-i", DEMO)}
    assert kernels == {"to_gray": FRAMES, "diffuse": 16 * FRAMES, "find_edges": FRAMES, "histogram": FRAMES}
    nodes = [(row["region"], row["count"]) for row in warpsight.table("nodes", "-i", DEMO)]
    assert sorted(nodes) == [
        (f"frame/denoise/smooth/{stage}", FRAMES) for stage in ("coarse", "fine") for _ in range(8)
    ]


def test_real_counters_give_the_bytes_and_the_verdicts_of_known_work(warpsight):
    assert warpsight.summary("-i", COUNTERS)["complete"]
    counters = {row["name"]: row for row in warpsight.table("counters", "-i", COUNTERS)}
    assert counters["gpu.dram_read"]["total"] == pytest.approx(COPIED_BYTES, rel=0.01)
    verdicts = {row["name"]: (row["verdict"], row["confidence"]) for row in warpsight.table("kernels", "-i", COUNTERS)}
    assert verdicts == {"big_copy": ("memory-bound", "high"), "spin": ("too small", "high")}


def test_real_pc_samples_give_the_planted_lines_and_add_up(warpsight):
    assert warpsight.summary("-i", PCS)["complete"]
    first = {}
    for row in warpsight.table("lines", "-i", PCS):
        first.setdefault(row["function"], (row["source"].strip(), row["top_stall"]))
    assert first["chase"] == ("at = next[at]; // mark: chase", "long_scoreboard")
    assert first["lopsided"] == ("out[threadIdx.x] = shared;", "barrier")  # the line after __syncthreads
    assert (
        "150,840 taken = 150,837 with a stall reason + 3 non-user + 0 dropped." in warpsight.run("report", PCS).stdout
    )


def test_a_real_wait_at_a_barrier_is_traced_to_the_barrier(warpsight):
    text = warpsight.run("annotate", "lopsided", "-i", PCS).stdout
    assert re.search(r" 38 │ +__syncthreads.*\n 89.9% .* 39 │.*\n 89.9% .*↑ from the barrier at stalls.cu:38", text)
    for command in ["report"], ["report", "--table", "lines"], ["export", "-f", "folded", "-o", "-"]:
        done = warpsight.run(*command, "-i", PCS)
        assert "charged to the instruction after it" in done.stdout + done.stderr
    assert "charged" not in warpsight.run("report", "--table", "lines", "--name", "chase", "-i", PCS).stdout


def test_real_telemetry_is_told_as_the_whole_runs_and_has_gpm_beside_pc_samples(warpsight):
    tracks = {row["name"]: row for row in warpsight.table("counters", "-i", PCS)}
    assert tracks["gpu.sm_active"]["source"] == "telemetry" and tracks["gpu.sm_active"]["max"] > 0
    assert tracks["gpu.energy"]["min"] is None, "the last sample fell between two steps of the counter"
    text = warpsight.run("report", "-i", PCS).stdout
    assert f"GPU energy {tracks['gpu.energy']['total']:.0f} J over the run" in text and "total energy" in text
    assert "70 counters" not in text


def test_the_telemetry_gives_way_to_the_gpus_row_on_a_small_screen(warpsight):
    path = ROOT / "tests" / "cli" / "h100-faults" / "memory-bound.data"
    small, tall = (warpsight.run("report", "-i", path, env={"COLUMNS": 80, "LINES": n}).stdout for n in (24, 50))
    assert "\nGPU  " in small and "\nkernel " in small and "\n1. memory-bound" in small
    assert len(small.splitlines()) < 24
    assert "The host: " in tall and "The host: " not in small
