"""What `--from` takes, and what it refuses."""

import json
import shutil
import socket

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from qa_models.data.corpus import Corpus
from qa_models.errors import InputError
from qa_models.evaluation.inference import predict
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint, read_header
from qa_models.training.checkpoints.locating import recipe_from
from qa_models.training.checkpoints.starts import corpus_for, fetch_start
from qa_models.training.plan import TRAINING_PLAN, TrainingPlan
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.hub import NAME, away_from, commit_of, hub
from tests.support import TINY, TRAIN, fine_tuning, finish, refusal, run


def test_a_run_records_the_revision_and_goes_on_with_it(files, encoders, tmp_path):
    history, out = [encoders(), encoders(layers=1)], tmp_path / "run"
    command = [*TRAIN, "--from", NAME, "--data", files.train[0], "--epochs", "0.05", "--out", out]
    with hub(history[:1], tmp_path / "first") as (environment, asked):
        first = run(command, env=environment)
    assert f"Starting from {NAME} at revision {commit_of(history[0])}." in first.stderr
    assert TrainingPlan.read(out / TRAINING_PLAN).starts[NAME].revision == commit_of(history[0])
    assert all(NAME in path for path in asked)
    assert Corpus(out / "corpus").vector_size == 0

    (out / "state.safetensors").unlink()
    assert run(command, env=away_from(tmp_path / "offline")).stdout == first.stdout
    shutil.rmtree(out / "starts")
    with hub(history, tmp_path / "later") as (environment, _):
        assert run(command, env=environment).stdout == first.stdout


def test_a_wrong_name_and_a_lost_network_each_get_one_line(corpus, encoders, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    command = [*TRAIN, "--data", corpus.folder, "--from"]
    with hub([encoders()], tmp_path) as (environment, _), socket.socket() as deaf:
        assert "has no such model" in refusal(command, "maker/typo", env=environment, cwd=work)
        deaf.bind(("127.0.0.1", 0))
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot be reached" in refusal(command, NAME, env=environment, cwd=work)
    assert not list(work.iterdir())


def rewritten(folder, **fields):
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(settings | fields))


def pickled(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (transformers.GPT2Config().save_pretrained, "decoder-only"),
        (transformers.T5Config().save_pretrained, "encoder-decoder"),
        (transformers.ViTConfig().save_pretrained, "not an encoder of text"),
        (lambda folder: rewritten(folder, is_decoder=True), "decoder-only"),
        (lambda folder: rewritten(folder, model_type="mine"), "own code is never run"),
        (lambda folder: rewritten(folder, num_hidden_layers=3), "do not fit its config.json"),
        (pickled, "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot load"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no fast tokenizer"),
        (lambda folder: (folder / "config.json").write_text("{"), "not JSON"),
        (lambda folder: (folder / "config.json").unlink(), "holds no model"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_folder_that_cannot_serve_is_refused(encoders, tmp_path, spoil, message):
    spoil(folder := shutil.copytree(encoders(), tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        fetch_start(str(folder))


def test_code_that_a_model_names_is_not_run(corpus, encoders, tmp_path):
    folder = shutil.copytree(encoders(), tmp_path / "model")
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    kinds = ("AutoConfig", "AutoModel", "AutoModelForQuestionAnswering")
    rewritten(
        folder, auto_map=dict.fromkeys(kinds, "mine.Mine"), attn_implementation="maker/kernel"
    )
    config, start = fine_tuning(folder)
    assert Trainer(config, corpus, start).step().isfinite()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("head", "answers"),
    [("QuestionAnswering", True), ("SequenceClassification", False), ("MaskedLM", False)],
)
def test_an_answering_head_is_kept_and_any_other_replaced(
    corpus, encoders, tmp_path, head, answers
):
    folder = shutil.copytree(encoders("roberta"), tmp_path / "model")
    labels = {"num_labels": 1 + answers}
    saved = getattr(transformers, f"AutoModelFor{head}").from_pretrained(folder, **labels)
    (folder / "model.safetensors").unlink()
    saved.to(torch.bfloat16).save_pretrained(folder, max_shard_size="40KB")
    config, start = fine_tuning(folder)
    assert start.record.has_head == answers
    heads = [
        Trainer(config.changed({"seed": seed}), corpus, start).model.network.qa_outputs.weight
        for seed in (0, 1)
    ]
    assert heads[0].shape == (2, 32)
    assert torch.equal(*heads) == answers


@pytest.mark.parametrize("family", ["word", "pretrained"])
def test_a_model_of_ours_starts_where_it_ended_on_other_data(
    corpus, files, encoders, tmp_path, family
):
    config, start = TINY.changed({"epochs": 0.1}), None
    if family == "pretrained":
        config, start = fine_tuning(encoders(layers=3), epochs=0.1, dropped_layers=1)
    finish(
        Trial(config, corpus.kept_in(tmp_path), tmp_path, start=start and start.kept_in(tmp_path))
    )
    (tmp_path / "data").mkdir()
    shutil.copy(files.dev[0], tmp_path / "data")
    text = files.train[0].read_text().replace("Few records", "Few pencils")
    (tmp_path / "data" / "train.json").write_text(text)

    further = recipe_from(str(tmp_path), None, None)[1].changed({"start_from": str(tmp_path)})
    ours = fetch_start(further.start_from)
    ours.record.check(further)
    other = corpus_for(further, ours.record, str(tmp_path / "data"), None, tmp_path / "new")
    assert other.manifest.fingerprint != corpus.manifest.fingerprint
    found = predict(Trainer(further, other, ours).average, other.inputs("dev"))
    expected = Checkpoint.read(tmp_path / CHECKPOINT).dev_probabilities
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_word_model_is_trained_further_without_vectors_but_not_reshaped(stored, files, tmp_path):
    command = [
        *TRAIN,
        "--from",
        stored / "search/trials/0001",
        "--data",
        files.train[0],
        "--epochs",
        "0.02",
    ]
    assert "has hidden_size=2" in refusal(command, "--set", "hidden_size=4", cwd=tmp_path)
    said = run(command, "--out", tmp_path / "run").stderr
    assert "already answers questions" in said
    assert read_header(tmp_path / "run" / CHECKPOINT).config.embedding_size == 6


def test_a_corpus_for_one_family_is_refused_by_the_other(stored, files, encoders, tmp_path):
    config, start = fine_tuning(encoders())
    with pytest.raises(InputError, match="lacks the training texts"):
        corpus_for(config, start.record, str(stored / "search" / "corpus"), None, tmp_path)
    bare = corpus_for(config, start.record, str(files.train[0]), None, tmp_path)
    with pytest.raises(InputError, match="no word vectors"):
        corpus_for(TINY, None, str(bare.folder), None, tmp_path)
