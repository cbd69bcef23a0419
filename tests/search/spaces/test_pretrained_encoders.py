"""Searches among encoders."""

import shutil

import pytest

from ensemble.predictor import Predictor
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.checkpoints.starts import fetch_start
from search import planning
from search.calls.request import limits_of, request_of
from search.planning import open_starts, with_encoders
from search.runs.folder import RunFolder
from search.scheduling.budget import Cost
from search.spaces import pretrained_encoders as ladder
from search.spaces.definition import BUILT_IN
from tests.hub import NAME, away_from, commit_of, hub
from tests.search.records import options_of
from tests.support import ENSEMBLE, SEARCH, read_rows, run

SMALL, USUAL, BASE, LARGE = (encoder.name for encoder in ladder.LADDER)


def parsed(*arguments):
    return options_of(list(map(str, arguments)))


def test_from_alone_searches_then_trains_finalists_and_resumes_without_the_hub(
    files, encoders, tmp_path
):
    out = tmp_path / "run"
    command = [
        *SEARCH,
        "--from",
        NAME,
        "--data",
        files.train[0].parent,
        "--epochs",
        "0.5",
        "--out",
        out,
    ]
    with hub([encoders(layers=5)], tmp_path / "home") as (environment, _):
        run(command, "--trials", 3, env=environment)
    found = RunFolder(out)
    assert found.plan.space == "pretrained"
    assert (len(found.searched), len(found.finalists)) == (3, 4)
    assert all(record.status == "completed" for record in found.finalists)
    assert len({record.config for record in found.searched}) == 3
    assert len(list(out.glob("starts/*"))) == 1
    assert commit_of(encoders(layers=5)) in (out / "report.html").read_text(encoding="utf-8")

    offline = away_from(tmp_path / "empty")
    run(command, "--trials", 4, env=offline)
    assert len(RunFolder(out).searched) == 4
    for model in (out, out / "trials" / "0004"):
        assert 0 < Predictor(model).answer("Who?", "Ada").confidence <= 1
    run(ENSEMBLE, out, env=offline)
    assert read_rows(out / "ensemble" / "test_submission.csv")


def test_starts_are_an_axis_to_confirm_in_shared_storage_and_their_names_stay_text(
    corpus, encoders, tmp_path
):
    names = ["=1+[red]$Bert$", "Other"]
    for name, kind in zip(names, ("bert", "xlm-roberta"), strict=True):
        shutil.copytree(encoders(kind), tmp_path / name)
    (tmp_path / "mine.yaml").write_text(f"vary:\n  start_from: {names}\n")
    (tmp_path / "shared").mkdir()
    options = ["--space=mine.yaml", "--epochs=0.2", "--confirm=2", "--storage=shared", "--out=r"]
    printed = run(SEARCH, *options, "--data", corpus.folder, cwd=tmp_path).stdout
    assert names[0] in printed
    out = tmp_path / "shared" / "r"
    assert {row["start_from"] for row in read_rows(out / "trials.csv")} == {f" {names[0]}", "Other"}
    (effect,) = read_rows(out / "ablation.csv")
    assert (effect["option"], effect["seeds"]) == ("start_from", "2")
    assert len(list(out.glob("starts/*"))) == 2
    assert list(out.rglob(CHECKPOINT))


@pytest.mark.parametrize(
    ("questions", "missing", "chosen", "timed"),
    [
        ([3000, 1000, 0, 0], None, [SMALL], 2),
        ([100_000, 50_000, 0, 0], None, [USUAL], 1),
        ([0, 300_000, 70_000, 0], None, [BASE, USUAL], 2),
        ([300_000, 150_000, 30_000, 0], None, [USUAL], 2),
        ([0, 10**7, 5 * 10**6, 10**6], None, [LARGE, BASE], 3),
        ([0, 10**7, 5 * 10**6, 10**6], LARGE, [BASE, USUAL], 3),
    ],
)
def test_the_best_encoder_that_the_time_allows_is_chosen(questions, missing, chosen, timed):
    reach, asked = dict(zip((SMALL, USUAL, BASE, LARGE), questions, strict=True)), []
    reach[missing] = None
    assert ladder.affordable(lambda name: asked.append(name) or reach[name], 10**6) == chosen
    assert len(asked) == timed


def test_few_questions_make_any_encoder_affordable():
    assert ladder.affordable(lambda name: 5000, schedule=1500) == [LARGE, BASE]


def test_the_choice_becomes_the_runs_own_space(corpus, encoders, tmp_path, monkeypatch):
    small, large = (ladder.Encoder(str(encoders(layers=n)), n, 0) for n in (1, 5))
    monkeypatch.setattr(ladder, "LADDER", (small, large, ladder.Encoder("absent/model", 6, 0)))
    monkeypatch.setattr(ladder, "USUAL", small)
    arguments = parsed("--space", "pretrained", "--time", "10m")
    request = request_of(arguments)
    limits = limits_of(arguments, request)
    assert limits.choose_encoders
    plan, starts = with_encoders(request, {}, corpus, limits, lambda *_: [Cost(10, 1)])
    space = plan.space_at(1)
    assert space.start_names() == list(starts) == [large.name, small.name]
    assert not space.makes_sense(space.completed({"start_from": small.name, "frozen_layers": 2}))

    again, reopened = open_starts(request_of(arguments, plan), tmp_path, plan)
    again.check_continues(plan, "run")
    assert reopened[small.name] == fetch_start(small.name)


@pytest.mark.parametrize(
    ("epoch", "given", "frozen"), [(10, [], 0), (10**4, [], 2), (10**4, ["frozen_layers=0"], 0)]
)
def test_the_lowest_third_is_frozen_if_there_is_no_time_for_an_epoch(
    corpus, encoders, monkeypatch, epoch, given, frozen
):
    only = ladder.Encoder(str(encoders(layers=6)), 1, 0)
    monkeypatch.setattr(ladder, "LADDER", (only,))
    monkeypatch.setattr(ladder, "USUAL", only)
    arguments = parsed("--space=pretrained", "--time=10m", *(f"--set={each}" for each in given))
    request = request_of(arguments)
    limits = limits_of(arguments, request)
    plan, _ = with_encoders(request, {}, corpus, limits, lambda *_: [Cost(epoch, 1)])
    space = plan.space_at(1)
    assert space.config(space.known_good()[0]).frozen_layers == frozen
    assert request_of(arguments, plan).requested == plan.requested


@pytest.mark.parametrize(
    ("options", "plenty", "threads"),
    [(["--time=1h"], 10, 4), ([], 10, 1), (["--time=1h"], 10**6, 1)],
    ids=["cut short", "no limit", "few questions"],
)
def test_an_encoder_that_time_cuts_short_asks_for_more_cores(
    corpus, encoders, tmp_path, monkeypatch, options, plenty, threads
):
    monkeypatch.setattr(planning, "_PLENTY", plenty)
    arguments = parsed("--from", encoders(layers=5), *options)
    request, _ = open_starts(request_of(arguments), tmp_path, None)
    assert planning.demand_of(request, corpus, limits_of(arguments, request)).threads == threads


def test_a_study_takes_the_place_of_finalists():
    request = request_of(parsed("--from", "maker/encoder", "--confirm", 2))
    assert (request.space, request.definition.finalists) == ("pretrained", 0)


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"pretrained"}))
def test_the_other_spaces_name_no_pretrained_model(name):
    assert request_of(parsed("--space", name)).space_at(1).start_names() == []
