"""Scoring start and end probabilities against dev's labels."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from pydantic import BaseModel, ConfigDict

from qa_models.data.corpus import Corpus, Floats, Ints, Split
from qa_models.evaluation.decoding import Spans, best_spans, best_threshold
from qa_models.evaluation.scoring import Gold, Scores
from qa_models.files.storage import Stored

ARTICLES = "articles.json"
EM, F1 = map(Scores._fields.index, ("em", "f1"))


class Evaluation(BaseModel):
    """A model on dev at one point of its training."""

    model_config = ConfigDict(frozen=True)

    questions: int  # training questions seen, pretraining included
    epochs: float
    nll: float
    em: float
    f1: float
    avna: float
    tuned_f1: float  # with the no-answer threshold that suits dev best
    span_f1: float  # of the best span, on the answerable questions
    sample: int | None = None  # the dev questions scored, if not all; then no checkpoint is kept

    @property
    def score(self) -> float:
        """What trials and checkpoints are ranked by.

        F1 itself falls as a model first dares to answer, and `tuned_f1` stays at the level of
        always abstaining. `span_f1` rises from the start but is blind to abstention.
        """
        return (self.tuned_f1 + self.span_f1) / 2


class ByArticle(Stored):
    """For each score, the points and the number of questions of every dev article."""

    points: dict[str, list[float]]
    questions: dict[str, list[int]]


@dataclass(frozen=True)
class Outcomes:
    """For each question, what giving its best span would score, and what abstaining would."""

    spans: Spans
    answering: Floats  # [questions, 3], columns as in Scores
    abstaining: Floats

    def at(self, threshold: float) -> Floats:
        return np.where(self.spans.answered(threshold)[:, None], self.answering, self.abstaining)

    @property
    def gain(self) -> Floats:
        """[questions], the F1 of answering less that of abstaining"""
        return self.answering[:, F1] - self.abstaining[:, F1]

    def tuned(self) -> tuple[float, float]:
        """The threshold with the best F1, and that F1."""
        threshold = best_threshold(self.spans.margin, self.gain)
        return threshold, float(self.at(threshold)[:, F1].mean())


def mean_scores(rows: Floats) -> Scores:
    return Scores(*rows.mean(axis=0).tolist())


def nll(probabilities: Floats, split: Split) -> float:
    """Of the gold start and end, as a mean over the questions whose answer could be placed."""
    lengths, span = split.context_lengths, split.span
    aligned = span[:, 0] != Split.UNKNOWN
    gold = ((np.cumsum(lengths) - lengths)[:, None] + span)[aligned].T  # [2, questions]
    chances = np.take_along_axis(probabilities, gold, axis=1)
    return float(-np.log(np.maximum(chances, 1e-30)).sum() / max(1, aligned.sum()))


class Evaluator:
    """Holds the labels of dev, or of some of its `questions`, and remembers what spans scored.

    The `longest` answer is the one that suits the corpus, unless it is given.
    """

    def __init__(
        self, corpus: Corpus, questions: Ints | None = None, longest: int | None = None
    ) -> None:
        dev = corpus.inputs("dev")
        self.inputs = dev if questions is None else dev.only(questions)
        self.split, self._texts = self.inputs.split, self.inputs.texts
        self.longest = longest or corpus.profile.longest_answer
        self.reach, self.threshold = self.inputs.reach(self.longest), dev.task.threshold
        self._golds = [Gold(x, by_characters=dev.task.by_characters) for x in self._texts.answers]
        self._sample = len(self.split) if len(self.split) < len(corpus.dev) else None
        self._training_questions = len(corpus.train)
        self._abstaining = np.array([gold.scores("") for gold in self._golds])
        self._answerable = np.array([bool(gold) for gold in self._texts.answers])
        self._known: dict[tuple[int, int, int], Scores] = {}

    @property
    def abstaining_f1(self) -> float:
        return float(self._abstaining[:, F1].mean())

    @property
    def guessing_nll(self) -> float:
        """Of a start and an end that are uniform over the context."""
        return float(2 * np.log(self.split.context_lengths).mean())

    def outcomes(self, probabilities: Floats) -> Outcomes:
        spans = best_spans(probabilities, self.split.context_lengths, self.reach)
        keys = zip(range(len(self.split)), spans.first.tolist(), spans.last.tolist(), strict=True)
        found = chain.from_iterable(self._known.get(key) or self._learn(*key) for key in keys)
        answering = np.fromiter(found, float).reshape(-1, len(Scores._fields))
        return Outcomes(spans, answering, self._abstaining)

    def evaluate(self, probabilities: Floats, questions_seen: int) -> Evaluation:
        outcomes, answerable = self.outcomes(probabilities), self._answerable
        return Evaluation(
            questions=questions_seen,
            epochs=questions_seen / self._training_questions,
            nll=nll(probabilities, self.split),
            **mean_scores(outcomes.at(self.threshold))._asdict(),
            tuned_f1=outcomes.tuned()[1],
            span_f1=outcomes.answering[answerable, F1].sum() / max(1, int(answerable.sum())),
            sample=self._sample,
        )

    def by_article(self, probabilities: Floats) -> ByArticle:
        outcomes, article = self.outcomes(probabilities), self.split.article_of
        points = dict(zip(Scores._fields, outcomes.at(self.threshold).T, strict=True))
        counted = dict.fromkeys(points, np.ones(len(article), bool))
        points["span_f1"] = outcomes.answering[:, F1] * self._answerable
        counted["span_f1"] = self._answerable
        return ByArticle(
            points={name: np.bincount(article, each).tolist() for name, each in points.items()},
            questions={name: np.bincount(article, each).tolist() for name, each in counted.items()},
        )

    def gains(self, question: int, spans: Ints) -> Floats:
        """The F1 of giving each of these [2, spans], less that of abstaining."""
        f1 = [scores.f1 for scores in self._scores(question, *spans)]
        return np.array(f1) - self._abstaining[question, F1]

    def _learn(self, question: int, first: int, last: int) -> Scores:
        (scores,) = self._scores(question, np.array([first]), np.array([last]))
        return self._known.setdefault((question, first, last), scores)

    def _scores(self, question: int, firsts: Ints, lasts: Ints) -> list[Scores]:
        number = self.split.context_of[question]
        offsets = self.split.context_offsets[self.split.context_bounds[number] :]
        places = zip(offsets[firsts, 0].tolist(), offsets[lasts, 1].tolist(), strict=True)
        context, gold = self._texts.contexts[number], self._golds[question]
        return [gold.scores(context[start:end]) for start, end in places]
