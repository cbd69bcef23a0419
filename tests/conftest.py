import os
from functools import cache
from importlib.util import find_spec

import pytest
import torch
from hypothesis import settings

from qa_models.data.sources.demo import write_demo
from qa_models.data.sources.opening import open_corpus
from tests.support import ALPHABET, unpacked

os.environ["HF_HUB_OFFLINE"] = "1"  # a test that wants a hub gives its command one

if find_spec("ray"):  # a bare GPU image has none
    import search.execution.compute.local_ray  # noqa: F401  (before any test imports Ray)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    os.environ["SPANSEARCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("hub"))
    os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A small corpus as a user's own files."""
    folder = tmp_path_factory.mktemp("data")
    return write_demo(folder, articles={"train": 40, "dev": 5, "test": 2})


@pytest.fixture(scope="session")
def data(files):
    return ["--data", files.train[0].parent, "--vectors", files.vectors]


@pytest.fixture(scope="session")
def corpus(isolated, files):
    return open_corpus(str(files.train[0].parent), files.vectors)


@pytest.fixture(scope="session")
def encoders(isolated, corpus, tmp_path_factory):
    """Makes a tiny one of any kind, as a folder. Its tokenizer has seen the demo's text."""
    from benchmarks.encoders import write_encoder

    texts = corpus.texts("train")

    @cache
    def encoder(kind="bert", **shape):
        folder = tmp_path_factory.mktemp(kind)
        return write_encoder(folder, kind, [*texts.contexts, *texts.questions, ALPHABET], **shape)

    return encoder


@pytest.fixture
def stored(tmp_path):
    """Folders that the first release wrote; see tests/stored/README.md."""
    return unpacked(1, tmp_path / "stored")
