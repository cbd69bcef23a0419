import gzip
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qa_models.data.readers.questions import read_labelled
from qa_models.data.sources.demo import write_demo
from qa_models.data.sources.opening import open_corpus
from qa_models.data.sources.split_files import split_files
from qa_models.errors import InputError
from qa_models.files.storage import cache_folder
from tests.support import cut_off, snapshot, zeroed


@pytest.fixture
def copy(files, tmp_path):
    return shutil.copytree(files.train[0].parent, tmp_path / "copy")


def test_the_cache_goes_by_content(corpus, copy):
    assert open_corpus(str(copy), copy / "vectors.txt").folder == corpus.folder
    dev = copy / "dev-v2.0.json"
    dev.write_text(dev.read_text().replace("Where", "Wherr"))
    changed = open_corpus(str(copy), copy / "vectors.txt")
    assert changed.manifest.fingerprint != corpus.manifest.fingerprint


def test_a_failed_preparation_leaves_no_corpus(corpus, copy):
    def corpora():
        return {path for path in (cache_folder() / "corpora").iterdir() if path.is_dir()}

    before = corpora()
    (copy / "vectors.txt").write_text("the 1 2\nwas 1\n")
    with pytest.raises(InputError, match="width"):
        open_corpus(str(copy), copy / "vectors.txt")
    assert corpora() == before


def test_two_candidates_for_a_split_are_not_guessed_between(copy):
    shutil.copy(copy / "dev-v2.0.json", copy / "dev-v1.1.json")
    with pytest.raises(InputError, match=r"dev-v1\.1\.json, dev-v2\.0\.json"):
        open_corpus(str(copy), copy / "vectors.txt")


def test_a_hub_download_gives_the_same_corpus(corpus, files, tmp_path):
    def rows(path):
        articles = enumerate(json.loads(path.read_bytes())["data"])
        return [
            {"title": n, "context": paragraph["context"], **qa}
            for n, article in articles
            for paragraph in article["paragraphs"]
            for qa in paragraph["qas"]
        ]

    train = rows(files.train[0])
    for n, shard in enumerate([train[:100], train[100:]]):
        pq.write_table(pa.Table.from_pylist(shard), tmp_path / f"train-0000{n}-of-00002.parquet")
    for name, (path,) in {"Validation.JSONL.gz": files.dev, "test.json.gz": files.test}.items():
        lines = "\n".join(map(json.dumps, rows(path))).encode()
        (tmp_path / name).write_bytes(gzip.compress(lines))
    (tmp_path / "test.json").write_bytes(lines)
    fingerprint = open_corpus(str(tmp_path), files.vectors).manifest.fingerprint
    assert fingerprint == corpus.manifest.fingerprint

    (tmp_path / "train-00001-of-00002.parquet").unlink()
    with pytest.raises(InputError, match="has 1 of train's 2 shards"):
        open_corpus(str(tmp_path), files.vectors)


def test_one_file_as_dev_or_as_test_makes_two_corpora(copy):
    (copy / "test-v2.0.json").unlink()
    as_dev = open_corpus(str(copy), copy / "vectors.txt")
    (copy / "dev-v2.0.json").rename(copy / "test.json")
    as_test = open_corpus(str(copy), copy / "vectors.txt")
    assert len(as_dev.test) == 0
    assert len(as_test.test) == len(as_dev.dev)


def test_a_run_goes_on_with_its_own_copy(corpus, copy, tmp_path, monkeypatch):
    kept = corpus.kept_in(tmp_path / "run")
    monkeypatch.setenv("SPANSEARCH_CACHE", str(tmp_path / "empty"))
    assert open_corpus(str(copy), copy / "vectors.txt", tmp_path / "run").folder == kept.folder


def test_a_damaged_corpus_is_named(corpus, tmp_path):
    path = corpus.kept_in(tmp_path).folder / "train.span.npy"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"train\.span\.npy is cut off"):
        open_corpus(str(path.parent), None)


def test_the_demo_repeats_and_has_near_misses(files, corpus, tmp_path):
    again = write_demo(tmp_path, articles={"train": 40, "dev": 5, "test": 2})
    assert again.train[0].read_bytes() == files.train[0].read_bytes()
    unanswerable = [q for q in read_labelled(files.dev[0]) if not q.answers]
    named = [
        q
        for q in unanswerable
        if any(w.istitle() and w in q.context for w in q.text[:-1].split()[1:])
    ]
    assert len(named) > len(unanswerable) / 2
    starts = [first for first in corpus.train.span[:, 0].tolist() if first]
    assert max(map(starts.count, set(starts))) < len(starts) / 10


@pytest.mark.parametrize("damage", [cut_off, zeroed, Path.unlink])
def test_a_damaged_corpus_in_the_cache_is_made_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("SPANSEARCH_CACHE", str(tmp_path / "cache"))
    files = write_demo(tmp_path, articles={"train": 1, "dev": 1, "test": 1})
    folder = open_corpus(str(tmp_path), files.vectors).folder
    whole = snapshot(folder)
    for name in ("vocabulary.json", "vocabulary.vectors.npy", "test.json", "corpus.json"):
        damage(folder / name)
        open_corpus(str(tmp_path), files.vectors)
        assert snapshot(folder) == whole


def test_damage_is_not_copied_into_a_run(corpus, tmp_path):
    opened = corpus.kept_in(tmp_path / "first")
    cut_off(opened.folder / "test.json")
    with pytest.raises(InputError, match=r"test\.json is cut off"):
        opened.kept_in(tmp_path / "second")
    assert not list((tmp_path / "second").iterdir())


def test_tables_are_splits_but_predictions_and_copies_beside_json_are_not(tmp_path):
    for name in ("train.json", "train.csv", "dev.TSV", "test_submission.csv"):
        (tmp_path / name).touch()
    found = {name: [p.name for p in paths] for name, paths in split_files(tmp_path).items()}
    assert found == {"train": ["train.json"], "dev": ["dev.TSV"], "test": []}


def test_a_dev_share_makes_another_corpus_unless_there_is_a_dev(files):
    sizes = [
        len(open_corpus(str(files.dev[0]), files.vectors, dev_share=x).dev) for x in (0.2, 0.6)
    ]
    assert sizes[1] > 2 * sizes[0]
    with pytest.raises(InputError, match="has a dev of its own"):
        open_corpus(str(files.dev[0].parent), files.vectors, dev_share=0.2)
