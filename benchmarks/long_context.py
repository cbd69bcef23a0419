"""Time and memory of one answer as its context grows, and what a long context costs in F1."""

import argparse
import json
import re
import resource
import statistics
import timeit
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ensemble.predictor import Predictor
from qa_models.data.readers.questions import Question, read_labelled
from qa_models.data.text.tokens import Tokenizer
from qa_models.evaluation.scoring import score_all

LENGTHS = (2000, 12_500, 25_000, 50_000, 100_000)
PARAGRAPHS, EVERY = 12, 2


def cost(model: Path, question: str, context: str) -> dict[str, float]:
    predictor = Predictor(model)
    seconds = timeit.repeat(lambda: predictor.answer(question, context), number=1, repeat=3)
    return {
        "seconds": round(statistics.median(seconds), 2),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
    }


def with_neighbours(questions: list[Question]) -> dict[str, str]:
    """For each context, a dozen consecutive paragraphs of its article that include it."""
    articles: dict[int, dict[str, None]] = defaultdict(dict)
    for question in questions:
        articles[question.article][question.context] = None
    joined = {}
    for paragraphs in map(list, articles.values()):
        for number, paragraph in enumerate(paragraphs):
            start = max(0, min(number - number % PARAGRAPHS, len(paragraphs) - PARAGRAPHS))
            joined[paragraph] = "\n".join(paragraphs[start : start + PARAGRAPHS])
    return joined


def only_answered_at_home(questions: list[Question], joined: dict[str, str]) -> list[Question]:
    """Without those whose answer a neighbouring paragraph has too, as far as its text shows."""

    def elsewhere(question: Question) -> bool:
        others = joined[question.context].replace(question.context, "")
        return any(re.search(rf"\b{re.escape(a.text)}\b", others) for a in question.answers)

    return [question for question in questions if not elsewhere(question)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dev", type=Path, help="a labelled file with 50,000 tokens of contexts")
    arguments = parser.parse_args()
    questions = read_labelled(arguments.dev)
    tokens = Tokenizer()("\n".join([*dict.fromkeys(q.context for q in questions)] * 2))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as own:  # so that each has its own peak
        for length in LENGTHS:
            context = tokens.part(range(length)).text
            found = own.submit(cost, arguments.model, questions[0].text, context).result()
            print(json.dumps({"tokens": length} | found), flush=True)

    joined = with_neighbours(questions)
    sample = only_answered_at_home(questions, joined)[::EVERY]
    gold = [[answer.text for answer in question.answers] for question in sample]
    usual, everything = Predictor(arguments.model), Predictor(arguments.model, passages="all")
    for name, predictor, contexts in [
        ("alone", usual, {context: context for context in joined}),
        ("with neighbours", usual, joined),
        ("with no line breaks", usual, {k: text.replace("\n", " ") for k, text in joined.items()}),
        ("with neighbours, all read", everything, joined),
    ]:
        answers = list(predictor.answers((q.text, contexts[q.context]) for q in sample))
        scores = score_all([answer.text for answer in answers], gold)
        sureness = 100 * statistics.fmean(answer.confidence for answer in answers)
        print(
            f"{len(sample)} questions, {name}: {scores}, mean confidence {sureness:.1f}", flush=True
        )


if __name__ == "__main__":
    main()
