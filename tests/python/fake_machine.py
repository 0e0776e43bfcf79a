"""Runs a test in a process of its own, on the simulated GPU. WARPSIGHT_BUILD names the build folder."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("WARPSIGHT_BUILD", ROOT / "build")).resolve()
COMMAND = BUILD / "bin" / "warpsight"
FOLDERS = [str(ROOT / "python"), str(ROOT / "tests" / "fakes"), str(HERE)]
sys.path += [folder for folder in FOLDERS if folder not in sys.path]

import fake_gpu  # noqa: E402

US = 1000
STREAM = 7


def environment(gpu=True, **machine):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("WARPSIGHT_", "CUDA_", "NVTX_"))}
    ours = {"PYTHONPATH": os.pathsep.join(FOLDERS), "WARPSIGHT_BUILD": str(BUILD)}
    return kept | ours | (fake_gpu.environment(BUILD, **machine) if gpu else {})


def run(folder, *command, env, status=0):
    done = subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Exception ignored" not in done.stderr, done.stderr
    return done


def run_body(folder, body, *launcher, **machine):
    """Calls `body(gpu)`, a function of a test module, in a new Python."""
    module = body.__module__
    code = f"import inspect, fake_gpu, {module}; inspect.unwrap({module}.{body.__name__})(fake_gpu.load())"
    return run(folder, *launcher, sys.executable, "-c", code, env=environment(**machine))


def on_fake_gpu(body):
    """Makes a test of `body(gpu)`. Its working folder is empty."""

    def test(tmp_path):
        run_body(tmp_path, body)

    test.__signature__, test.__wrapped__ = inspect.signature(test), body
    return test


def capture(gpu, launch):
    """An executable graph of what `launch()` launches."""
    gpu.capture_begin()
    launch()
    return gpu.graph_instantiate(gpu.capture_end())


def in_forked_child(body):
    pid = os.fork()
    if pid == 0:
        try:
            body()
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
