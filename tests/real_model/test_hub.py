"""A real encoder from the Hugging Face hub. `make test-hub` runs this; it needs the network."""

import json
import os

from qa_models.training.checkpoints.files import CHECKPOINT, read_header
from qa_models.training.plan import TRAINING_PLAN, TrainingPlan
from tests.hub import away_from
from tests.support import EXPORT, PREDICT, TRAIN, run

NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"


def test_a_small_real_encoder_is_fine_tuned_and_then_answers_offline(files, tmp_path):
    out, online = tmp_path / "run", os.environ | {"HF_HUB_OFFLINE": "0"}
    options = ["--data", files.train[0].parent, "--epochs", 0.5, "--set", "batch_size=8"]
    run(TRAIN, "--from", NAME, *options, "--out", out, env=online)
    assert len(TrainingPlan.read(out / TRAINING_PLAN).starts[NAME].revision) == 40
    assert read_header(out / CHECKPOINT).evaluation.f1 > 80  # abstaining scores 43

    pair = [
        "--question",
        "Where was Ada born?",
        "--context",
        "Ada was born in London. It was cold.",
    ]
    printed = run(PREDICT, out, *pair, env=away_from(tmp_path / "empty")).stdout
    assert json.loads(printed)["answer"] == "London"
    printed = run(PREDICT, out, *pair, "--int8", env=away_from(tmp_path / "empty")).stdout
    assert json.loads(printed)["answer"] == "London"

    run(EXPORT, out, tmp_path / "exported")
    assert f'base_model: "{NAME}"' in (tmp_path / "exported" / "README.md").read_text()
    assert json.loads(run(PREDICT, tmp_path / "exported", *pair).stdout)["answer"] == "London"
