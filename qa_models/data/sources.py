"""From `--data` and `--vectors` to a corpus, prepared once and cached by content."""

import os
import tempfile
from dataclasses import astuple
from pathlib import Path

from filelock import FileLock

from qa_models.data.corpus import MANIFEST, Corpus
from qa_models.data.demo import write_demo
from qa_models.data.prepare import SourceFiles, digest, prepare
from qa_models.errors import InputError, reading, writing
from qa_models.storage import whole_folder

# Raise this when the same files would be prepared differently, so that caches are not reused.
PREPARATION = 1


def open_corpus(data: str | None, vectors: Path | None) -> Corpus:
    """`data` is "demo", a folder of SQuAD files, a prepared corpus, or None to download."""
    prepared = data is not None and data != "demo" and Path(data, MANIFEST).is_file()
    if vectors is not None and (prepared or data == "demo"):
        raise InputError(f"--data {data} brings its own vectors; leave --vectors out")
    if data is not None and prepared:
        return Corpus(Path(data))
    if data == "demo":
        with tempfile.TemporaryDirectory() as folder:
            return _cached(write_demo(Path(folder)), demo=True)
    return _cached(_source_files(data, vectors), demo=False)


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # not needed to train from a prepared corpus

    return Path(os.environ.get("SPANSEARCH_CACHE") or user_cache_path("spansearch"))


def _source_files(data: str | None, vectors: Path | None) -> SourceFiles:
    from qa_models.data import download  # likewise

    if vectors is not None and not vectors.is_file():
        raise InputError(f"--vectors {vectors}: no such file")
    downloads = cache_folder() / "downloads"
    if data is None:
        train, dev, test = (download.fetch(remote, downloads) for remote in download.SQUAD)
    else:
        train, dev, test = (_find(Path(data), split) for split in ("train", "dev", "test"))
    return SourceFiles(train, dev, test, vectors or download.fetch(download.GLOVE, downloads))


def _find(folder: Path, split: str) -> Path:
    if not folder.is_dir():
        raise InputError(f"--data {folder}: no such folder; give a folder of SQuAD files, or demo")
    with reading(folder):
        names = sorted(p.name for p in folder.iterdir() if p.suffix.lower() == ".json")
    found = [name for name in names if name.lower().startswith(split)]
    if len(found) != 1:
        raise InputError(
            f"{folder} must hold one {split}*.json, such as {split}-v2.0.json; "
            f"it has {', '.join(found) or 'none'}"
        )
    return folder / found[0]


def _cached(files: SourceFiles, *, demo: bool) -> Corpus:
    for path in astuple(files):
        with reading(path):
            path.open("rb").close()
    source = digest(astuple(files))
    folder = cache_folder() / "corpora" / f"{source}-{PREPARATION}"
    if not folder.exists():
        with writing(folder.parent):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():  # unless another process made it while we waited
                    with whole_folder(folder) as new:
                        prepare(files, new, source=source, demo=demo)
    return Corpus(folder)
