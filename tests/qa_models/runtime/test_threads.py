import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import torch

from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.runtime import threads
from tests.support import TINY, run


@pytest.fixture
def threads_in_prediction(corpus, monkeypatch):
    """For a caller that has given torch four."""
    monkeypatch.setattr(threads, "_latest", None)
    model, used = build(TINY.fitted_to(corpus.profile), corpus.vector_size), set()
    model.register_forward_hook(lambda *_: used.add(torch.get_num_threads()))

    def predicted():
        predict(model, corpus.inputs("dev").only(np.arange(3)))
        assert torch.get_num_threads() == 4
        return used

    torch.set_num_threads(4)
    yield predicted
    torch.set_num_threads(1)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs CPU affinity")
def test_prediction_keeps_off_cores_that_another_program_fills(threads_in_prediction):
    allowed = os.sched_getaffinity(0)
    two = sorted(allowed)[:2]
    with ExitStack() as undo:
        undo.callback(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, two)
        spin = "print(flush=True)\nwhile True: pass"
        busy = subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE)
        undo.enter_context(busy)
        undo.callback(busy.kill)
        busy.stdout.readline()
        assert threads_in_prediction() == {1}


@pytest.mark.parametrize(("job", "expected"), [("", 4), ("2", 2)])
def test_on_an_idle_node_it_uses_all_that_a_slurm_job_has(
    threads_in_prediction, monkeypatch, job, expected
):
    monkeypatch.setattr(threads, "free_cores", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", job)
    assert threads_in_prediction() == {expected}


@pytest.mark.skipif(sys.platform != "linux", reason="it asks GNU's OpenMP")
def test_the_threads_of_a_command_do_not_spin_for_long():
    script = "import qa_models.cli.command as c; c.set_up_process(); import torch"
    told = os.environ | {"OMP_DISPLAY_ENV": "verbose"}
    assert "GOMP_SPINCOUNT = '1000'" in run([sys.executable, "-c", script], env=told).stderr
