"""From probabilities to the text of a submission."""

import re
from typing import Literal

from qa_models.data.corpus import Corpus
from qa_models.decoding import Floats, best_spans

_FORMULA = re.compile(r"[=+\-@][=+\-@\s]*")
_NUMBER = re.compile(r"[+-]\d[\d.,]*%?")


def answers(
    corpus: Corpus, name: Literal["dev", "test"], probabilities: Floats, threshold: float
) -> dict[str, str]:
    """An answer for every question of a split, by id. The empty text is no answer."""
    split, texts = corpus.dev if name == "dev" else corpus.test, corpus.texts(name)
    spans = best_spans(probabilities, split.context_lengths)
    found = dict.fromkeys(texts.ids, "")
    for question in spans.answered(threshold).nonzero()[0].tolist():
        start, end = split.characters_of(question, spans.first[question], spans.last[question])
        context = texts.contexts[split.context_of[question]]
        found[texts.ids[question]] = inert_slice(context, start, end)
    return found


def inert_slice(context: str, start: int, end: int) -> str:
    """`context[start:end]`, with its start moved if a spreadsheet would run it as a formula.

    The usual leading apostrophe would not be the context's own text. So the slice takes in the
    space before it, or else gives up its leading signs. EM and F1 ignore both.
    """
    text = context[start:end]
    signs = _FORMULA.match(text)
    if signs is None or signs.end() == len(text) or _NUMBER.fullmatch(text):
        return text
    return " " + text if context[start - 1 : start] == " " else text[signs.end() :]
