"""Makes the cubins of this folder again. Needs nvcc and Triton, and no GPU."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
NEUTRAL = "/warpsight/tests"
SOURCE_TIME = 1_700_000_000
NVCC = {
    "stalls": "-arch=sm_90 -lineinfo",
    "stalls-no-lines": "-arch=sm_90",
    "stalls-sm80-rdc": "-arch=sm_80 -lineinfo -rdc=true",
    "stalls-sm120": "-arch=sm_120 -lineinfo",
    "stalls-debug": "-arch=sm_90 -G",
    "stalls-linked": "-arch=sm_90 -lineinfo -rdc=true -dlink",
}


def compile_triton(folder: Path) -> dict[str, bytes]:
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    sys.path.insert(0, str(folder))
    import triton
    from softmax import softmax
    from triton.backends.compiler import GPUTarget

    signature = {"source": "*fp32", "target": "*fp32", "width": "constexpr"}
    kernel = triton.compiler.ASTSource(softmax, signature, {"width": 128})
    made = triton.compile(kernel, target=GPUTarget("cuda", 90, 32)).asm
    return {"softmax.cubin": made["cubin"], "softmax.ptx": made["ptx"].encode()}


def neutral(cubin: bytes, folders: dict[str, str]) -> bytes:
    """Paths keep their lengths, so that no offset changes."""
    for real, shown in folders.items():
        assert len(real) >= len(shown), f"{real} is too short to be replaced"
        cubin = cubin.replace(real.encode(), shown.ljust(len(real), "_").encode())
    return cubin


def main() -> None:
    import triton

    with tempfile.TemporaryDirectory(prefix="wsg", dir="/tmp") as name:
        folder = Path(name)
        for source in ("stalls.cu", "stalls.cuh", "second.cu", "softmax.py"):
            os.utime(shutil.copy(HERE / source, folder), (SOURCE_TIME, SOURCE_TIME))
        cubins = compile_triton(folder)
        for cubin, flags in NVCC.items():
            sources = ["stalls.cu", "second.cu"] if "-dlink" in flags else ["stalls.cu"]
            subprocess.run(["nvcc", "-cubin", *flags.split(), *sources, "-o", "made"], cwd=folder, check=True)
            cubins[f"{cubin}.cubin"] = (folder / "made").read_bytes()
        folders = {name: NEUTRAL, str(Path(triton.__file__).parents[1]): "/packages"}
        for cubin, content in cubins.items():
            (HERE / cubin).write_bytes(neutral(content, folders))


if __name__ == "__main__":
    main()
