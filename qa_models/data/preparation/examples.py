"""From questions to tokenised examples, and from those to what training can use."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from random import Random

from qa_models.config.options.answering import USUALLY_READ
from qa_models.console import progress_bars
from qa_models.data.preparation.encoding import Example
from qa_models.data.readers.questions import Question
from qa_models.data.text.folding import folded
from qa_models.data.text.passages import Passages, is_long
from qa_models.data.text.tokens import Tokenizer, Tokens
from qa_models.environment import without_collecting

# A question past both is not trained on, which bounds a step's memory. Dev and test are exempt.
MAX_QUESTION_TOKENS, MAX_QUESTION_CHARACTERS = 100, 400
_NO_ANSWER = (0, 0)


@without_collecting()
def tokenize(questions: Sequence[Question], tokenizer: Tokenizer) -> list[Example]:
    """An example for each question, whose answers have been placed."""
    context_of, examples = cache(tokenizer), []
    with progress_bars() as bars:
        for question in bars.track(questions, description="Tokenising"):
            context = context_of(question.context)
            span = _span(context, question) if question.answers else _NO_ANSWER
            examples.append(Example(tokenizer(question.text), context, span, question.article))
    return examples


def _span(context: Tokens, question: Question) -> tuple[int, int] | None:
    """Of the first answer that is in the context."""
    for answer in question.answers:
        if (start := answer.answer_start) is not None:
            tokens = context.overlapping(start, start + len(answer.text))
            return tokens[0] + 1, tokens[-1] + 1  # position 0 is NULL
    return None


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
        tokens, characters = len(example.question.words), len(question.text.strip())
        if tokens > MAX_QUESTION_TOKENS and characters > MAX_QUESTION_CHARACTERS:
            return f"with a question of over {MAX_QUESTION_TOKENS} tokens"
        return None

    objections = list(map(objection, questions, examples))
    kept = [e for e, reason in zip(examples, objections, strict=True) if reason is None]
    return kept, dict(Counter(filter(None, objections)))


def in_passages(examples: Sequence[Example], size: int) -> Iterator[Example]:
    """Of a long context, keep the answer's passage, and two that will be read but lack the answer:
    the most tempting, and one at random. A model has to learn to find nothing in those.
    """
    passages_of, rng = lru_cache(maxsize=1024)(Passages), Random(0)
    for example in examples:
        context, (first, last) = example.context, example.span or _NO_ANSWER
        if not is_long(len(context.text), size):
            yield example
            continue
        passages, answer = passages_of(context.text, size), context.between(first, last)
        ranked = (passages.places[n] for n in passages.best_first(example.question.text))
        holding, empty = None, list[range]()
        for start, end in ranked:
            part = context.overlapping(start, end)
            if part.start < first <= last <= part.stop:
                holding = holding or part
            elif part and (last <= part.start or first > part.stop):
                empty += [part] * (not answer or answer not in context.text[start:end])
            if len(empty) >= USUALLY_READ and (holding or not first):
                break
        if first:
            part = holding or _around(context, first, last, size // 4)
            span = first - part.start, last - part.start
            yield replace(example, context=context.part(part), span=span)
        others = empty[1:USUALLY_READ]
        for part in [*empty[:1], *rng.sample(others, min(1, len(others)))]:
            yield replace(example, context=context.part(part), span=_NO_ANSWER)


def _around(context: Tokens, first: int, last: int, margin: int) -> range:
    return context.overlapping(context.starts[first - 1] - margin, context.ends[last - 1] + margin)
