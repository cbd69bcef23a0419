"""Which encoders `--space pretrained` tries: the best that the time allows, and the next."""

from collections.abc import Callable
from typing import NamedTuple


class Encoder(NamedTuple):
    name: str
    size: float  # millions of weights outside the embeddings, which is what its time follows
    questions: int  # the training that it needs before it is worth its cost


# From the cheapest to the best. None has been trained on SQuAD. These DeBERTas went on to learn
# whether one sentence follows from another, and unlike the originals they come as safetensors.
LADDER = (
    Encoder("cross-encoder/ms-marco-MiniLM-L6-v2", 11, 0),
    Encoder("cross-encoder/nli-deberta-v3-xsmall", 21, 2_000),
    Encoder("cross-encoder/nli-deberta-v3-base", 85, 40_000),
    Encoder("cross-encoder/nli-deberta-v3-large", 302, 100_000),
)
USUAL = LADDER[1]


def affordable(reach: Callable[[str], float | None], schedule: float) -> list[str]:
    """The best first. `reach` measures the questions that a finalist of an encoder could train on,
    or finds that it cannot be had. A whole `schedule` of questions is enough for any.

    None is fetched unless the speed of a smaller one gives it a chance. The cheapest is only a last
    resort: it can lead in a short trial, and ends far behind.
    """

    def enough(encoder: Encoder, questions: float) -> bool:
        return questions >= min(encoder.questions, schedule)

    chosen, questions = [USUAL], reach(USUAL.name) or 0
    if not enough(USUAL, questions):
        return [LADDER[0].name if reach(LADDER[0].name) is not None else USUAL.name]
    for encoder in LADDER[LADDER.index(USUAL) + 1 :]:
        # A GPU that a small model leaves idle loses less than the sizes say.
        if not enough(encoder, 2 * questions * chosen[0].size / encoder.size):
            break
        if (found := reach(encoder.name)) is not None:
            if not enough(encoder, found):
                break
            chosen, questions = [encoder, chosen[0]], found
    return [encoder.name for encoder in chosen]
