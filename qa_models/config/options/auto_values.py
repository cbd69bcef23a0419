"""What `auto` means: values that suit the data and the length of the run."""

import math
from typing import NamedTuple

from qa_models.config.options.answering import PAPERS_LONGEST

IN_A_LONG_RUN = {"batch_size": 64, "warmup_steps": 200, "unanswerable_weight": 2.0}  # on SQuAD 2.0
FITTED = dict.fromkeys(IN_A_LONG_RUN, "auto")
LONGEST_WARMUP = 0.1  # of the steps


class Profile(NamedTuple):
    """All that a configuration needs to know of its data."""

    questions: int  # in an epoch
    training_unanswerable: float = 0  # shares of the questions
    dev_unanswerable: float = 0
    longest_answer: int = PAPERS_LONGEST  # tokens

    @property
    def too_few_unanswerable(self) -> bool:
        """In training, for a model that is to meet as many as dev has."""
        training, dev = self.training_unanswerable, self.dev_unanswerable
        return dev * (1 - training) > 1.5 * training * (1 - dev)  # as odds


def largest_batch(questions: float) -> int:
    """For a run of so many. Learning takes steps, but a batch of under 8 is noisy and slow, which
    only a very short run gains by.
    """

    def leaving(steps: int) -> int:
        return 2 ** math.floor(math.log2(max(1, questions / steps)))

    return max(leaving(2000), min(8, leaving(100)), 2)
