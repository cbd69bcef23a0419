"""From `start_from` to weights, and to a corpus that suits them."""

from collections.abc import Mapping
from pathlib import Path

import torch

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import MANIFEST, Corpus
from qa_models.data.lexicon import NO_VECTORS, Borrowed
from qa_models.data.sources.opening import open_corpus
from qa_models.errors import InputError
from qa_models.files.storage import digest
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import OpenCheckpoint, read_header
from qa_models.training.checkpoints.locating import own_checkpoint
from qa_models.training.checkpoints.restoring import lexicon_of, start_of


def open_start(name: str, run: Path, known: Mapping[str, Start]) -> StartFile:
    """The `run`'s own copy if it is `known` there, whatever the name means by now."""
    if name in known:
        if (path := run.absolute() / known[name].file).exists():
            return StartFile.read(path)
        if cached := StartFile.cached(known[name].id):  # it was cut off before it made its copy
            return cached
    revision = known[name].revision if name in known else None
    start = fetch_start(f"{name.partition('@')[0]}@{revision}" if revision else name)
    if name in known and start.record.id != known[name].id:
        raise InputError(f"{run} lacks {known[name].file}, and {name} has changed since")
    return start


def fetch_start(name: str) -> StartFile:
    """Into the cache."""
    if path := own_checkpoint(name):
        return _from_checkpoint(path)
    if Path(name).is_dir() and not Path(name, "config.json").is_file():
        raise InputError(f"{name} holds no model: it has no checkpoint of ours, and no config.json")
    from qa_models.models.pretrained.huggingface.hub import (
        fetch,
    )  # a word model needs no transformers

    return fetch(name)


def _from_checkpoint(path: Path) -> StartFile:
    opened, id = OpenCheckpoint(path), digest([path])
    if cached := StartFile.cached(id):
        return cached
    checkpoint = opened.load()
    header, config = checkpoint.header, checkpoint.header.config
    weights = {name: torch.tensor(weight) for name, weight in checkpoint.weights.items()}
    if earlier := start_of(path, header):
        from qa_models.models.pretrained.model import Encoder

        return Encoder(config, earlier, weights).as_start(id)
    size = sum(weight.numel() for weight in weights.values())
    record = Start(id=id, has_head=True, parameters=size, config=config, corpus=header.corpus)
    return StartFile.write(record, weights, {})


def corpus_for(
    config: Config,
    start: Start | None,
    data: str | None,
    vectors: Path | None,
    run: Path,
    dev_share: float | None = None,
) -> Corpus:
    """An encoder needs no vectors, and a word model that is trained further brings its own."""
    name = config.start_from
    if config.family == "pretrained":
        corpus = open_corpus(data, NO_VECTORS, run, dev_share)
        if not corpus.has_training_texts:
            raise InputError(
                f"--data {data} lacks the training texts that an encoder reads; give the files "
                "that it was prepared from"
            )
    elif name and start:
        corpus = open_corpus(data, Borrowed(start.id, lambda: _lexicon(name)), run, dev_share)
        prepared = data and Path(data, MANIFEST).is_file()
        if prepared and corpus.manifest.fingerprint != start.corpus:
            raise InputError(f"--data {data} has other word vectors than {name}; give its files")
    elif not (corpus := open_corpus(data, vectors, run, dev_share)).vector_size:
        raise InputError(f"--data {data} was prepared for an encoder, with no word vectors")
    return corpus


def _lexicon(name: str) -> Path:
    if (path := own_checkpoint(name)) is None:
        raise InputError(f"{name} is gone, and with it the word vectors that new data needs")
    return lexicon_of(path, read_header(path))
