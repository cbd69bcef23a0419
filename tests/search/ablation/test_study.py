import numpy as np
import pytest

from qa_models.evaluation.evaluator import ARTICLES, ByArticle
from search.ablation.effects import SCORES
from search.ablation.tables import write_ablation
from search.runs.folder import RunFolder
from search.runs.plan import Confirmation
from search.scheduling.policy import winner_of
from tests.search.records import ablation_around, add_trial, new_run
from tests.support import SEARCH, TINY, read_rows, run

SPACE = "vary:\n  optimizer: [adamw, adam, adadelta]\n  dropout: {min: 0, max: 0.2}"


def test_each_change_differs_from_the_winner_in_one_option():
    space = ablation_around(TINY)
    winner = space.completed({"convolution": "after_attention"})
    changes = space.one_factor_changes(winner)
    assert len(changes) == 2 + 2 + 2 + 2 + 1 + 1 + 2
    for name, point in changes:
        assert list(space.config(point).differences(space.config(winner))) == [name]


def test_the_winner_finished_its_schedule(tmp_path):
    search = new_run(tmp_path)
    for score, status in [(90, "diverged"), (80, "stopped"), (60, "completed"), (70, "completed")]:
        add_trial(search, {}, score, status)
    add_trial(search, {}, 99, seed=1)
    assert winner_of(search).number == 4


def test_the_table_pairs_by_seed_and_says_what_it_cannot_tell(tmp_path):
    search, rng = new_run(tmp_path, SPACE), np.random.default_rng(0)
    add_trial(search, {}, 70)
    search.save_plan(confirmation=Confirmation(winner=1, seeds=3, trials=1))

    def rerun(options, seed, gain, **fields):
        scores = 20 * seed + gain + rng.normal(0, 0.5, 12)  # the seed matters far more
        ByArticle(
            points=dict.fromkeys(SCORES, (10 * scores).tolist()),
            questions=dict.fromkeys(SCORES, 12 * [10]),
        ).write(add_trial(search, options, scores.mean(), seed=seed, **fields) / ARTICLES)

    for seed in (1, 2, 3):
        rerun({}, seed, 0)
        rerun({"optimizer": "adam"}, 4 - seed, 0)
        rerun({"optimizer": "adadelta"}, seed, -4, speed=50)
    rerun({"dropout": 0.0}, 1, 0, status="diverged")
    rerun({"dropout": 0.0}, 2, 3)
    write_ablation(search)

    rows = {row["to"]: row for row in read_rows(tmp_path / "ablation.csv")}
    assert {to: row["verdict"] for to, row in rows.items()} == {
        "adam": "no clear effect: the interval holds zero",
        "adadelta": "worse",
        "0": "too little for an interval; 1 diverged",
        "0.2": "not measured",
    }
    worse = rows["adadelta"]
    assert -5 < float(worse["f1_low"]) < -4 < float(worse["f1_high"]) < -3
    assert (worse["from"], worse["seeds"], worse["time_ratio"]) == ("adamw", "3", "2.0")
    assert "Unfinished: 4 of" in (tmp_path / "ablation.md").read_text(encoding="utf-8")


def test_confirm_retrains_on_shared_fresh_seeds_and_more_seeds_extend_it(corpus, tmp_path):
    (tmp_path / "space.yaml").write_text(
        "base: tiny\nset: {batch_size: 32}\nvary:\n  learning_rate: [2e-3, 1e-7]\n"
    )
    folder = tmp_path / "run"
    command = [*SEARCH, "--space", tmp_path / "space.yaml", "--data", corpus.folder]
    command += ["--epochs", "1", "--seed", "5", "--keep", "1", "--out", folder]
    run(command, "--confirm", 2)
    before = read_rows(folder / "trials.csv")
    printed = run(command, "--confirm", 3).stdout
    assert read_rows(folder / "trials.csv")[:6] == before
    assert (folder / "ablation.md").read_text(encoding="utf-8") in printed

    reruns = [record for record in RunFolder(folder).trials.values() if record.purpose == "confirm"]
    assert [(r.config.seed, r.config.learning_rate, r.epochs) for r in reruns] == [
        (seed, rate, 1) for seed in (6, 7, 8) for rate in (2e-3, 1e-7)
    ]
    (row,) = read_rows(folder / "ablation.csv")
    for name in SCORES:
        scores = [getattr(record.progress.evaluations[-1], name) for record in reruns]
        expected = np.mean(scores[1::2]) - np.mean(scores[::2])
        assert float(row[name]) == pytest.approx(expected, abs=1e-3)
    assert float(row["span_f1_high"]) < 0
    assert "learning_rate=1e-07" in (folder / "report.html").read_text(encoding="utf-8")
