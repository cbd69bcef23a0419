"""A run in Google Cloud Storage, against an emulator on loopback."""

import socket
import subprocess
import sys

import pytest

from ensemble.predictor import Predictor
from qa_models.errors import InputError
from qa_models.training.progress import STATE
from search.storage.store import Store
from search.storage.synced_folder import SyncedFolder
from tests.support import ENSEMBLE, SEARCH, read_rows, run

EMULATOR = """
import sys
from gcp_storage_emulator.server import create_server
with create_server("127.0.0.1", int(sys.argv[1]), in_memory=True, default_bucket="results"):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def bucket(monkeypatch):
    """In a process of its own, as pyarrow holds Python's lock during some requests."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", EMULATOR, str(port)], **pipes) as emulator:
        emulator.stdout.readline()
        yield


def test_a_search_and_its_ensemble_live_in_the_bucket(corpus, tmp_path):
    options = ["--base=tiny", "--epochs=0.2", "--trials=1", "--out=first"]
    printed = run(SEARCH, *options, "--data", corpus.folder, "--storage=gs://results/my runs/")
    assert "Report: gs://results/my runs/first/report.html" in printed.stdout
    run(ENSEMBLE, "gs://results/my runs/first")

    copy = SyncedFolder(tmp_path, Store.at("gs://results/my runs", "first"))
    copy.pull(copy.names(""))
    assert [row["status"] for row in read_rows(tmp_path / "trials.csv")] == ["completed"]
    assert not list(tmp_path.rglob(STATE))
    assert Predictor(tmp_path / "ensemble", always_answer=True).answer("Who?", "Ada").text == "Ada"


def test_a_missing_bucket_is_named():
    with pytest.raises(InputError, match="no bucket gs://other"):
        Store.at("gs://other/runs")
