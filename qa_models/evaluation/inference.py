"""Running a model over a whole split."""

from functools import partial

import torch
from torch import Tensor

from qa_models.data.corpus import Floats, Inputs
from qa_models.evaluation.retrieval import read_passages
from qa_models.models.family import Model
from qa_models.runtime.hardware import has_bfloat16
from qa_models.runtime.memory import may_retry_smaller, release_spare_memory
from qa_models.runtime.tensors import Tensors
from qa_models.runtime.threads import yielding_cores

# A batch should fit a CPU's cache, and keep a GPU busy.
BATCH_TOKENS = {"cpu": 4096, "cuda": 32_768}


@torch.no_grad()
def predict(model: Model, inputs: Inputs, *, bfloat16: bool = False) -> Floats:
    """Start and end probabilities [2, tokens], as `decoding` lays them out.

    In full float32 unless `bfloat16` is asked for and native: coarser rounding varies with a
    batch's shape by enough to move answers.
    """
    device = model.eval().device
    tokens = BATCH_TOKENS[device.type]

    def read(batch: Tensors) -> Tensor:
        fit_threads()
        with torch.autocast(device.type, torch.bfloat16, bfloat16 and has_bfloat16(device)):
            log_probabilities = model(batch.to(device)).cpu()
        release_spare_memory()
        return log_probabilities

    while True:
        try:
            with (
                yielding_cores() as fit_threads,
                torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            ):
                whole = partial(model.probabilities, read, tokens=tokens)
                return read_passages(whole, inputs, model.passages)
        except (RuntimeError, MemoryError) as error:
            if not may_retry_smaller(error) or tokens == 1:
                raise
        tokens //= 2
