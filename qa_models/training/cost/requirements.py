"""The memory and the disk that training one model takes, worked out before it is built."""

from typing import NamedTuple

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import Corpus
from qa_models.models.building import footprint, size_of
from qa_models.training.step.loader import MICRO_BATCH_SIZE

_LIBRARIES = {"word": 700_000_000, "pretrained": 1_000_000_000}
_PER_UNIT = 1800  # bytes for each unit of a micro-batch's size, with the allocator's waste
_PER_GPU_UNIT = 400  # a step keeps 270 to 410 for its backward pass in float32
_CUDA_CONTEXT = 700_000_000
_SMALL = 15_000_000  # parameters at most, as in every recipe for a word model


class Requirements(NamedTuple):
    """In bytes."""

    memory: int
    checkpoint: int
    state: int  # while the trial can go on
    gpu_memory: int
    fills_gpu: bool  # if so, a neighbour could only slow it down


def requirements_of(config: Config, start: Start | None, corpus: Corpus) -> Requirements:
    learning, frozen = (4 * count for count in size_of(config, corpus.vector_size, start))
    state = learning * (4 if config.ema_decay else 3)  # with the optimizer's two moments
    dev = 8 * int(corpus.dev.context_lengths.sum())
    words = config.in_effect("batch_size") * int(corpus.train.context_lengths.max())
    units = words * footprint(config, start)
    step = learning + _PER_UNIT * min(MICRO_BATCH_SIZE, units)
    # Saving holds the state twice more, but no step is then under way.
    working = max(step, 2 * state, 10 * dev)
    return Requirements(
        memory=_LIBRARIES[config.family] + frozen + state + working,
        checkpoint=learning + dev,
        state=state,
        gpu_memory=_CUDA_CONTEXT + frozen + state + learning + _PER_GPU_UNIT * units,
        fills_gpu=(learning + frozen) // 4 > _SMALL,
    )
