"""What each step of training reads. That depends on the step's number alone, so a resumed run
finds its place, and a GPU's next batches can be made while it is busy.
"""

import math
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from qa_models.config import Config, ModelConfig
from qa_models.data.corpus import Corpus, Ints
from qa_models.data.excerpts import excerpts
from qa_models.models.word.batches import Batch, look_up, training_order, word_ids

PIECE_SIZE = 2**20  # context tokens times `_footprint`


class Feeder:
    def __init__(self, config: Config, corpus: Corpus, device: torch.device) -> None:
        self._config, self._corpus, self._device = config, corpus, device
        self._epochs: dict[int, list[Ints]] = {}
        self._thread = ThreadPoolExecutor(1)
        self._ready: dict[tuple[int, bytes], Future[Batch]] = {}

    def questions(self, step: int) -> Ints:
        split, size = self._corpus.train, self._config.step_size
        epoch, number = divmod(step, math.ceil(len(split) / size))
        if epoch not in self._epochs:
            self._epochs = {epoch: training_order(split, size, self._config.seed, epoch)}
        return self._epochs[epoch][number]

    def length(self, step: int, questions: Ints, *, whole: bool = False) -> int:
        """Of the longest context that the step reads."""
        length = int(self._corpus.train.context_lengths[questions].max())
        if whole or not self._reads_excerpts(step):
            return length
        return min(length, self._config.excerpt_tokens)

    def pieces(self, questions: Ints, length: int, most_tokens: int) -> list[Ints]:
        """A step's batches. On a CPU, long contexts are split further, which bounds the memory."""
        largest = min(self._config.batch_size, max(1, most_tokens // length))
        pieces = math.ceil(len(questions) / largest)
        if self._device.type == "cpu":
            size = len(questions) * length * _footprint(self._config)
            pieces = max(pieces, math.ceil(size / PIECE_SIZE))
        return np.array_split(questions, min(len(questions), pieces))

    def prepare(self, step: int, most_tokens: int) -> None:
        """Start on a later step's batches in the background."""
        questions = self.questions(step)
        self._ready = {key: batch for key, batch in self._ready.items() if key[0] >= step - 1}
        for piece in self.pieces(questions, self.length(step, questions), most_tokens):
            self._ready[step, piece.tobytes()] = self._thread.submit(self._made, step, piece)

    def batch(self, step: int, piece: Ints) -> Batch:
        ready = self._ready.pop((step, piece.tobytes()), None)
        return (ready.result() if ready else self._made(step, piece)).to(self._device)

    def _made(self, step: int, piece: Ints) -> Batch:
        config, vocabulary, split = self._config, self._corpus.vocabulary, self._corpus.train
        (context, question), span = word_ids(split, piece), split.span[piece]
        if self._reads_excerpts(step):
            rng = np.random.default_rng([config.seed, step, piece[0]])
            context, span = excerpts(
                vocabulary, context, question, span, config.excerpt_tokens, rng
            )
        batch = look_up(vocabulary, context, question, span)
        return batch.pinned() if self._device.type == "cuda" else batch

    def _reads_excerpts(self, step: int) -> bool:
        """Steps with and without are spread evenly."""
        share = self._config.excerpt_share
        return math.floor((step + 1) * share) > math.floor(step * share)


def _footprint(config: ModelConfig) -> int:
    """What a token costs in a step's memory, as the width of a four-layer model that costs so."""
    stacks = config.stacks[:2] if config.layout == "bidaf" else config.stacks  # without the head
    widths = [stack.width or config.width for stack in stacks for _ in range(stack.layers)]
    return max(config.width, *widths, sum(widths) // 4)
