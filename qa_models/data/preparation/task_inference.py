"""Working out from the training questions how finely to cut text, and what answers are like."""

from collections.abc import Sequence

from qa_models.data.preparation.encoding import Example, contexts_of
from qa_models.data.preparation.examples import tokenize
from qa_models.data.readers.questions import Question
from qa_models.data.task import Cutting, Task, covering
from qa_models.data.text.normalization import normalize
from qa_models.data.text.passages import PASSAGE
from qa_models.data.text.scripts import often_unspaced
from qa_models.data.text.tokens import Tokenizer

MOST_INSIDE_WORDS = 0.015  # of the answers; careless marking alone causes up to about 1%


def infer_task(
    train: Sequence[Question], dev: Sequence[Question], *, whole_words: bool
) -> tuple[Task, list[Example]]:
    """With the training examples. Dev has a say only in how answers are given and scored.

    A model that looks words up in a table of vectors needs them `whole`.
    """
    cutting: Cutting = "parts"
    examples = tokenize(train, Tokenizer(cutting))
    placed = [(q, e) for q, e in zip(train, examples, strict=True) if e.span and e.span[0]]
    inside = sum(not is_exact(question, example) for question, example in placed)
    if inside > MOST_INSIDE_WORDS * len(placed) and not whole_words:
        cutting = "letters"
        examples = tokenize(train, Tokenizer(cutting))
    contexts = contexts_of(examples).values()
    task = Task(
        cutting=cutting,
        token_width=sum(len(c.text) for c in contexts) / (sum(len(c.words) for c in contexts) or 1),
        passage=max(PASSAGE, covering([len(q.answers[0].text) for q, _ in placed])),
        by_characters=often_unspaced(answer.text for q in dev for answer in q.answers),
        always_answers=all(q.answers or q.contradiction for q in (*train, *dev)),
    )
    return task, examples


def is_exact(question: Question, example: Example) -> bool:
    """Whether the tokens of its answer, given as they are, would count as an exact match."""
    if example.span is None:
        return False
    text, golds = example.context.between(*example.span), [a.text for a in question.answers]
    return not golds or text in golds or normalize(text) in map(normalize, golds)
