"""One ensemble of word models and encoders, of several tokenizers and training sets."""

import json
import shutil

import pytest
import torch
import transformers

from benchmarks.by_hand.answering import best_spans
from ensemble.build import build
from ensemble.predictor import Predictor
from ensemble.selection.candidates import gather_listed
from qa_models.data.lexicon import NO_VECTORS
from qa_models.data.readers.questions import read_questions
from qa_models.data.sources.opening import open_corpus
from qa_models.errors import InputError
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.checkpoints.starts import fetch_start
from qa_models.training.trial import Trial
from tests.ensemble.conftest import train
from tests.hub import NAME, away_from, hub
from tests.support import PREDICT, fine_tuning, finish, read_rows, run


def fine_tune(encoder, corpus, folder, **changes):
    config, start = fine_tuning(encoder, learning_rate=2e-3, **changes)
    finish(Trial(config, corpus.kept_in(folder), folder, start=start.kept_in(folder)))
    return folder


@pytest.fixture(scope="module")
def mixed(files, encoders, tmp_path_factory):
    """Runs that share dev alone. The first one's test file is a copy of dev."""
    folder = tmp_path_factory.mktemp("mixed")
    data = shutil.copytree(files.train[0].parent, folder / "data")
    shutil.copy(files.dev[0], data / files.test[0].name)
    bare = open_corpus(str(data), NO_VECTORS)
    articles = json.loads(files.train[0].read_text())["data"]
    (data / files.train[0].name).write_text(json.dumps({"data": articles[10:]}))
    lines = files.vectors.read_text().splitlines()
    (folder / "narrow.txt").write_text("\n".join(" ".join(line.split()[:20]) for line in lines))
    return [
        fine_tune(
            encoders(),
            bare,
            folder / "bert",
            epochs=6,
            frozen_embeddings=False,
            unanswerable_weight=0.3,
        ),
        fine_tune(encoders("roberta"), bare, folder / "roberta", epochs=0.5),
        fine_tune(encoders("roberta"), bare, folder / "frozen", epochs=0.5, frozen_layers=1),
        train(open_corpus(str(data), files.vectors), folder / "word", epochs=2),
        train(open_corpus(str(data), folder / "narrow.txt"), folder / "narrow", epochs=1),
    ]


def test_they_are_averaged_and_a_copy_of_the_model_answers_alike(mixed, files, tmp_path):
    runs = [shutil.copytree(folder, tmp_path / "runs" / folder.name) for folder in mixed]
    summary = build(runs[0], *gather_listed(runs[0], list(map(str, runs))), 5, "members").summary
    assert [m.config.family for m in summary.members] == 3 * ["pretrained"] + 2 * ["word"]
    rows = read_rows(runs[0] / "ensemble" / "test_submission.csv")
    assert rows == read_rows(runs[0] / "ensemble" / "dev_submission.csv")
    assert any(row["Predicted"] for row in rows)

    model = shutil.copytree(runs[0] / "ensemble" / "model", tmp_path / "model")
    shutil.rmtree(tmp_path / "runs")
    run(PREDICT, model, *files.dev, "--out", tmp_path / "a.csv", env=away_from(tmp_path / "empty"))
    assert read_rows(tmp_path / "a.csv") == rows

    # Of each start, only what some member left frozen, and that once.
    nothing, some = sorted((StartFile.read(p).weights() for p in model.glob("starts/*")), key=len)
    assert not nothing
    assert {name.split(".")[2] for name in some} == {"embeddings", "encoder"}
    assert not any("layer.1" in name for name in some)

    with pytest.raises(InputError, match="is 5 models; name one"):
        fetch_start(str(model))
    assert fetch_start(str(model / "member-3.safetensors")).record.has_head
    shutil.rmtree(model / "starts")
    with pytest.raises(InputError, match="needs its run's starts/"):
        Predictor(model)


def test_a_hub_model_with_a_head_answers_as_transformers_does(mixed, encoders, files, tmp_path):
    with pytest.raises(InputError, match="has no answering head"):
        Predictor(encoders())
    folder = shutil.copytree(encoders(), tmp_path / "answering")
    checkpoint = Checkpoint.read(mixed[0] / CHECKPOINT)
    restore(checkpoint, fetch_start(str(encoders()))).network.save_pretrained(folder)
    with hub([folder], tmp_path) as (environment, _):
        printed = run(PREDICT, NAME, *files.dev, env=environment).stdout
    ours = list(map(json.loads, printed.splitlines()))

    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    theirs = [span.at(0) for span in best_spans(model, tokenizer, read_questions(*files.dev))]
    # Where so small a model is unsure, the two limits on an answer's length part them.
    sure = [(a["answer"], b) for a, b in zip(ours, theirs, strict=True) if a["confidence"] > 0.6]
    assert sum(bool(answer) for answer, _ in sure) >= 10
    assert sum(a == b for a, b in sure) > 0.9 * len(sure)
