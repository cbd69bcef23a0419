"""How much of dev and test a corpus trains on.

It goes by the stored tokens, so it holds for a corpus of any release, and between two corpora.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from qa_models.data.corpus import OWN, Corpus, Ints, Split, SplitName, Words
from qa_models.data.text.folding import folded

_OPENING = 100  # letters and digits, by which a passage is found in a longer context


class Overlap(BaseModel):
    """Counts of a split's questions."""

    questions: int
    same_context: int  # as a training question
    same_question: int  # of those, the ones that were trained on themselves
    example: str  # an id


def overlaps(scored: Corpus, trained: Sequence[Corpus]) -> dict[SplitName, Overlap]:
    """For each of `scored`'s dev and test that shares text with what was `trained` on."""
    words = {corpus: _folded_words(corpus) for corpus in {scored, *trained}}
    asked: dict[str, list[tuple[_Folded, Ints]]] = defaultdict(list)  # by context
    for corpus in trained:
        train = _Folded(corpus.train, words[corpus])
        for context, questions in train.contexts():
            asked[context].append((train, questions))

    openings: dict[str, list[str]] = defaultdict(list)
    for context in asked:
        openings[context[:_OPENING]] += [context] * (len(context) >= _OPENING)

    found = {}
    names: tuple[SplitName, ...] = ("dev", "test")
    for name in names:
        split = _Folded(scored.inputs(name).split, words[scored])
        shared, same = set[int](), set[int]()
        for whole, questions in split.contexts():
            for context in filter(None, asked.keys() & {whole, *_parts(whole, openings)}):
                seen = {train.question(n) for train, numbers in asked[context] for n in numbers}
                shared.update(questions)
                same.update(n for n in questions if split.question(n) in seen)
        if shared:
            ids = scored.texts(name).ids
            found[name] = Overlap(
                questions=len(ids),
                same_context=len(shared),
                same_question=len(same),
                example=ids[min(same or shared)],
            )
    return found


def overlap_notes(found: dict[SplitName, Overlap]) -> list[str]:
    return [
        f"Overlap: {o.same_context:,} of {o.questions:,} {name} questions, such as {o.example!r}, "
        "have a context that is also trained on"
        + f", and {o.same_question:,} are trained on themselves" * bool(o.same_question)
        + f". Scores on {name} lean high."
        for name, o in found.items()
    ]


def _parts(whole: str, openings: Mapping[str, list[str]]) -> Iterator[str]:
    """The training contexts that lie within it, as the passages of a long one do."""
    for start in range(len(whole) - _OPENING + 1):
        for context in openings.get(whole[start : start + _OPENING], ()):
            if whole.startswith(context, start):
                yield context


def _folded_words(corpus: Corpus) -> NDArray[np.object_]:
    words = Words.read(corpus.folder / f"{OWN}.json").words
    return np.array([folded(word) for word in words], object)


class _Folded:
    def __init__(self, split: Split, words: NDArray[np.object_]) -> None:
        self._split, self._words = split, words

    def contexts(self) -> list[tuple[str, Ints]]:
        """Each with its questions."""
        split, found = self._split, list[tuple[str, Ints]]()
        order = np.argsort(split.context_of, kind="stable")
        numbers, firsts = np.unique(split.context_of[order], return_index=True)
        for number, questions in zip(numbers, np.split(order, firsts)[1:], strict=True):
            ids = split.context_words[slice(*split.context_bounds[number : number + 2])][1:]
            found.append(("".join(self._words[ids]), questions))
        return found

    def question(self, number: int) -> str:
        bounds = self._split.question_bounds[number : number + 2]
        return "".join(self._words[self._split.question_words[slice(*bounds)]])
