"""Compiling the kernels for this processor, once, and calling them.

They use none of torch's headers, so they build in seconds and outlast an upgrade of torch.
"""

import ctypes
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from qa_models.errors import InputError
from qa_models.files.checksums import checksum
from qa_models.files.storage import cache_folder, write_whole

_SOURCES = Path(__file__).parent
_FLAGS = ["-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-fopenmp", "-fPIC"]
_PRECISIONS = (torch.float32, torch.bfloat16)


def runs_on(x: Tensor) -> bool:
    return x.is_cpu and x.dtype in _PRECISIONS and library() is not None


@cache
def library() -> ctypes.CDLL | None:
    """None if the kernels cannot be built here, or if `CXX` is set to nothing."""
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if not compiler:
        return None
    try:
        return ctypes.CDLL(str(_built([*compiler, *_FLAGS])))
    except (ImportError, InputError, OSError, subprocess.CalledProcessError) as error:
        reason = getattr(error, "stderr", None) or str(error)
        print(
            "Using torch's slower CPU kernels, as ours need a C++ compiler with OpenMP and a "
            f"cache to write to: {reason.strip().splitlines()[0]}",
            file=sys.stderr,
        )
        return None


def _built(command: list[str]) -> Path:
    # The macros name the compiler and the instructions, so unlike machines can share a cache.
    macros = _run([*command, "-dM", "-E", "-x", "c++", os.devnull])
    sources = sorted(_SOURCES.glob("*.cpp"))
    texts = [file.read_text() for file in sources + sorted(_SOURCES.glob("*.h"))]
    digest = hashlib.sha256("".join([*command, *sorted(macros.splitlines()), *texts]).encode())
    # A library's name ends with its checksum, as loading a damaged one would crash the process.
    cached, name = cache_folder() / "kernels", digest.hexdigest()[:24]
    for path in cached.glob(f"{name}-*.so"):
        if path.stem == f"{name}-{checksum(path)}":
            return path
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "kernels.so"
        _run([*command, "-shared", *map(str, sources), "-o", str(output)])
        path = cached / f"{name}-{checksum(output)}.so"
        cached.mkdir(parents=True, exist_ok=True)
        write_whole(path, output.read_bytes(), writer=Path(folder).name)
    return path


def _run(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def call(name: str, dtype: torch.dtype, *arguments: Tensor | int | float | None) -> None:
    """Tensors go as addresses. Every kernel's first argument says if it works in bfloat16."""
    kernels: Any = library()
    kernels.omp_set_num_threads(torch.get_num_threads())  # torch may have an OpenMP of its own
    getattr(kernels, name)(*map(_as_c, [dtype == torch.bfloat16, *arguments]))


def _as_c(value: Tensor | int | float | None) -> object:
    if isinstance(value, Tensor):
        assert value.is_contiguous()
        return ctypes.c_void_p(value.data_ptr())
    if isinstance(value, int):
        return ctypes.c_int64(value)
    return None if value is None else ctypes.c_double(value)
