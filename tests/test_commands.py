"""The command lines, as far as they go without Ray."""

import os
import shutil
import sys
from itertools import chain

import pytest

from qa_models.config.recipes import RECIPES
from tests.support import (
    CHECK,
    ENSEMBLE,
    EXPORT,
    PREDICT,
    ROOT,
    SCORE,
    SEARCH,
    TRAIN,
    refusal,
    run,
    snapshot,
)


def imported(result):
    lines = [line for line in result.stderr.splitlines() if line.startswith("import time:")]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.fixture
def tracing():
    return os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.mark.parametrize("command", [SEARCH, ENSEMBLE, TRAIN, PREDICT, SCORE, CHECK, EXPORT])
def test_help_imports_nothing_heavy(command, tracing):
    result = run(command, "--help", env=tracing)
    assert "usage: qa-" in result.stdout
    assert "argparse" in imported(result)
    assert not imported(result) & {"torch", "ray", "optuna", "spacy", "numpy", "transformers"}


def test_the_ensemble_script_does_not_hide_the_select_module():
    check = (
        "import runpy, sys; sys.path.insert(0, sys.argv[1]); sys.argv[1:] = ['--help']\n"
        "try: runpy.run_path(sys.path[0] + '/select.py', run_name='__main__')\n"
        "except SystemExit: print(sys.path[0])"
    )
    result = run([sys.executable, "-c", check], ROOT / "ensemble")
    assert result.stdout.splitlines()[-1] == str(ROOT.resolve())


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (TRAIN, ["--recipe", "fats"], "unknown recipe 'fats'; choose from bidaf, transformer, "),
        (TRAIN, ["--set", "hiden_size=3"], "did you mean hidden_size?"),
        (TRAIN, ["--set", "optimizer=sgd"], "'adadelta', 'adam', 'adamw' or 'muon', not 'sgd'"),
        (TRAIN, ["--set", "convolution_kernel=4"], "must be odd"),
        (TRAIN, ["--set", "modeling_encoder=qanet", "--set", "attention_heads=3"], "must divide"),
        (TRAIN, ["--set", "dropout"], "KEY=VALUE"),
        (TRAIN, ["--epochs", "nan"], "epochs: Input should be a finite number"),
        (TRAIN, ["--dev-share", "20"], "between 0 and 1, such as 0.2"),
        (TRAIN, ["--data", "nowhere"], "nowhere: no such folder"),
        (TRAIN, ["--data", "a", "--data", "b"], "--data: given more than once"),
        (SEARCH, ["--from", "a/b", "--from", "a/c"], "--from: given more than once"),
        (TRAIN, ["--set", "batch_size=0"], "batch_size: Input should be greater than or equal"),
        (TRAIN, ["--set", "convolution_kernel=3"], "needs convolution other than none"),
        (SEARCH, ["--set", "optimizer=adadelta", "--set", "beta1=0.5"], "needs optimizer=adam"),
        (TRAIN, ["--data", "."], "must hold a file named train*"),
        (TRAIN, ["--vectors", "nothing.txt"], "nothing.txt: no such file"),
        (TRAIN, ["--out", "/dev/null/run"], "cannot write to /dev/null/run"),
        (TRAIN, ["--from", "a/b", "--set", "hidden_size=100"], "hidden_size needs family=word"),
        (TRAIN, ["--from", "a/b", "--recipe", "bidaf"], "a/b is not a word model"),
        (TRAIN, ["--set", "frozen_layers=2"], "needs family=pretrained"),
        (SEARCH, ["--from", "a/b", "--set", "characters=true"], "needs family=word"),
        (SEARCH, ["--from", "a/b", "--space", "leaderboard"], "a/b is not a word model"),
        (SEARCH, ["--from", "a/b", "--space", "papers"], "from random weights"),
        (SEARCH, ["--space", "nope"], "unknown space 'nope'"),
        (SEARCH, ["--space", "papers", "--base", "tiny"], "leave --base out"),
        (SEARCH, ["--space", "papers", "--set", "hidden_size=9"], "for recipe transformer: att"),
        (SEARCH, ["--space", "papers", "--seeds", "1234"], "at most 100"),
        (SEARCH, ["--seeds", "2"], "--seeds is for --space papers"),
        (SEARCH, ["--space", "mine.yaml"], "cannot read mine.yaml"),
        (SEARCH, ["--confirm", "1"], "at least 2"),
        (SEARCH, ["--space", "papers", "--confirm", "3"], "use --seeds"),
        (SEARCH, ["--base", "nope"], "unknown recipe"),
        (SEARCH, ["--time", "60"], "such as 45s, 90m"),
        (SEARCH, ["--trials", "0"], "above 0"),
        (SEARCH, ["--fast"], "unrecognized arguments: --fast"),
        (SEARCH, ["--cpus-per-trial", "9999"], "--cpus-per-trial is 9999"),
        (SEARCH, ["--out", "/dev/null/run"], "cannot write to /dev/null/run"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, arguments, message, data, tmp_path):
    others = {k: v for k, v in zip(data[::2], data[1::2], strict=True) if k not in arguments}
    assert message in refusal(command, *chain(*others.items()), *arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_cut_off_file_stops_a_search_before_it_starts(files, tmp_path):
    copy = shutil.copytree(files.train[0].parent, tmp_path / "data")
    (copy / files.test[0].name).write_bytes(files.test[0].read_bytes()[:500])
    line = refusal(SEARCH, "--data", copy, "--vectors", files.vectors, cwd=tmp_path)
    assert "test-v2.0.json is cut off" in line
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", [TRAIN, SEARCH])
def test_a_folder_of_other_files_is_left_alone(command, data, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "thesis.tex" in refusal(command, *data, "--out", tmp_path)
    assert snapshot(tmp_path) == {tmp_path / "thesis.tex": b"mine"}


def test_training_needs_no_ray_and_guards_its_folder(corpus, tmp_path, tracing):
    command = [*TRAIN, "--recipe", "tiny", "--data", corpus.folder, "--out", tmp_path]
    first = run(command, "--epochs", 0.1, env=tracing)
    assert f"on {len(corpus.dev)} questions, after 0.1 epochs" in first.stdout
    assert "torch" in imported(first)
    assert not imported(first) & {
        "ray",
        "optuna",
        "spacy",
        "requests",
        "platformdirs",
        "transformers",
    }

    before = snapshot(tmp_path)
    assert "epochs=0.1" in refusal(command, "--epochs", 0.2)
    assert snapshot(tmp_path) == before
    assert run(command, "--epochs", 0.1).stdout == first.stdout


def test_list_names_every_recipe_and_imports_nothing_heavy(tracing, tmp_path):
    result = run(TRAIN, "--list", env=tracing, cwd=tmp_path)
    rows = [line.split() for line in result.stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == list(RECIPES)
    assert rows[0][:2] == ["bidaf", "61.39"]
    assert "torch" not in imported(result)
    assert not list(tmp_path.iterdir())
