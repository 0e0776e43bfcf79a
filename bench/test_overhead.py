"""The benchmark's driver, on a made-up build folder whose worker sleeps and whose recorder only counts."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent

WORKER = f"""#!{sys.executable}
import os, sys, time
sys.path.insert(0, {str(BENCH / "workloads")!r})
from turns import serve
done = []
serve(sys.argv[2], sys.argv[3], lambda count: (done.append(count), time.sleep(0.001)))
if "RECORDING" in os.environ:
    with open(os.environ["RECORDING"], "w") as recording:
        print(1000 * sum(done) - int(os.environ["DROPPED"]), file=recording)
"""

RECORDER = """#!/bin/sh
if [ "$1" = record ]; then export RECORDING="$3"; shift 4; exec "$@"; fi
echo "[{\\"kernels\\": $(cat "$3"), \\"lost\\": 0, \\"complete\\": true}]"
"""


def run_benchmark(build: Path, tools: str, dropped: int = 0) -> tuple[int, str, Any]:
    for name, text in {"bench/cuda_worker": WORKER, "bin/warpsight": RECORDER, "bin/nsys": "#!/bin/sh\nexit 3"}.items():
        (build / name).parent.mkdir(exist_ok=True)
        (build / name).write_text(text)
        (build / name).chmod(0o755)
    options = ["--workloads", "launch", "--tools", tools, "--rounds", "3", "--instances", "2"]
    done = subprocess.run(
        [sys.executable, str(BENCH / "overhead.py"), "--build", str(build), "--json", str(build / "json"), *options],
        env={**os.environ, "DROPPED": str(dropped), "PATH": f"{build / 'bin'}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
        timeout=120,
    )
    return done.returncode, done.stdout, json.loads((build / "json").read_text())["workloads"][0]


def test_a_failing_peer_is_shown_and_the_rest_are_measured(tmp_path: Path) -> None:
    status, text, saved = run_benchmark(tmp_path, "warpsight,nsys")
    assert status == 0
    assert "| nsys | failed‡ |" in text
    assert "nsys on launch: exited with status 3 while starting" in text
    assert [len(one["iteration_ns"]) for one in saved["measured"]["tools"]["warpsight"]["instances"]] == [3, 3]
    assert saved["figures"]["warpsight"]["slowdown"]["across_processes"]


def test_one_kernel_short_fails_the_run(tmp_path: Path) -> None:
    status, text, _ = run_benchmark(tmp_path, "warpsight", dropped=1)
    assert status == 1
    assert "23999 kernels where 24000 ran" in text


def test_a_floor_that_is_not_built_is_shown_as_missing(tmp_path: Path) -> None:
    status, text, _ = run_benchmark(tmp_path, "floor")
    assert status == 1
    assert "| floor | missing |" in text


def test_a_floor_that_is_not_loaded_gets_no_figures(tmp_path: Path) -> None:
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench/libfloor.so").touch()
    _, text, saved = run_benchmark(tmp_path, "floor")
    assert "was not loaded" in text
    assert "floor" not in saved["figures"]
