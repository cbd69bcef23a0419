"""`--space papers`, and pretraining shared within a search."""

import pytest

from qa_models.config.recipes import PUBLISHED, recipe
from qa_models.training.progress import Progress
from search.report.comparison import comparison
from search.runs.folder import PRETRAINING, RunFolder
from search.spaces.comparison import Comparison
from tests.search.records import ablation_around, new_run, situation, start_next
from tests.support import SEARCH, evaluation, read_rows, refusal, run

NARROW = {
    "hidden_size": 4,
    "embedding_size": 8,
    "character_size": 2,
    "character_channels": 2,
    "contextual_width": 8,
    "modeling_width": 8,
    "modeling_layers": 1,
}


def sets(values):
    return [f"--set={key}={value}" for key, value in values.items()]


def test_every_recipe_runs_once_to_the_end_beside_its_published_figures(corpus, tmp_path):
    command = [*SEARCH, "--space", "papers", "--data", corpus.folder, "--out", tmp_path]
    command += ["--epochs", "0.1", "--seed", "7", *sets(NARROW)]
    printed = run(command).stdout
    rows = read_rows(tmp_path / "trials.csv")
    assert [(row["recipe"], row["seed"]) for row in rows] == [(name, "7") for name in PUBLISHED]
    assert {(row["status"], row["epochs"]) for row in rows} == {("completed", "0.1")}

    lines = {words[0]: words[1:] for words in map(str.split, printed.splitlines()) if words}
    for row in rows:
        seeds, *figures = lines[row["recipe"]]
        ours = [float(row[name]) for name in ("avna", "em", "f1", "questions_per_second")]
        assert seeds == "1"
        assert [float(x.replace(",", "")) for x in figures[:4]] == pytest.approx(ours, abs=0.6)
        assert tuple(map(float, figures[4:7])) == PUBLISHED[row["recipe"]][:3]
    assert "modeling_width=8" in refusal(command, "--set", "modeling_width=16")


@pytest.fixture
def folder(tmp_path):
    return new_run(tmp_path, "papers", recipe("bidaf"), demo=False).folder


def play(folder, seeds, status=lambda number: "completed"):
    """The numbers of the trials that one start runs. Each scores its number."""
    search, numbers = RunFolder(folder), []
    while job := start_next(search, situation(seeds=seeds, given_up=numbers)):
        numbers.append(number := job.number)
        scores = (evaluation(100, number),)
        timed = {"timed_seconds": 2, "timed_questions": 100}
        progress = Progress(budget=100, questions=100, evaluations=scores, **timed)
        search.update(number, status=status(number), progress=progress)
    return numbers


def test_more_seeds_extend_a_run_and_repeat_nothing(folder):
    assert len(play(folder, 1, lambda n: "interrupted" if n == 5 else "completed")) == 14
    assert play(folder, 2) == [5, *range(15, 29)]
    assert play(folder, 2) == []
    assert [record.config for record in RunFolder(folder).trials.values()] == [
        recipe(name).changed({"epochs": 1, "seed": seed}) for seed in (0, 1) for name in PUBLISHED
    ]


def test_the_table_averages_over_the_seeds_that_finished(folder):
    play(folder, 2, lambda number: "diverged" if number == 2 else "completed")
    rows = list(
        zip(*(column.cells for column in comparison(RunFolder(folder)).columns), strict=True)
    )
    assert rows[0] == ("bidaf", "2", *3 * ["8.00\n±9.90"], "50", "68.46", "57.81", "61.39", "212")
    assert rows[1][:3] == ("transformer (1 diverged)", "1", "16.00")


def test_a_setting_goes_to_the_recipes_that_have_its_part():
    configs = Comparison(
        {name: recipe(name) for name in PUBLISHED}, {"stochastic_depth": "0.3"}
    ).configs()
    deep = {name for name, c in zip(PUBLISHED, configs, strict=True) if c.stochastic_depth}
    assert deep == {name for name in PUBLISHED if "qanet" in name or "-transformer" in name}


@pytest.mark.parametrize("name", ["transformer", "qanet-modified-2", "bidaf-char-transformer"])
def test_an_ablation_around_a_recipe_holds_only_distinct_models_that_make_sense(name):
    space = ablation_around(recipe(name))
    configs = [space.config(point) for point in space.points()]
    assert len(set(configs)) == len(configs)
    assert {config.characters for config in configs} == {False, True}
    assert space.config(space.known_good()[0]) == recipe(name) in configs
    assert len(configs) == (48 if name == "transformer" else 756)


def test_trials_that_differ_only_in_their_optimizer_pretrain_once(corpus, tmp_path):
    fixed = {
        "contextual_encoder": "lstm",
        "modeling_encoder": "lstm",
        "convolution": "none",
        "convolution_kernel": 3,
        "characters": False,
        "pretraining": "context",
        "pretraining_share": 0.2,
    }
    command = [*SEARCH, "--base", "tiny", "--data", corpus.folder, "--out", tmp_path]
    run(command, "--epochs", 0.5, *sets(fixed))
    reused = sorted(int(row["reused_questions"]) for row in read_rows(tmp_path / "trials.csv"))
    assert reused == [0, *2 * [int(0.2 * RunFolder(tmp_path).trials[1].progress.budget)]]
    assert len(list((tmp_path / PRETRAINING).glob("*.safetensors"))) == 1


def test_a_trial_that_diverges_in_pretraining_does_not_hold_up_the_next(corpus, tmp_path):
    (tmp_path / "space.yaml").write_text("base: tiny\nvary:\n  optimizer: [adam, adamw]\n")
    doomed = {"pretraining": "context", "pretraining_share": 0.3, "pretraining_rate": 1e30}
    command = [*SEARCH, "--space", tmp_path / "space.yaml", "--data", corpus.folder, *sets(doomed)]
    assert "nothing to ensemble" in run(command, "--out", tmp_path / "run", code=1).stderr
    assert [row["status"] for row in read_rows(tmp_path / "run" / "trials.csv")] == 2 * ["diverged"]
