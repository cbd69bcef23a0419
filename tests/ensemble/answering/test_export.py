"""An encoder outside spansearch's own code: in `transformers`, and in ONNX Runtime."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import ModelCard

import spansearch
from ensemble.answering.opening import open_model
from qa_models.errors import InputError
from qa_models.evaluation.inference import predict
from qa_models.models.family import BatchSpec
from tests.ensemble.answering.test_families import fine_tune
from tests.support import ENSEMBLE, EXPORT, KINDS, PREDICT, refusal, run, snapshot, zeroed


@pytest.fixture(scope="module")
def tuned(encoders, files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned") / "run"
    start = shutil.copytree(encoders(), folder.with_name("<b>my `start`"))
    settings = {"learning_rate": 2e-3, "unanswerable_weight": 0.3, "frozen_embeddings": False}
    data = shutil.copytree(files.train[0].parent, folder.with_name("mine"))
    spansearch.train(data, start_from=start, epochs=4, set=settings, out=folder)
    return folder


@pytest.mark.parametrize("kind", [*KINDS, "distilbert"])
def test_transformers_gives_our_logits(kind, encoders, corpus, tmp_path):
    changes = {"epochs": 0.05, "dropped_layers": 1, "frozen_layers": 1}
    run = fine_tune(encoders(kind, layers=3), corpus, tmp_path / "run", **changes)
    spansearch.export(run, tmp_path / "out")
    theirs = transformers.AutoModelForQuestionAnswering.from_pretrained(tmp_path / "out")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")

    ours, inputs = open_model(str(run)).members[0].model.cpu().eval(), corpus.inputs("train")
    batch = ours.batch(BatchSpec(inputs, np.array([0]), None, np.random.default_rng(0)))
    with torch.no_grad():
        expected = ours.spans(batch).sides[0][:, batch.pointable[0]]
        texts = inputs.texts.questions[0], inputs.texts.contexts[inputs.split.context_of[0]]
        output = theirs(**tokenizer(*texts, return_tensors="pt"))
    logits = torch.cat([output.start_logits, output.end_logits])
    found = logits[:, batch.pointable[0][batch.mask[0]]].log_softmax(dim=1)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


def test_the_card_of_a_moved_model_has_its_data_scores_and_threshold(tuned, tmp_path):
    run_folder = shutil.copytree(tuned, tmp_path / "run")
    scores = spansearch.open_run(run_folder).ensemble(threshold=-0.75).scores
    model = shutil.move(run_folder / "ensemble/model", tmp_path)
    shutil.rmtree(run_folder)
    (tmp_path / "out").mkdir()
    run(EXPORT, model, tmp_path / "out", env=os.environ | {"SPANSEARCH_CACHE": "/dev/null"})
    card = ModelCard.load(tmp_path / "out/README.md")
    assert card.data.pipeline_tag == "question-answering"
    for part in (f"{scores['f1']:.2f}", "threshold is -0.75", "`mine` had ", "`<b>my  start `"):
        assert part in card.text
    assert not any(b"/tmp" in content for content in snapshot(tmp_path / "out").values())

    before = snapshot(tmp_path / "out")
    assert len({path.stat().st_mode for path in before}) == 1
    assert "is not empty" in refusal(EXPORT, model, tmp_path / "out")
    assert snapshot(tmp_path / "out") == before


def test_what_cannot_be_exported_says_why_and_what_can(tuned, trained, encoders, corpus, tmp_path):
    first = shutil.copytree(trained[0], tmp_path / "run")
    weak = fine_tune(encoders(), corpus, tmp_path / "weak", epochs=0.01)
    run(ENSEMBLE, first, "--members", first, weak, tuned)
    with pytest.raises(InputError, match="is a word model"):
        spansearch.export(first, tmp_path / "out")
    with pytest.raises(InputError, match=r"averages 3 models.*member-3\.safetensors$") as refused:
        spansearch.export(first / "ensemble", tmp_path / "out")
    with pytest.raises(InputError, match="no model of spansearch's"):
        spansearch.export(encoders(), tmp_path / "out")
    assert not (tmp_path / "out").exists()

    spansearch.export(str(refused.value).split()[-1], tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    assert f"{spansearch.load(tuned).scores['f1']:.2f}" in card
    assert "`mine` had " in card


class TestInt8:
    def test_it_answers_nearly_alike_and_the_same_in_any_batch(self, tuned, files):
        rows, before = spansearch.read_questions(files.dev[0]), dict(os.environ)
        exact = list(spansearch.load(tuned, always_answer=True).answers(rows))
        model = spansearch.load(tuned, always_answer=True, int8=True)
        rough = list(model.answers(rows))
        assert os.environ == before
        assert np.mean([a.text == b.text for a, b in zip(exact, rough, strict=True)]) > 0.9
        moved = [abs(a.confidence - b.confidence) for a, b in zip(exact, rough, strict=True)]
        assert 0 < np.mean(moved) < 0.02
        alone = model.answer(rows[5]["question"], rows[5]["context"])
        assert alone == pytest.approx(rough[5], abs=1e-5)

    @pytest.mark.parametrize("kind", ["roberta", "distilbert", "modernbert", "deberta-v2"])
    def test_other_kinds_and_lengths_convert(self, kind, encoders, corpus, tmp_path):
        run = str(fine_tune(encoders(kind), corpus, tmp_path, epochs=0.05))
        exact, rough = (open_model(run, int8=int8).members[0].model for int8 in (False, True))
        expected, found = (predict(model, corpus.inputs("dev")) for model in (exact, rough))
        np.testing.assert_allclose(found, expected, rtol=0.1)

    @pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
    def test_it_converts_once_mends_its_cache_and_tells_nobody(
        self, tuned, tmp_path, monkeypatch, capsys
    ):
        home = {"HOME": str(tmp_path), "SPANSEARCH_CACHE": str(tmp_path / "cache")}
        hidden = ("ORT_DISABLE_TELEMETRY", "CI", "XDG_CACHE_HOME")
        env = {name: value for name, value in os.environ.items() if name not in hidden} | home
        traced = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", tmp_path / "trace"]
        command = [
            *traced,
            *PREDICT,
            tuned,
            "--int8",
            "--question",
            "Who?",
            "--context",
            "Ada did.",
        ]
        first = run(command, env=env)
        assert "AF_INET" not in (tmp_path / "trace").read_text()
        assert not list(tmp_path.rglob("*onnxruntime*"))  # where it would queue its reports
        assert first.stderr == "Converting the encoder to 8 bits, which is done once.\n"

        monkeypatch.setenv("SPANSEARCH_CACHE", home["SPANSEARCH_CACHE"])
        for damaged in (False, True):
            if damaged:
                zeroed(*tmp_path.glob("cache/int8/*"))
            answer = spansearch.load(tuned, int8=True).answer("Who?", "Ada did.")
            assert answer.confidence == json.loads(first.stdout)["confidence"]
            assert ("Converting" in capsys.readouterr().err) == damaged

    def test_a_word_model_is_refused(self, trained):
        with pytest.raises(InputError, match="--int8 is for encoders"):
            spansearch.load(trained[0], int8=True)
