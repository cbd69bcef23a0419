"""The benchmarks that the docs quote still run. What they measure is not judged here."""

import sys

from benchmarks import gpu, speed
from tests.support import ROOT, run, shrunk

BARE = """
import importlib.metadata, sys
import numpy, pydantic, safetensors, torch, torch._dynamo
from qa_models.config import Config
before = set(sys.modules)
import benchmarks.gpu
tops = {name.partition(".")[0] for name in set(sys.modules) - before}
installed = importlib.metadata.packages_distributions()
print(*{package for top in tops for package in installed.get(top, [])})
"""


def test_the_gpu_command_needs_only_what_it_says():
    allowed = {"torch", "filelock", "numpy", "pydantic", "safetensors", "spansearch"}
    assert set(run([sys.executable, "-c", BARE], cwd=ROOT).stdout.split()) <= allowed


def test_its_check_finds_bfloat16_near_float32_but_not_equal(corpus):
    found = gpu.errors(shrunk("fast"), corpus)
    assert found.acceptable, found
    assert found.bfloat16 > 1e-4


def test_the_speed_table_has_a_figure_in_every_column(corpus):
    cells = speed.row("bidaf", corpus.folder, rounds=1, seconds=0.01, questions=8)
    assert len(cells) == len(speed.COLUMNS)
    assert all(cell[0].isdigit() for cell in cells[1:])
