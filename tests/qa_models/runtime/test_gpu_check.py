"""A GPU that torch cannot use is never passed over in silence."""

import os
import sys

import pytest
import torch

from qa_models.runtime.gpu import check
from tests.support import PREDICT, SEARCH, TRAIN, refusal, run, with_driver, without_gpu

pytestmark = without_gpu
found_now = check.usable_gpus.__wrapped__


@pytest.mark.parametrize(
    ("says", "visible", "is_problem"),
    [
        ("GPU 0: Tesla V100", None, True),
        ("GPU 0: Tesla V100", "1", True),
        ("Failed to initialize NVML: Driver/library version mismatch", None, True),
        ("GPU 0: Tesla V100", "", False),
        ("GPU 0: Tesla V100", "-1", False),
        ("GPU 0: Tesla V100", "NoDevFiles", False),  # as in a SLURM job that asked for none
        ("NVIDIA-SMI has failed", None, False),  # a GPU's image on a machine without one
    ],
)
def test_only_a_card_that_this_process_may_see_is_a_problem(
    tmp_path, monkeypatch, says, visible, is_problem
):
    monkeypatch.setenv("PATH", with_driver(tmp_path, says)["PATH"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    found = found_now()
    assert (found.usable, bool(found.problem)) == (0, is_problem)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("CUDA error: no kernel image is available", "no kernel image is available); install a"),
        ("cuDNN version incompatibility", "off LD_LIBRARY_PATH"),
        ("CUDA error: out of memory", None),
    ],
)
def test_a_card_that_torch_calls_available_must_also_compute(monkeypatch, error, expected):
    def fail(_):
        raise RuntimeError(error)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/usr/local/cuda/lib")
    for name in ("is_available", "init", "device_count"):
        monkeypatch.setattr(torch.cuda, name, lambda: 1)
    monkeypatch.setattr(check, "self_test", fail)
    usable, _, problem = found_now()
    assert (not usable and expected in problem) if expected else (usable and not problem)


def test_the_self_test_draws_no_random_number_and_notices_a_wrong_kernel(monkeypatch):
    before, attention, calls = torch.get_rng_state(), check.F.scaled_dot_product_attention, []
    with torch.inference_mode():
        check.self_test(torch.device("cpu"))
    assert torch.equal(before, torch.get_rng_state())

    def wrong_the_second_time(*heads):
        calls.append(1)
        return attention(*heads) * (1 if len(calls) == 1 else 1.05)

    monkeypatch.setattr(check.F, "scaled_dot_product_attention", wrong_the_second_time)
    with pytest.raises(RuntimeError, match="do not give what the CPU does"):
        check.self_test(torch.device("cpu"))


def test_training_is_refused_until_cores_are_chosen_and_answering_says_so(corpus, tmp_path):
    there = {"env": with_driver(tmp_path), "cwd": tmp_path}
    brief = ["--data", corpus.folder, "--epochs", 0.02, "--out", "run"]
    assert "--gpus-per-trial 0" in refusal(SEARCH, *brief, **there)
    assert "cannot use the GPU" in refusal(TRAIN, *brief, **there)
    assert not (tmp_path / "run").exists()

    hidden = there["env"] | {"CUDA_VISIBLE_DEVICES": ""}
    assert "GPU" not in run(TRAIN, "--recipe=tiny", *brief, env=hidden, cwd=tmp_path).stderr
    answered = run(PREDICT, "run", "--question=Who?", "--context=Ada", **there)
    assert answered.stderr.count("Using the CPU, as torch") == 1
    assert "confidence" in answered.stdout


@pytest.mark.skipif(not torch.version.cuda, reason="this torch has no cuDNN")
def test_another_cudnn_on_the_library_path_is_not_mixed_in(tmp_path):
    for part in ("", "_graph", "_ops", "_cnn", "_adv"):
        (tmp_path / f"libcudnn{part}.so.9").write_text("not the one that torch was built with")
    script = (
        "import ctypes, torch; from qa_models.runtime.gpu.cudnn import load_own_cudnn; {}; "
        "print(ctypes.CDLL('libcudnn.so.9').cudnnAdvVersionCheck())"
    )
    ahead = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    statuses = [
        run([sys.executable, "-c", script.format(first)], env=ahead).stdout.split()[-1]
        for first in ("pass", "load_own_cudnn()")
    ]
    assert statuses[0] != statuses[1] == "0"
