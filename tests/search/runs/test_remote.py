"""A run in a shared folder. tests/cluster has the same in a bucket, on several machines."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from qa_models.errors import InputError
from qa_models.training.progress import STATE
from search.execution.workspace import RunLocation
from search.runs.folder import RunFolder
from search.runs.remote import held_copy
from search.storage import lease
from search.storage.lease import LEASE, leased
from search.storage.store import StorageError, Store
from search.storage.synced_folder import SyncedFolder
from tests.search.records import add_trial, new_run
from tests.support import ENSEMBLE, SEARCH, read_rows, refusal, run, snapshot


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.1)
    return Store.at(str(tmp_path), "run")


def test_a_search_lives_in_the_storage_and_extends_from_it(corpus, tmp_path):
    for name in ("shared", "here"):
        (tmp_path / name).mkdir()
    command = [*SEARCH, "--base", "tiny", "--data", corpus.folder, "--epochs", "0.5"]
    command += ["--set", "pretraining=context", "--out", "runs/a", "--storage", "../shared"]
    run(command, "--trials", 2, "--keep", 2, cwd=tmp_path / "here")
    folder = (tmp_path / "shared" / "a").rename(tmp_path / "shared" / "b")
    before = read_rows(folder / "trials.csv")
    printed = run(command, "--trials", 3, "--out", "b", cwd=tmp_path / "here").stdout
    assert "shared/b/report.html" in printed
    assert not list((tmp_path / "here").iterdir())

    rows = read_rows(folder / "trials.csv")
    assert rows[:2] == before
    assert sorted(row["status"] for row in rows) == ["completed", "paused", "paused"]
    assert len(list(folder.rglob(STATE))) == len(list(folder.glob("pretraining/*"))) == 2
    assert not [*folder.glob(LEASE), *folder.rglob("*.partial")]
    assert "Submitted" in run(ENSEMBLE, folder).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--storage", "nowhere"], "nowhere: no such folder"),
        (["--storage", "nothing://bucket"], "cannot use nothing://bucket"),
        (["--storage", "s3://key:secret@bucket"], "a shared folder, or s3://"),
        (["--address", "local"], "run this on the head"),
        (["--address", "ray://127.0.0.1:10001"], "run this on the head"),
        (["--address", "127.0.0.1:1"], "cannot join a Ray cluster"),
    ],
)
def test_a_bad_place_gets_one_line(arguments, message, tmp_path):
    assert message in refusal(SEARCH, "--data", "demo", *arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_other_files_are_left_alone(store, tmp_path):
    store.write("thesis.tex", b"mine")
    with pytest.raises(InputError, match=r"such as thesis\.tex"), held_copy(store):
        pass
    assert snapshot(tmp_path) == {tmp_path / "run" / "thesis.tex": b"mine"}


def test_a_live_search_keeps_others_out_and_a_dead_one_does_not(store):
    store.write(LEASE, b"of a lost head")
    with leased(store, lost := threading.Event()):
        with pytest.raises(InputError, match="in use"), leased(store, lost):
            pass
        assert not lost.is_set()
    assert store.names() == []


def test_a_search_that_was_taken_over_writes_no_more(store):
    with held_copy(store) as files:
        while not files.lost.is_set():
            store.write(LEASE, b"another's")
        (files.path / "trials.csv").write_text("stale")
    assert store.names() == [LEASE]


def test_a_state_goes_only_once_its_trials_end_is_stored(store, tmp_path):
    state = f"trials/0001/{STATE}"
    with held_copy(store) as files:
        new_run(files.path)
        store.write(state, b"weights")
        obstacle = tmp_path / "run" / "trials" / "0001" / "trial.json"
        obstacle.mkdir()
        add_trial(RunFolder(files), {}, 50, "stopped")
        with pytest.raises(StorageError):
            files.sync()
        assert store.read(state) == b"weights"
        obstacle.rmdir()
    assert store.read(state) is None
    assert RunFolder(tmp_path / "run").trials[1].status == "stopped"


def test_a_new_trial_does_not_inherit_from_one_that_was_never_recorded(store):
    with held_copy(store) as files:
        new_run(files.path)
    store.write(f"trials/0001/{STATE}", b"of another model")
    with held_copy(store):
        assert store.names("trials") == []


def test_the_corpus_reaches_a_node_once(store, corpus, tmp_path, monkeypatch):
    corpus.kept_in(tmp_path / "run")
    monkeypatch.setenv("SPANSEARCH_CACHE", str(tmp_path / "node"))
    reads, read = [], Store.read
    monkeypatch.setattr(Store, "read", lambda self, name: reads.append(name) or read(self, name))
    source = RunLocation(run=store, fingerprint=corpus.manifest.fingerprint)
    with ThreadPoolExecutor(4) as workers:
        assert len({c.folder for c in workers.map(RunLocation.corpus, [source] * 4)}) == 1
    assert len(reads) == len(set(reads)) > 20
    shutil.rmtree(tmp_path / "run")
    assert len(source.corpus().train) == len(corpus.train)


def test_only_what_changed_is_uploaded_and_the_last_goes_last(store, tmp_path, monkeypatch):
    store.write("a/pulled", b"1")
    files = SyncedFolder(tmp_path / "copy", store)
    files.pull(["a/pulled", "a/absent"])
    for name in ("index", "new", "newer", ".lock"):
        (files.path / "a" / name).touch()
    written, write = [], Store.write
    monkeypatch.setattr(Store, "write", lambda *given: written.append(given[1]) or write(*given))
    for _ in range(2):
        files.push("**/*", last=["a/index"])
    assert [*sorted(written[:2]), *written[2:]] == ["a/new", "a/newer", "a/index"]
