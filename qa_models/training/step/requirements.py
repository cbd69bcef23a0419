"""The memory and the disk that training one model takes, worked out before it is built."""

from typing import NamedTuple

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import Corpus
from qa_models.models.building import footprint, size_of
from qa_models.training.step.loader import MICRO_BATCH_SIZE

_LIBRARIES = {"word": 700_000_000, "pretrained": 1_000_000_000}
_PER_UNIT = 1800  # bytes for each unit of a micro-batch's size, with the allocator's waste


class Requirements(NamedTuple):
    """In bytes."""

    memory: int
    checkpoint: int
    state: int  # while the trial can go on


def requirements_of(config: Config, start: Start | None, corpus: Corpus) -> Requirements:
    learning, frozen = (4 * count for count in size_of(config, corpus.vector_size, start))
    state = learning * (4 if config.ema_decay else 3)  # with the optimizer's two moments
    dev = 8 * int(corpus.dev.context_lengths.sum())
    words = config.in_effect("batch_size") * int(corpus.train.context_lengths.max())
    step = learning + _PER_UNIT * min(MICRO_BATCH_SIZE, words * footprint(config, start))
    # Saving holds the state twice more, but no step is then under way.
    working = max(step, 2 * state, 10 * dev)
    return Requirements(_LIBRARIES[config.family] + frozen + state + working, learning + dev, state)
