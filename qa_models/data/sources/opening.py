"""From `--data` and `--vectors` to a corpus, prepared once and cached by content."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from qa_models.data.corpus import CORPUS, MANIFEST, Corpus
from qa_models.data.lexicon import Borrowed
from qa_models.data.preparation.prepare import prepare
from qa_models.data.preparation.splits import SourceFiles
from qa_models.data.readers.formats.documents import check_size
from qa_models.data.sources.demo import write_demo
from qa_models.data.sources.origin import Origin
from qa_models.data.sources.split_files import split_files
from qa_models.errors import InputError, reading, writing
from qa_models.files.storage import cache_folder, digest, whole_folder

# Raise this when the same files would be prepared differently, so that caches are not reused.
PREPARATION = 5


def open_corpus(
    data: str | None,
    vectors: Path | Borrowed | None,
    run: Path | None = None,
    dev_share: float | None = None,
) -> Corpus:
    """`data` is "demo", a folder of splits, a training file, a corpus, or None to download.

    A `run` that was begun on the same files goes on with its own copy, however it was prepared.
    """
    prepared = _is_prepared(data)
    if isinstance(vectors, Path) and (prepared or data == "demo"):
        raise InputError(f"--data {data} brings its own vectors; leave --vectors out")
    if dev_share and (data in (None, "demo") or prepared or split_files(Path(str(data)))["dev"]):
        raise InputError("this data has a dev of its own; leave --dev-share out")
    if data is not None and prepared:
        return Corpus(Path(data))
    if data == "demo":
        with tempfile.TemporaryDirectory() as folder:
            files = write_demo(Path(folder))
            return _cached(replace(files, vectors=vectors or files.vectors), run, demo=True)
    return _cached(replace(_source_files(data, vectors), dev_share=dev_share), run, demo=False)


def origin_of(data: str | None, run: Path) -> Origin | None:
    """Unless `data` is something that the user does not edit."""
    return None if data is None or data == "demo" or _is_prepared(data) else Origin.of(data, run)


def _is_prepared(data: str | None) -> bool:
    return data is not None and data != "demo" and Path(data, MANIFEST).is_file()


def _source_files(data: str | None, vectors: Path | Borrowed | None) -> SourceFiles:
    from qa_models.data.sources import download  # a bare GPU image lacks what it imports

    if isinstance(vectors, Path) and not vectors.is_file():
        raise InputError(f"--vectors {vectors}: no such file")
    downloads = cache_folder() / "downloads"
    if data is None:
        train, dev, test = ([download.fetch(remote, downloads)] for remote in download.SQUAD)
    else:
        train, dev, test = split_files(Path(data)).values()
    return SourceFiles(train, dev, test, vectors or download.fetch(download.GLOVE, downloads))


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
    label += f"dev {files.dev_share}" if files.dev_share else ""
    source = digest([*paths, *vectors], label)
    if run is not None and (run / CORPUS).exists():
        kept = Corpus(run / CORPUS)
        if kept.manifest.source == source:
            return kept
    folder = cache_folder() / "corpora" / f"{source}-{PREPARATION}"
    return cached_corpus(folder, lambda new: prepare(files, new, source=source, demo=demo))


def cached_corpus(folder: Path, make: Callable[[Path], None]) -> Corpus:
    """The one in this folder of the cache. If it is missing or damaged, `make` fills another."""
    with suppress(InputError):
        return Corpus(folder)
    with writing(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            with suppress(InputError):  # another process may have made it while we waited
                return Corpus(folder)
            with whole_folder(folder) as new:
                make(new)
    return Corpus(folder)
