"""From `--data` and `--vectors` to a corpus, prepared once and cached by content."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from qa_models.data.corpus import CORPUS, MANIFEST, Corpus
from qa_models.data.demo import write_demo
from qa_models.data.documents import SUFFIXES, check_size, suffix_of
from qa_models.data.lexicon import Borrowed
from qa_models.data.prepare import prepare
from qa_models.data.splits import SourceFiles
from qa_models.errors import InputError, reading, writing
from qa_models.files.storage import cache_folder, digest, whole_folder

# Raise this when the same files would be prepared differently, so that caches are not reused.
PREPARATION = 3
_SHARD = re.compile(r"(.*)-\d+-of-(\d+)\b")  # as in train-00000-of-00002.parquet


def open_corpus(
    data: str | None, vectors: Path | Borrowed | None, run: Path | None = None
) -> Corpus:
    """`data` is "demo", a folder of splits, a training file, a corpus, or None to download.

    A `run` that was begun on the same files goes on with its own copy, however it was prepared.
    """
    prepared = data is not None and data != "demo" and Path(data, MANIFEST).is_file()
    if isinstance(vectors, Path) and (prepared or data == "demo"):
        raise InputError(f"--data {data} brings its own vectors; leave --vectors out")
    if data is not None and prepared:
        return Corpus(Path(data))
    if data == "demo":
        with tempfile.TemporaryDirectory() as folder:
            files = write_demo(Path(folder))
            return _cached(replace(files, vectors=vectors or files.vectors), run, demo=True)
    return _cached(_source_files(data, vectors), run, demo=False)


def _source_files(data: str | None, vectors: Path | Borrowed | None) -> SourceFiles:
    from qa_models.data import download  # a bare GPU image lacks what it imports

    if isinstance(vectors, Path) and not vectors.is_file():
        raise InputError(f"--vectors {vectors}: no such file")
    downloads = cache_folder() / "downloads"
    if data is None:
        train, dev, test = ([download.fetch(remote, downloads)] for remote in download.SQUAD)
    elif (path := Path(data)).is_file():
        train, dev, test = [path], [], []
    else:
        train, test = _find(path, "train"), _find(path, "test")
        dev = _find(path, "dev") or _find(path, "val(id|[^a-z])")
        if not train:
            raise InputError(f"{path} must hold a file named train*, as {', '.join(SUFFIXES)}")
    return SourceFiles(train, dev, test, vectors or download.fetch(download.GLOVE, downloads))


def _find(folder: Path, start: str) -> list[Path]:
    """The one file whose name starts so, or all its shards, or nothing."""
    if not folder.is_dir():
        raise InputError(f"--data {folder}: no such folder; give a folder of SQuAD files, or demo")
    with reading(folder):
        paths = sorted(p for p in folder.iterdir() if re.match(start, p.name.lower()))
    found = [p for p in paths if suffix_of(p) in SUFFIXES]
    found = [p for p in found if p.with_suffix("") not in found]  # `gunzip -k` leaves both
    wholes = {shard and shard.groups() for shard in (_SHARD.match(p.name) for p in found)}
    if len(wholes) == 1 and (whole := wholes.pop()):
        if len(found) != int(whole[1]):
            raise InputError(f"{folder} has {len(found)} of {whole[0]}'s {int(whole[1])} shards")
    elif len(found) > 1:
        raise InputError(
            f"{folder} has several files for one split, {', '.join(p.name for p in found)}; "
            "keep one there"
        )
    return found


def _cached(files: SourceFiles, run: Path | None, *, demo: bool) -> Corpus:
    splits = files.train, files.dev, files.test
    paths = [path for shards in splits for path in shards]
    vectors = [files.vectors] if isinstance(files.vectors, Path) else []
    for path in [*paths, *vectors]:
        with reading(path):
            path.open("rb").close()
    for path in paths:
        check_size(path, path.stat().st_size)  # before the time that its digest would take
    counts = [len(shards) for shards in splits]
    label = "" if counts == [1, 1, 1] else str(counts)
    label += files.vectors.label if isinstance(files.vectors, Borrowed) else ""
    source = digest([*paths, *vectors], label)
    if run is not None and (run / CORPUS).exists():
        kept = Corpus(run / CORPUS)
        if kept.manifest.source == source:
            return kept
    folder = cache_folder() / "corpora" / f"{source}-{PREPARATION}"
    if not folder.exists():
        with writing(folder.parent):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():  # unless another process made it while we waited
                    with whole_folder(folder) as new:
                        prepare(files, new, source=source, demo=demo)
    return Corpus(folder)
