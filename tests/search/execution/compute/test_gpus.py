import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from qa_models.runtime.gpu.check import Gpus
from search.execution.compute import gpus
from search.execution.compute.local_ray import ThisMachine
from search.execution.compute.resources import Demand, Machine
from tests.support import with_driver, without_gpu

pytestmark = without_gpu


@pytest.mark.parametrize(("mode", "shared"), [("Default", True), ("Exclusive_Process", False)])
def test_a_card_that_admits_one_process_is_not_shared(tmp_path, monkeypatch, mode, shared):
    monkeypatch.setenv("PATH", with_driver(tmp_path, mode)["PATH"])
    monkeypatch.setattr(gpus, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor())
    monkeypatch.setattr(gpus, "usable_gpus", lambda: Gpus(1, 10**10))
    monkeypatch.setattr(Machine, "detect", lambda: Machine(4, 0, 10**10))
    compute = ThisMachine(None, None)
    compute.reserve(Demand(10**9, 10**9))
    assert compute.slots() == (4 if shared else 1)


def test_a_check_that_crashes_is_a_problem_and_not_the_end_of_the_search(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", with_driver(tmp_path)["PATH"])
    monkeypatch.setattr(gpus, "usable_gpus", partial(os._exit, 134))
    assert "crashed" in gpus.checked_gpus().problem


def test_a_declared_gpu_is_logical_only_where_there_is_no_driver(tmp_path, monkeypatch):
    path = with_driver(tmp_path, "NVIDIA-SMI has failed")["PATH"]
    monkeypatch.setenv("PATH", "")
    assert gpus.problem_with_declared(Gpus()) is None
    monkeypatch.setenv("PATH", path)
    assert "driver shows no GPU" in gpus.problem_with_declared(Gpus())
