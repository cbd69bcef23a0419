"""What a user should know of a file of questions, before any training."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from qa_models.data.corpus import Ints
from qa_models.data.preparation.encoding import Example
from qa_models.data.preparation.task_inference import infer_task, is_exact
from qa_models.data.readers.answer_offsets import Placed, place_answers
from qa_models.data.readers.questions import Contents, Question, counted
from qa_models.data.readers.rows import needs
from qa_models.data.task import Task, longest_answer
from qa_models.data.text.passages import LONG, is_long


class File(NamedTuple):
    contents: Contents
    placed: Placed

    @classmethod
    def of(cls, contents: Contents) -> Self:
        return cls(contents, place_answers(contents.questions))

    @property
    def questions(self) -> list[Question]:
        return self.placed.questions


class Findings(BaseModel):
    """Counts of questions, unless the name says otherwise."""

    questions: int
    contexts: int
    unanswerable: int
    repaired: int
    left_out: int  # entries that are not among the questions
    not_in_context: int
    longest_answer: int  # tokens
    reachable_em: float | None  # of a model that is certain of each answer; None without labels
    notes: list[str]

    @classmethod
    def of(cls, file: File, examples: Sequence[Example], task: Task, longest: int) -> Self:
        """`examples` are the file's, in its order."""
        contents, (questions, counting, repaired, chosen) = file
        pairs = list(zip(questions, examples, strict=True))
        absent = [q for q, example in pairs if example.span is None]
        inside = [q.id for q, example in pairs if example.span and not is_exact(q, example)]
        reaches = task.reach(longest, *_sizes(examples))
        over = [
            q.id
            for (q, example), reach in zip(pairs, reaches, strict=True)
            if example.span and example.span[1] - example.span[0] >= reach
        ]
        missed = {*inside, *over, *(question.id for question in absent)}
        way = f", as this file counts {counting}" * (counting != "from 0")
        findings = {
            f"A wrong answer_start was repaired{way}": repaired,
            "With no answer_start and a text that occurs twice or more, so placed nearest the "
            "question's words": chosen,
            "With an empty context": [q.id for q in questions if not q.context.strip()],
            "With labels that contradict each other": [q.id for q in questions if q.contradiction],
            "With an answer that starts or ends inside a token": inside,
            f"With an answer of over {longest:,} tokens": over,
            f"With a context of over {LONG * task.passage:,} characters, to be read in passages": [
                question.id
                for question in questions
                if is_long(len(question.context), task.passage)
            ],
        }
        notes = contents.notes() + [counted(text, ids) for text, ids in findings.items() if ids]
        if absent:
            lost = "With an answer that is not in its context, so scored but not trained on"
            example = f" Its answer is {absent[0].answers[0].text[:60]!r}."
            notes.append(counted(lost, [question.id for question in absent]) + example)
        labelled = contents.is_labelled
        return cls(
            questions=len(questions),
            contexts=len({question.context for question in questions}),
            unanswerable=labelled * sum(not (q.answers or q.contradiction) for q in questions),
            repaired=len(repaired),
            left_out=sum(map(len, contents.left_out.values())),
            not_in_context=len(absent),
            longest_answer=longest,
            reachable_em=100 * fmean(q.id not in missed for q in questions) if labelled else None,
            notes=notes,
        )

    def lines(self, name: str) -> list[str]:
        size = f"{name}: {self.questions:,} questions on {self.contexts:,} contexts"
        if self.reachable_em is None:
            first = f"{size}, with no labels."
        else:
            first = (
                f"{size}, {self.unanswerable:,} of them unanswerable. With answers of up to "
                f"{self.longest_answer:,} tokens, a perfect model's EM is {self.reachable_em:.2f}."
            )
        return [first, *(f"  {note}" for note in self.notes)]


def check(file: File) -> Findings:
    """As if an encoder were to be trained on all of it."""
    task, examples = infer_task(file.questions, file.questions, whole_words=False)
    spans = np.array([example.span or (0, 0) for example in examples])
    findings = Findings.of(file, examples, task, longest_answer(spans))
    unlabelled = [f"To be trained on or scored, {needs(['answer'], file.contents.keys)}."]
    findings.notes += task.notes() if file.contents.is_labelled else unlabelled
    return findings


def _sizes(examples: Sequence[Example]) -> tuple[Ints, Ints]:
    """Of each context, in characters and in tokens."""
    contexts = [example.context for example in examples]
    return np.array([len(c.text) for c in contexts]), np.array([len(c.words) for c in contexts])
