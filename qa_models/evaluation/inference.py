"""Running a model over a whole split."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from qa_models.data.corpus import NULL, Ints, Split, Vocabulary
from qa_models.data.windows import LONGEST_WHOLE, WINDOW, windows
from qa_models.evaluation.decoding import Floats
from qa_models.models.word.batches import Batch, look_up, make_batch, prediction_order, word_ids
from qa_models.models.word.model import Reader
from qa_models.runtime.hardware import best_device, has_bfloat16
from qa_models.runtime.memory import may_retry_smaller, release_spare_memory
from qa_models.training.checkpoint import Checkpoint

# A batch should fit a CPU's cache, and keep a GPU busy.
BATCH_TOKENS = {"cpu": 4096, "cuda": 32_768}

_Read = Callable[[Batch], Tensor]


@torch.no_grad()
def predict(
    model: Reader, vocabulary: Vocabulary, split: Split, *, bfloat16: bool = False
) -> Floats:
    """Start and end probabilities [2, tokens], as `decoding` lays them out.

    In full float32 unless `bfloat16` is asked for and native: coarser rounding varies with a
    batch's shape by enough to move answers.
    """
    device = next(model.eval().parameters()).device
    tokens = BATCH_TOKENS[device.type]
    longest = min(split.context_lengths.max(initial=0), LONGEST_WHOLE + 1)

    def read(batch: Batch) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, bfloat16 and has_bfloat16(device)):
            log_probabilities = model(batch.to(device)).cpu()
        release_spare_memory()
        return log_probabilities

    while True:
        try:
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                return _in_batches(read, vocabulary, split, tokens)
        except (RuntimeError, MemoryError) as error:
            if not may_retry_smaller(error) or tokens <= longest:
                raise
        tokens //= 2


def _in_batches(read: _Read, vocabulary: Vocabulary, split: Split, tokens: int) -> Floats:
    lengths = split.context_lengths
    stops = np.cumsum(lengths)
    firsts, whole = stops - lengths, lengths - 1 <= LONGEST_WHOLE
    probabilities = np.empty((2, lengths.sum()), np.float32)
    for questions in prediction_order(split, np.flatnonzero(whole), tokens):
        rows = read(make_batch(vocabulary, split, questions)).exp().numpy()
        for row, question in zip(rows, questions, strict=True):
            probabilities[:, firsts[question] : stops[question]] = row[:, : lengths[question]]
    for question in np.flatnonzero(~whole):
        context, asked = (ids[0] for ids in word_ids(split, np.array([question])))
        row = _in_windows(read, vocabulary, context[: lengths[question]], asked, tokens)
        probabilities[:, firsts[question] : stops[question]] = row
    return probabilities


def _in_windows(
    read: _Read, vocabulary: Vocabulary, context: Ints, question: Ints, tokens: int
) -> Floats:
    """One distribution over a long context, in which each word keeps its window's odds against
    no answer. Probabilities could not be compared, since those of every window sum to one.
    """
    words, layout = context[1:], windows(len(context) - 1)
    log_odds = torch.zeros(2, len(context))
    size = max(1, tokens // (WINDOW + 1))
    for some in (layout[start : start + size] for start in range(0, len(layout), size)):
        texts = np.array([[NULL, *words[window.read]] for window in some])
        asked, no_spans = np.tile(question, (len(some), 1)), np.zeros((len(some), 2), int)
        rows = read(look_up(vocabulary, texts, asked, no_spans))
        for row, (seen, core) in zip(rows[..., 1:] - rows[..., :1], some, strict=True):
            skipped = core.start - seen.start
            log_odds[:, 1 + core.start : 1 + core.stop] = row[:, skipped : skipped + len(core)]
    return log_odds.softmax(dim=1).numpy()


def restore(checkpoint: Checkpoint) -> Reader:
    model = Reader(checkpoint.header.config, checkpoint.header.vector_size)
    model.load_state_dict({name: torch.tensor(w) for name, w in checkpoint.weights.items()})
    return model.to(best_device())
