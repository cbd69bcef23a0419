"""A second ensemble loses nothing, and one that fails changes nothing."""

from pathlib import Path

import pytest

from ensemble.build import build
from ensemble.predictor import Predictor
from ensemble.remote import Runs
from ensemble.selection.candidates import gather, gather_listed
from qa_models.errors import InputError
from qa_models.training.checkpoints.files import CHECKPOINT
from search.storage.store import Store
from tests.support import ENSEMBLE, cut_off, refusal, run, snapshot, zeroed

MINE = ["notes.txt", "model/NOTES.md", "model/starts/mine.safetensors", "model/onnx/model.json"]


def within(folder):
    return {path.relative_to(folder).as_posix(): raw for path, raw in snapshot(folder).items()}


def visible(folder):
    return {name: raw for name, raw in within(folder).items() if not name.endswith(".lock")}


def with_files_of_the_users(folder):
    for name in MINE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return {name: name.encode() for name in MINE}


def listed(folder, *members):
    return build(folder, *gather_listed(folder, list(map(str, members))), len(members), "members")


def test_the_earlier_ensemble_is_kept_and_a_users_files_stay(runs):
    folder = runs[0] / "ensemble"
    assert listed(runs[0], *runs[:2]).replaced is None
    first, mine = within(folder), with_files_of_the_users(folder)
    printed = run(ENSEMBLE, runs[0], "--members", runs[3]).stdout
    assert f"The earlier ensemble is kept in {folder}-1." in printed
    assert "It was the better of the two" in printed
    assert within(runs[0] / "ensemble-1") == first
    assert mine.items() <= (second := within(folder)).items()
    assert "model/member-2.safetensors" not in second

    assert listed(runs[0], runs[3]).replaced is None  # the same again takes no more room
    assert within(folder).keys() == second.keys()
    assert listed(runs[0], runs[0]).replaced.folder.name == "ensemble-2"
    assert Predictor(runs[0] / "ensemble-1").answer("Who?", "").text == ""


def test_a_run_in_a_bucket_keeps_them_too(stored, monkeypatch):
    folder = stored / "search"
    monkeypatch.setattr(Store, "at", lambda name: Store(prefix=str(folder)))
    first, mine = visible(folder / "ensemble"), with_files_of_the_users(folder / "ensemble")
    for number in ("1", "2"):
        with Runs(["s3://bucket/search"]) as runs:
            runs.store_ensemble(listed(runs.folders[0], number).replaced)
    assert visible(folder / "ensemble-1") == first
    assert mine.items() <= within(folder / "ensemble").items()
    assert len(list(folder.glob("ensemble/model/member-*"))) == 1
    assert len(list(folder.glob("ensemble/model/vocabulary*"))) == 2  # and no word's spelling
    for name in ("ensemble", "ensemble-2"):
        assert Predictor(folder / name).answer("Who?", "").text == ""


@pytest.mark.parametrize("name", ["trials/0002/trial.json", "corpus/vocabulary.json", "run.json"])
def test_a_damaged_run_of_the_first_format_is_left_as_it_was(stored, name):
    cut_off(stored / "search" / name)
    before = visible(stored)
    result = run(ENSEMBLE, stored / "search", code=2)
    assert f"{name} is cut off" in result.stderr
    assert visible(stored) == before


@pytest.mark.parametrize("name", [CHECKPOINT, "corpus/vocabulary.vectors.npy"])
def test_zeros_in_a_run_do_not_reach_the_model(runs, name):
    listed(runs[0], runs[0])
    zeroed(runs[0] / name)
    before = snapshot(runs[0])
    with pytest.raises(InputError, match=f"{name} is cut off or damaged"):
        build(runs[0], *gather(runs[:1], 1), 1)
    assert snapshot(runs[0]) == before


def test_an_interrupt_in_the_middle_of_the_swap_leaves_the_earlier_one(runs, monkeypatch):
    listed(runs[0], runs[0])
    before, rename = snapshot(runs[0]), Path.rename

    def interrupted(path, target):
        if path.name.endswith(".partial"):
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        listed(runs[0], runs[1])
    assert snapshot(runs[0]) == before


def test_a_file_in_the_ensembles_place_is_left_alone(runs):
    (runs[0] / "ensemble").write_text("mine")
    assert "is not a folder" in refusal(ENSEMBLE, runs[0])
    assert (runs[0] / "ensemble").read_text() == "mine"
