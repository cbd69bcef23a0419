"""A layer from a file outside the project, through the commands and through Python."""

import json
import shutil

import numpy as np
import pytest

import spansearch
from qa_models.config.code import Code
from qa_models.errors import InputError
from qa_models.evaluation.inference import predict
from qa_models.evaluation.predictions import read_predictions
from qa_models.models.word.encoders.own import try_out
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.trial import Trial
from tests.support import (
    ENSEMBLE,
    PREDICT,
    SEARCH,
    TINY,
    TRAIN,
    exactly,
    example,
    finish,
    read_rows,
    refusal,
    run,
)

GRU = example("docs/layers.md")
SEARCHED = ["--space", "mine.yaml", "--base", "tiny", "--epochs", 0.2, "--out", "run"]
ODD = """
import torch
from torch import nn

class Layer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.first = nn.BatchNorm1d(width), nn.Linear(width, width)
        self.again, self.frozen = self.first, nn.Parameter(torch.randn(width), requires_grad=False)
        self.unused = nn.Linear(2, 2)

    def forward(self, x, mask):
        return self.again(self.norm(self.first(x).mT).mT) + self.frozen
"""


@pytest.fixture(scope="module")
def folder(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(GRU)
    (folder / "mine.yaml").write_text(example("docs/layers.md", "yaml"))
    options = ["--code", "mine.py", "--data", corpus.folder, "--confirm", 2]
    assert "--code mine.py" in run(SEARCH, *SEARCHED, *options, cwd=folder).stdout
    return folder


def test_it_is_in_the_ablation_table(folder):
    assert "mine:GRU" in (folder / "run/ablation.md").read_text()
    rows = [row for row in read_rows(folder / "run/trials.csv") if row["purpose"] == "confirm"]
    assert sorted((row["contextual_encoder"], row["status"]) for row in rows) == sorted(
        2 * [("lstm", "completed"), ("mine:GRU", "completed")]
    )


def test_a_moved_model_answers_once_its_code_is_named(folder, files, tmp_path, capsys):
    trials = spansearch.open_run(folder / "run").trials
    members = trials[trials.purpose == "confirm"].groupby("contextual_encoder").trial.first()
    chosen = ["run", "--always-answer", "--members", *members]
    assert "give --code mine.py" in refusal(ENSEMBLE, *chosen, cwd=folder)
    run(ENSEMBLE, *chosen, "--code", "mine.py", cwd=folder)
    model = shutil.move(folder / "run/ensemble/model", tmp_path)

    for place in (tmp_path, tmp_path / "model"):
        (place / "mine.py").write_text("raise SystemExit('this was run')")
    assert "give --code mine.py" in refusal(PREDICT, model, *files.test, cwd=tmp_path)
    run(PREDICT, model, *files.test, "--code", folder / "mine.py", "--out", tmp_path / "a.csv")
    submitted = read_predictions(folder / "run/ensemble/test_submission.csv")
    assert read_predictions(tmp_path / "a.csv") == submitted

    (tmp_path / "mine.py").write_bytes(b"\xef\xbb\xbf" + GRU.replace("\n", "\r\n").encode())
    answer = spansearch.load(model, code=tmp_path / "mine.py").answer("Who?", "Ada did.")
    assert not capsys.readouterr().err
    with pytest.raises(InputError, match="only if you name it"):
        spansearch.load(model)  # though this process has run it before
    (tmp_path / "mine.py").write_text(f"{GRU}\nMORE = 1")
    assert spansearch.load(model, code=[tmp_path / "mine.py"]).answer("Who?", "Ada did.") == answer
    assert "mine.py has changed" in capsys.readouterr().err
    (tmp_path / "mine.py").write_text(GRU.replace("nn.GRU", "nn.LSTM"))
    with pytest.raises(InputError, match="do not fit mine:GRU"):
        spansearch.load(model, code=tmp_path / "mine.py")


def test_a_run_goes_on_only_with_the_same_code(folder, corpus, tmp_path):
    (tmp_path / "mine.py").write_text(GRU.replace("return pad", "return 2 * pad"))
    command = [*SEARCH, *map(str, SEARCHED), "--data", corpus.folder]
    assert "give --code mine.py" in refusal(command, cwd=folder)
    line = refusal(command, "--code", tmp_path / "mine.py", cwd=folder)
    assert "another version of mine.py" in line
    assert json.loads((folder / "run/run.json").read_text())["code"] == {"mine": GRU}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GRU.replace("class GRU", "class Gru2"), "unknown layer 'mine:GRU'"),
        (GRU.replace("def forward", "df forward"), "SyntaxError"),
        (f"import absent\n{GRU}", "mine.py, line 1: ModuleNotFoundError"),
        (f"raise SystemExit(0)\n{GRU}", "SystemExit"),
        (GRU.replace("width // 2", "width"), r"\[2, 16, 8\] it must return that, not shape"),
        (GRU.replace(")[0]", ")"), "not a tuple"),
        (GRU.replace("self, width", "self, width, depth"), "TypeError"),
        ("GRU = str", "must be a torch.nn.Module"),
    ],
)
def test_a_broken_layer_is_refused_with_its_cause(source, message):
    with Code(sources={"mine": source}).in_use(), pytest.raises(InputError, match=message):
        try_out(["mine:GRU"], 8)


def test_a_mistake_is_one_line_before_any_data_is_read(tmp_path):
    (tmp_path / "mine.py").write_text(GRU)
    command = [*TRAIN, "--data", "nowhere", "--code", "mine.py", "--set"]
    assert "mean mine:GRU?" in refusal(command, "modeling_encoder=mine:GRUU", cwd=tmp_path)
    assert "give --code os.py" in refusal(command, "modeling_encoder=os:system", cwd=tmp_path)
    assert "'mine:CLASS'" in refusal(command, "modeling_encoder=GRU", cwd=tmp_path)


@pytest.mark.parametrize("warned", [False, True])
def test_a_layer_that_reads_padding_is_pointed_out(warned, capsys):
    source = GRU.replace("y, _ = self.gru(packed)", "return self.gru(x)[0]") if warned else GRU
    with Code(sources={"mine": source}).in_use():
        try_out(["mine:GRU"], 8)
    assert ("lets padding change" in capsys.readouterr().err) == warned


@exactly
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_buffers_and_tied_or_frozen_weights_survive_a_pause_and_a_checkpoint(
    precision, corpus, tmp_path
):
    config = TINY.changed({"modeling_encoder": "odd:Layer", "epochs": 0.1, "precision": precision})
    config = config.changed({"span_head": "joint"})
    for name in ("whole", "paused"):
        (tmp_path / name).mkdir()
    with Code(sources={"odd": ODD}).in_use():
        finish(Trial(config, corpus, tmp_path / "whole"))
        trial = Trial(config, corpus, tmp_path / "paused")
        trial.advance(0)
        trial.save()
        trial.close()
        finish(Trial(config, corpus, tmp_path / "paused"))
        whole, paused = (Checkpoint.read(tmp_path / x / CHECKPOINT) for x in ("whole", "paused"))
        again = predict(restore(paused), corpus.inputs("dev"))
    assert any(w.any() for name, w in paused.weights.items() if name.endswith("running_mean"))
    np.testing.assert_array_equal(paused.dev_probabilities, whole.dev_probabilities)
    np.testing.assert_allclose(again, whole.dev_probabilities, atol=1e-6)
