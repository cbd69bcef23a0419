"""Running a model over a whole split."""

import numpy as np
import torch

from qa_models.checkpoint import Checkpoint
from qa_models.data.batches import make_batch, prediction_order
from qa_models.data.corpus import Split, Vocabulary
from qa_models.decoding import Floats
from qa_models.hardware import best_device
from qa_models.memory import may_retry_smaller, release_spare_memory
from qa_models.model import Reader

# A batch should fit a CPU's cache, and keep a GPU busy.
BATCH_TOKENS = {"cpu": 4096, "cuda": 32_768}


@torch.no_grad()
def predict(model: Reader, vocabulary: Vocabulary, split: Split) -> Floats:
    """Start and end probabilities [2, tokens], as `decoding` lays them out.

    Always in full float32: coarser rounding varies with a batch's shape by enough to move answers.
    """
    device = next(model.eval().parameters()).device
    tokens = BATCH_TOKENS[device.type]
    while True:
        try:
            return _in_batches(model, vocabulary, split, device, tokens)
        except (RuntimeError, MemoryError) as error:
            if not may_retry_smaller(error) or tokens <= split.context_lengths.max():
                raise
        tokens //= 2


def _in_batches(
    model: Reader, vocabulary: Vocabulary, split: Split, device: torch.device, tokens: int
) -> Floats:
    lengths = split.context_lengths
    firsts = np.cumsum(lengths) - lengths
    probabilities = np.empty((2, lengths.sum()), np.float32)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for questions in prediction_order(split, tokens):
            rows = model(make_batch(vocabulary, split, questions).to(device)).exp().cpu().numpy()
            for row, first, length in zip(rows, firsts[questions], lengths[questions], strict=True):
                probabilities[:, first : first + length] = row[:, :length]
            release_spare_memory()
    return probabilities


def restore(checkpoint: Checkpoint) -> Reader:
    model = Reader(checkpoint.header.config, checkpoint.header.vector_size)
    model.load_state_dict({name: torch.tensor(w) for name, w in checkpoint.weights.items()})
    return model.to(best_device())
