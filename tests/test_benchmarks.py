"""The benchmarks that the docs quote still run. What they measure is not judged here."""

import os
import sys

import numpy as np

from benchmarks import speed
from benchmarks.abstaining import made_up, second_look
from benchmarks.gpu import checks
from benchmarks.gpu.bundle import pack
from qa_models.data.batches.ordering import word_ids
from qa_models.evaluation.decoding import Spans
from tests.support import ROOT, TRAIN, read_rows, run, shrunk

# As on a bare GPU image, which has none of these.
WITHOUT = "ray optuna spacy psutil requests platformdirs ruamel tensorboardX"


def test_the_gpu_command_rehearses_on_a_bare_machine_and_goes_on_in_a_later_call(corpus, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({WITHOUT.split()}))"
    )
    pack(corpus, tmp_path / "corpus.tar.xz")
    ids = corpus.texts("dev").ids[:50]
    (tmp_path / "scored.csv").write_text("Id,Predicted\n" + "".join(f"{id},\n" for id in ids))
    command = [sys.executable, "-m", "benchmarks.gpu", "corpus.tar.xz", "--questions=scored.csv"]
    command += ["--results=tables", "--turn=0.01", "--processes=1", "--set=epochs=0.1"]
    command += ["--set=hidden_size=4", "--only", "bidaf", "bidaf-char-conv-pretrain", "bert"]
    command += ["--trials=2"]
    bare = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT}"}}

    assert "checks ended" in run(command, "--seconds=0", **bare).stdout
    assert [row["model"] for row in read_rows(tmp_path / "tables/gpu-checks.csv")][-1] == "bert"
    (timed,) = read_rows(tmp_path / "tables/gpu-speeds.csv")
    assert min(int(timed[side]) for side in ("plain", "training", "prediction")) > 0
    (shared,) = read_rows(tmp_path / "tables/gpu-sharing.csv")
    assert (shared["trials"], int(shared["training_in_all"]) > 0) == ("2", True)

    later = run(command, **bare).stdout
    assert "checks ended" not in later
    assert "Scored on 50 questions" in later
    rows = read_rows(tmp_path / "tables/papers.csv")
    assert [(r["recipe"], r["epochs"], r["published_f1"]) for r in rows] == [
        ("bidaf", "0.1", "61.39"),
        ("bidaf-char-conv-pretrain", "0.1", "64.97"),
    ]


def test_its_check_finds_bfloat16_near_float32_but_not_equal(corpus):
    found = checks.errors(shrunk("fast"), None, corpus, steps=2)
    assert found.acceptable, found
    assert found.bfloat16 > 1e-4


def test_the_speed_table_has_a_figure_in_every_column(corpus):
    cells = speed.row("bidaf", corpus.folder, rounds=1, seconds=0.01, questions=8)
    assert len(cells) == len(speed.COLUMNS)
    assert all(cell[0].isdigit() for cell in cells[1:])


def test_both_ways_of_fine_tuning_give_a_row(files, encoders):
    command = [sys.executable, "-m", "benchmarks.fine_tuning", files.train[0].parent]
    printed = run(
        command, "--encoder", encoders(), "--by-hand=0.01", "--ours=0.01", cwd=ROOT
    ).stdout
    rows = [
        line.split(" | ") for line in printed.splitlines() if line[2:].startswith(("by_", "ours"))
    ]
    assert [row[0].strip() for row in rows] == ["| by_hand", "| ours"]
    assert all(0 < float(row[4].strip(" |")) <= 100 for row in rows)


def test_calls_are_timed_on_inputs_that_it_makes(files, data, tmp_path):
    run(TRAIN, "--recipe=tiny", "--epochs=0.01", *data, "--out", tmp_path / "word")
    unused = [f"--{name}=." for name in ("encoder", "vectors", "articles", "other")]
    command = [sys.executable, "-m", "benchmarks.calls", "--dev", files.dev[0], *unused]
    only = "--only=qa-score.*ten times|DataFrame: dev|checkpoints: dev"
    printed = run(command, "--word", tmp_path / "word", only, cwd=ROOT).stdout
    rows = [line.strip("| ").split("|") for line in printed.splitlines()[2:]]
    assert [row[1].strip() for row in rows] == ["dev", "dev", "ten times dev"]
    assert all(float(cell) > 0 for row in rows for cell in row[2:])


def test_each_idea_for_abstaining_gets_a_row_with_an_interval(data):
    command = [sys.executable, "-m", "benchmarks.abstaining", "--recipe=tiny", "--epochs=0.01"]
    printed = run(command, *data, cwd=ROOT).stdout
    assert sum(line.startswith("| With") and " to " in line for line in printed.splitlines()) == 4


def test_a_span_keeps_its_words_when_its_sentence_is_cut_out(corpus):
    inputs = corpus.inputs("dev")
    inputs = inputs.only(np.flatnonzero(inputs.split.span[:, 0] > 0))
    spans = Spans(*inputs.split.span.T, margin=None)
    short, moved = second_look.own_sentences(inputs, spans)

    def words(split, spans):
        rows = zip(word_ids(split, np.arange(len(split)))[0], spans.first, spans.last, strict=True)
        return [[row[0], *row[first : last + 1]] for row, first, last in rows]

    assert words(short.split, moved) == words(inputs.split, spans)
    assert short.split.context_lengths.sum() < inputs.split.context_lengths.sum()


def test_a_question_loses_its_answer_only_if_it_was_changed(corpus, monkeypatch):
    monkeypatch.setattr(made_up, "_COMMON", 10)
    train, chosen = corpus.train, np.flatnonzero(corpus.train.span[:, 0] > 0)[:200]
    asked = word_ids(train, np.arange(len(train)))[1]
    for change in (made_up.with_neighbours, made_up.with_swapped_words):
        split = change(train, corpus.vocabulary, chosen)
        reworded = (word_ids(split, np.arange(len(train)))[1] != asked).any(axis=1)
        changed = reworded | (split.context_of != train.context_of)
        assert changed.any()
        np.testing.assert_array_equal(split.span, train.span * ~changed[:, None])
        more = made_up.with_copies(train, corpus.vocabulary, change, 0.1)
        np.testing.assert_array_equal(more.span[: len(train)], train.span)
        assert set(more.span[len(train) :].flat) == {0}
