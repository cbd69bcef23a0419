import shutil

import pytest

from qa_models.data.sources.opening import open_corpus
from qa_models.training.trial import Trial
from tests.support import TINY, finish


def train(corpus, folder, **changes):
    finish(Trial(TINY.changed(changes), corpus.kept_in(folder), folder))
    return folder


@pytest.fixture(scope="session")
def trained(files, tmp_path_factory):
    """Folders of several families, trained on a corpus whose test file is a copy of dev."""
    folder = tmp_path_factory.mktemp("trained")
    data = shutil.copytree(files.train[0].parent, folder / "data")
    shutil.copy(files.dev[0], data / files.test[0].name)
    with (data / "vectors.txt").open("r+") as vectors:
        born = next(line for line in vectors.readlines() if line.startswith("born "))
        vectors.write(born.replace("born", "hatched"))  # a word that no split has
    corpus = open_corpus(str(data), data / "vectors.txt")
    return [
        train(corpus, folder / "lstm", epochs=1.5),
        train(corpus, folder / "joint", epochs=1.2, span_head="joint"),
        train(corpus, folder / "qanet", epochs=0.02, modeling_encoder="qanet"),
        train(corpus, folder / "weak", epochs=0.01),
    ]


@pytest.fixture
def runs(trained, tmp_path):
    """The same, with a first folder that may be written to."""
    return [shutil.copytree(trained[0], tmp_path / "run"), *trained[1:]]
