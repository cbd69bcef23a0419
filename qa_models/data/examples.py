"""From questions to tokenised examples, and from those to what training can use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from tqdm import tqdm

from qa_models.data.encoding import Example
from qa_models.data.folding import folded
from qa_models.data.labels import Place, place_answer
from qa_models.data.squad import Question
from qa_models.data.tokens import Tokenizer, Tokens
from qa_models.data.windows import LONGEST_WHOLE, windows

MAX_TRAINING_QUESTION = 100  # tokens; it bounds the memory of a step. Dev and test are exempt.
_NO_ANSWER = (0, 0)


def tokenize(
    questions: Sequence[Question], tokenizer: Tokenizer, name: str
) -> tuple[list[Example], list[str]]:
    """An example for each question, and notes on the answers that were not where they should be."""
    context_of = cache(tokenizer)
    examples, repaired, lost = [], [], []
    for question in tqdm(questions, f"Tokenising {name}", leave=False, disable=None):
        context, place = context_of(question.context), place_answer(question)
        span = _span(context, place) if question.answers else _NO_ANSWER
        examples.append(Example(tokenizer(question.text), context, span, question.article))
        if span is None:
            lost.append(question.id)
        elif place and place.repaired:
            repaired.append(question.id)
    outcomes = {"repaired": repaired, "not repaired, as the text is absent or repeated,": lost}
    return examples, [
        f"In {name}, a wrong answer_start was {outcome} for {len(ids):,} of {len(questions):,} "
        f"questions, such as {ids[0]!r}."
        for outcome, ids in outcomes.items()
        if ids
    ]


def _span(context: Tokens, place: Place | None) -> tuple[int, int] | None:
    tokens = place and context.overlapping(place.start, place.end)
    return (tokens[0] + 1, tokens[-1] + 1) if tokens else None  # position 0 is NULL


def fit_for_training(
    questions: Sequence[Question], examples: Sequence[Example], held_out: Sequence[Question]
) -> tuple[list[Example], dict[str, int]]:
    """What is kept, and how many questions were left out for each reason."""
    fold = cache(folded)
    reserved = {(fold(question.context), fold(question.text)) for question in held_out}

    def objection(question: Question, example: Example) -> str | None:
        if (fold(question.context), folded(question.text)) in reserved:
            return "also in dev or test"
        if question.contradiction:
            return "with labels that contradict each other"
        if example.span is None:
            return "with an answer that cannot be placed"
        if not example.context.words:
            return "with an empty context"
        if len(example.question.words) > MAX_TRAINING_QUESTION:
            return f"with a question of over {MAX_TRAINING_QUESTION} tokens"
        return None

    objections = list(map(objection, questions, examples))
    kept = [e for e, reason in zip(examples, objections, strict=True) if reason is None]
    return kept, dict(Counter(filter(None, objections)))


def in_windows(examples: Sequence[Example]) -> list[Example]:
    """Of a long context, keep the answer's window and the most tempting one without the answer.

    Prediction reads every window, so a model has to learn to find nothing in most of them.
    """
    parts: dict[str, list[tuple[Tokens, set[str]]]] = {}
    cut = []
    for example in examples:
        context, (first, last) = example.context, example.span or _NO_ANSWER
        if len(context.words) <= LONGEST_WHOLE:
            cut.append(example)
            continue
        layout = windows(len(context.words))
        if context.text not in parts:
            pieces = [context.part(window.read) for window in layout]
            parts[context.text] = [(p, set(map(str.lower, p.words))) for p in pieces]
        asked, empty = set(map(str.lower, example.question.words)), []
        for window, (part, words) in zip(layout, parts[context.text], strict=True):
            start, stop = window.read.start, window.read.stop
            if first - 1 in window.core:
                span = first - start, min(last, stop) - start
                cut.append(replace(example, context=part, span=span))
            elif last <= start or first > stop:
                empty.append((len(asked & words), part))
        if empty:
            _, tempting = max(empty, key=lambda pair: pair[0])
            cut.append(replace(example, context=tempting, span=_NO_ANSWER))
    return cut
