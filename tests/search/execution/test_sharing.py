"""Trials on one GPU, with a real Ray that is told of a logical one."""

import os
import sys
from itertools import pairwise

import pytest

from search.runs.folder import RunFolder
from tests.support import run, with_driver, without_gpu

pytestmark = without_gpu

WITH_A_GPU = """
from qa_models.runtime.gpu.check import Gpus
from search.cli.main import main
from search.execution.compute import local_ray as local

local.checked_gpus = lambda: Gpus(1, 80 * 10**9)
local.Machine.detect = lambda: local.Machine(2, 0, 64 * 10**9)
main()
"""
# It notes which processes train it, and when. In those that CROWDED names, there is room for one.
LAYER = """
import fcntl, multiprocessing, os, pathlib, sys, time
import torch

HERE = pathlib.Path(os.environ["CARD"])


class Layer(torch.nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)

    def forward(self, x, mask):
        role = "trial" if "default_worker" in sys.argv[0] else "driver"
        role = "timing" if multiprocessing.parent_process() else role
        with open(HERE / role, "a") as log:
            print(os.getpid(), file=log)
        if role == os.environ["CROWDED"]:
            take_the_card()
        return super().forward(x)


def take_the_card():
    if not hasattr(sys, "card"):
        sys.card = open(HERE / "card", "w")
    try:
        fcntl.lockf(sys.card, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        (HERE / "refused").touch()
        raise torch.OutOfMemoryError("CUDA out of memory") from None
    while not (HERE / "refused").exists():
        time.sleep(0.1)
"""


@pytest.fixture
def search(corpus, tmp_path):
    (tmp_path / "mine.py").write_text(LAYER)
    (tmp_path / "space.yaml").write_text(
        "base: tiny\nset: {contextual_encoder: 'mine:Layer'}\nvary: {dropout: [0, 0.1]}"
    )

    def searched(*options, crowded="", env=os.environ, code=0):
        return run(
            [sys.executable, "-c", WITH_A_GPU, "--space=space.yaml", "--code=mine.py"],
            *("--data", corpus.folder, "--out=run", "--set=batch_size=16", *options),
            env=env | {"CARD": str(tmp_path), "CROWDED": crowded},
            cwd=tmp_path,
            code=code,
        )

    return searched


def test_trials_are_timed_together_and_go_on_apart_when_memory_runs_out(search, tmp_path):
    said = search("--time=20m", "--trials=2", crowded="trial").stderr
    assert "2 at a time, each on 1 core and 0.5 GPU" in said
    assert said.count("Memory ran out with 2 trials on a GPU. Now 1 at a time") == 1

    steps = (tmp_path / "timing").read_text().split()
    turns = sum(one != other for one, other in pairwise(steps))
    assert len(set(steps)) == 2 < turns

    trials = RunFolder(tmp_path / "run").trials.values()
    assert sorted(trial.status for trial in trials) == ["completed", "paused"]
    assert {(trial.places, trial.deaths) for trial in trials} == {(("127.0.0.1 GPU 0",), 0)}


def test_a_dry_run_gives_the_cost_with_as_many_as_turn_out_to_fit(search):
    result = search("--dry-run", crowded="timing")
    assert "Memory ran out with 2 trials" in result.stderr
    assert "1 at a time, each on 2 cores and 1 GPU" in result.stdout
    assert "GB on the GPU" in result.stdout


def test_a_worker_that_cannot_use_its_gpu_ends_the_search_and_trains_nothing(search, tmp_path):
    said = search("--epochs=0.1", env=with_driver(tmp_path), code=1).stderr
    assert "on node 127.0.0.1, torch" in said
    assert "Mend or remove that node, then go on" in said
    trials = RunFolder(tmp_path / "run").trials.values()
    assert {(trial.status, trial.progress.questions) for trial in trials} == {("interrupted", 0)}
