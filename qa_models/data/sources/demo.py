"""The demo corpus: invented biographies, written as ordinary SQuAD files and vectors.

A paragraph states shuffled facts. A near-miss question asks for a kind of fact that the paragraph
gives, but not of that person or in that relation. So neither position nor the answer's type solves
it. Most paragraphs are brief and about one person, which gives any model something to learn within
seconds; the crowded ones take one that can match names.
"""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa_models.data.preparation.splits import SourceFiles

ARTICLES = {"train": 150, "dev": 12, "test": 12}
PARAGRAPHS = 12
CROWDED_EVERY = 4
VECTOR_SIZE = 32


@dataclass(frozen=True)
class _Relation:
    kind: str  # of answer
    statements: tuple[str, ...]
    questions: tuple[str, ...]


_Topic = tuple[str, _Relation]  # a person, and what is said or asked of them

_RELATIONS = (
    _Relation(
        "town",
        ("{who} was born in {what} .", "{what} is where {who} was born ."),
        ("Where was {who} born ?", "What is the birthplace of {who} ?"),
    ),
    _Relation(
        "town",
        ("{who} moved to {what} .", "Later {what} became the home of {who} ."),
        ("Where did {who} move ?", "Which town became the home of {who} ?"),
    ),
    _Relation(
        "year",
        ("{who} married in {what} .", "In {what} , {who} was married ."),
        ("When did {who} marry ?", "In what year was {who} married ?"),
    ),
    _Relation(
        "year",
        ("{who} retired in {what} .", "In {what} , {who} stopped working ."),
        ("When did {who} retire ?", "In what year had {who} retired ?"),
    ),
    _Relation(
        "thing",
        ("{who} invented the {what} .", "The {what} was invented by {who} ."),
        ("What did {who} invent ?", "What was invented by {who} ?"),
    ),
    _Relation(
        "thing",
        ("{who} sold the {what} .", "The {what} was sold by {who} ."),
        ("What did {who} sell ?", "What was sold by {who} ?"),
    ),
)
_ASIDES = ("Few records remain .", "The rest is hearsay .", "It was a long , cold winter .")
_MATERIALS = ("copper", "glass", "paper", "steam", "silver", "wooden", "folding", "pocket")
_DEVICES = ("loom", "clock", "pump", "lantern", "press", "compass", "plough", "kettle")


def write_demo(folder: Path, seed: int = 0, articles: dict[str, int] = ARTICLES) -> SourceFiles:
    """Write the three splits and their vectors into `folder`. A seed always gives the same."""
    rng = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = sorted({"".join(rng.choices(syllables, k=3)).title() for _ in range(400)})
    rng.shuffle(names)
    pools = {
        "person": names[:300],
        "town": [rng.choice(("", "", "Port ", "Upper ")) + name for name in names[300:]],
        "year": [str(year) for year in range(1800, 1900)],
        "thing": [f"{material} {device}" for material in _MATERIALS for device in _DEVICES],
    }
    for split, count in articles.items():
        data = [
            {
                "title": f"Chronicle {article}",
                "paragraphs": [
                    _paragraph(rng, pools, f"{split}-{article}", number, split != "test")
                    for number in range(PARAGRAPHS)
                ],
            }
            for article in range(count)
        ]
        (folder / f"{split}-v2.0.json").write_text(json.dumps({"version": "v2.0", "data": data}))
    (folder / "vectors.txt").write_text(_vectors(rng, pools))
    train, dev, test = ([folder / f"{split}-v2.0.json"] for split in ("train", "dev", "test"))
    return SourceFiles(train, dev, test, folder / "vectors.txt")


def _typeset(template: str, **words: str) -> str:
    return template.format(**words).replace(" .", ".").replace(" ,", ",").replace(" ?", "?")


def _brief(rng: random.Random, people: list[str]) -> tuple[list[_Topic], list[_Topic]]:
    """The facts to state and those to ask for. One question is a near miss, and one a far one."""
    who = rng.choice(people)
    kinds = rng.sample(sorted({relation.kind for relation in _RELATIONS}), 3)
    (first, near), (second, _), (far, _) = (
        rng.sample([relation for relation in _RELATIONS if relation.kind == kind], 2)
        for kind in kinds
    )
    stated = [(who, first), (who, second)]
    rng.shuffle(stated)
    return stated, [*stated, (who, far), *rng.randrange(2) * [(who, near)]]


def _crowded(rng: random.Random, people: list[str]) -> tuple[list[_Topic], list[_Topic]]:
    """Likewise, for five facts about three people, with three near misses."""
    *named, stranger = rng.sample(people, 4)
    pairs = [(who, relation) for relation in rng.sample(_RELATIONS, 3) for who in named]
    rng.shuffle(pairs)
    stated, unstated = pairs[:5], pairs[5:]
    return stated, [*rng.sample(stated, 4), *unstated[:2], (stranger, stated[0][1])]


def _paragraph(
    rng: random.Random, pools: dict[str, list[str]], article: str, place: int, labelled: bool
) -> dict[str, Any]:
    stated, asked = (_brief if place % CROWDED_EVERY else _crowded)(rng, pools["person"])
    context = ""
    answers = {}
    for who, relation in stated:
        if rng.random() < (0.2 if context else 0.5):  # or first answers would share a position
            context += _typeset(rng.choice(_ASIDES)) + " "
        what = rng.choice(pools[relation.kind])
        sentence = _typeset(rng.choice(relation.statements), who=who, what=what)
        answers[who, relation] = [
            {"text": what, "answer_start": len(context) + sentence.index(what)}
        ]
        context += sentence + " "

    rng.shuffle(asked)
    qas = []
    for number, (who, relation) in enumerate(asked):
        found = answers.get((who, relation), [])
        label = {"answers": found, "is_impossible": not found} if labelled else {"answers": []}
        question = _typeset(rng.choice(relation.questions), who=who)
        qas.append({"id": f"{article}-{place}-{number}", "question": question, **label})
    return {"context": context.rstrip(), "qas": qas}


def _vectors(rng: random.Random, pools: dict[str, list[str]]) -> str:
    """Like real vectors, these put words of one kind near each other."""

    def point() -> list[float]:
        return [rng.gauss(0, 0.4) for _ in range(VECTOR_SIZE)]

    templates = [*_ASIDES, *(t for r in _RELATIONS for t in r.statements + r.questions)]
    rows = {}
    for kind, phrases in {"template": templates, **pools}.items():
        centre = point() if kind != "template" else [0.0] * VECTOR_SIZE
        for word in sorted({word for phrase in phrases for word in phrase.lower().split()}):
            rows[word] = " ".join(f"{a + b:.3f}" for a, b in zip(centre, point(), strict=True))
    return "".join(f"{word} {values}\n" for word, values in rows.items() if "{" not in word)
