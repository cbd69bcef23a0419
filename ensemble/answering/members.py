"""A checkpoint with what it needs besides: word vectors, or an encoder's start."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from qa_models.data.corpus import CORPUS, MANIFEST, OWN, Corpus, Floats, Manifest, Words
from qa_models.data.lexicon import load_lexicon, look_up
from qa_models.data.sources.origin import Origin
from qa_models.evaluation.inference import predict
from qa_models.files.storage import Stored
from qa_models.models.family import Model
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import OpenCheckpoint, homes_of
from qa_models.training.checkpoints.restoring import lexicon_of, restore, start_of
from qa_models.training.plan import TRAINING_PLAN
from search.runs.plan import PLAN


class TrainingData(BaseModel):
    name: str | None
    train: int  # questions
    dev: int

    @classmethod
    def of(cls, checkpoint: OpenCheckpoint) -> Self | None:
        """If it is still in its run."""
        for run in homes_of(checkpoint.path):
            if (path := run / CORPUS / MANIFEST).is_file():
                manifest, plan = Manifest.read(path), plan_in(run)
                if manifest.fingerprint == checkpoint.header.corpus:
                    sizes = manifest.questions
                    return cls(name=plan.data_name, train=sizes["train"], dev=sizes["dev"])
        return None


class _Plan(Stored):
    origin: Origin | None = None
    data_name: str | None = None


def plan_in(run: Path) -> _Plan:
    """What the plan of a search, or of `qa-train`, says of its data."""
    paths = (run / name for name in (PLAN, TRAINING_PLAN))
    return next(map(_Plan.read, filter(Path.exists, paths)), _Plan())


@dataclass(frozen=True)
class TrainedModel:
    checkpoint: OpenCheckpoint
    lexicon: Path | None  # the folder of a word model's vectors
    start: StartFile | None  # an encoder's

    @classmethod
    def of(cls, checkpoint: OpenCheckpoint, corpus: Corpus | None = None) -> Self:
        """They are beside the checkpoint, or in the `corpus` if it was trained on that."""
        path, header = checkpoint.path, checkpoint.header
        if start := start_of(path, header):
            return cls(checkpoint, None, start)
        if corpus and corpus.manifest.fingerprint == header.corpus:
            return cls(checkpoint, corpus.folder, None)
        return cls(checkpoint, lexicon_of(path, header), None)

    def model(self) -> Model:
        return restore(self.checkpoint.load(), self.start)

    def on_test(self, corpus: Corpus) -> Floats:
        """With its own vectors, whichever corpus it was trained on."""
        inputs = corpus.inputs("test")
        if self.lexicon and self.lexicon != corpus.folder:
            words = Words.read(corpus.folder / f"{OWN}.json").words
            inputs = inputs.with_vectors(look_up(load_lexicon(self.lexicon), words))
        return predict(self.model(), inputs)


def average(members: Iterable[tuple[float, Floats]]) -> Floats:
    return np.asarray(sum(np.float32(weight) * probabilities for weight, probabilities in members))
