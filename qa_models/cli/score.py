"""Score predictions as the official SQuAD 2.0 script does."""

import argparse
import json
from pathlib import Path
from unicodedata import normalize

from qa_models.cli.command import DONE, Parser, run
from qa_models.console import say
from qa_models.data.readers.formats.documents import suffix_of
from qa_models.data.readers.questions import Contents, Question
from qa_models.errors import InputError
from qa_models.evaluation.predictions import RETYPED, read_predictions
from qa_models.evaluation.scoring import all_scores, described
from qa_models.files.spreadsheet import answer_was_retyped, retyped_id


def main() -> None:
    parser = Parser("qa-score", __doc__)
    parser.add_argument("gold", type=Path, metavar="GOLD", help="a file of labelled questions")
    parser.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help=".csv, .json or .jsonl"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--only-predicted", action="store_true", help="skip the questions that have no prediction"
    )
    run(parser, _score)


def _score(arguments: argparse.Namespace) -> int:
    contents = Contents.read(arguments.gold).labelled()
    gold = contents.questions
    predictions = read_predictions(arguments.predictions)
    if suffix_of(arguments.predictions) == ".csv":
        _refuse_retyped(arguments.predictions, predictions, gold)
    scored = [question for question in gold if question.id in predictions]
    missing = [question.id for question in gold if question.id not in predictions]
    if not scored:
        raise InputError(
            f"{arguments.predictions} has a prediction for none of the {len(gold):,} questions "
            f"of {arguments.gold}"
        )
    if missing and not arguments.only_predicted:
        raise InputError(
            f"{len(missing):,} of {len(gold):,} questions have no prediction, such as "
            f"{missing[0]!r}; --only-predicted scores the other {len(scored):,}"
        )
    for note in contents.notes():
        say(note)
    if unknown := len(predictions) - len(scored):
        say(f"Ignored {unknown:,} predictions whose ids are not in {arguments.gold}.")

    scores = all_scores(
        [_as_in(question.context, predictions[question.id]) for question in scored],
        [[_as_in(q.context, answer.text) for answer in q.answers] for q in scored],
    )
    if arguments.json:
        print(json.dumps(scores | {"questions": len(scored), "missing": len(missing)}))
    else:
        print(f"{described(scores, 4)} on {len(scored):,} of {len(gold):,} questions")
    return DONE


def _as_in(context: str, answer: str) -> str:
    """Saving a file can compose or decompose its accents, and scoring compares code points."""
    forms = (answer, normalize("NFC", answer), normalize("NFD", answer))
    return next((form for form in forms if form in context), answer)


def _refuse_retyped(path: Path, predictions: dict[str, str], gold: list[Question]) -> None:
    contexts = {question.id: question.context for question in gold}
    unknown, missing = (
        [id for id in predictions if id not in contexts],
        contexts.keys() - predictions,
    )
    if missing and (id := retyped_id(unknown, missing)):
        raise InputError(f"{path}: no question has the id {id!r}; {RETYPED}")
    for id, answer in predictions.items():
        if id in contexts and answer_was_retyped(answer, contexts[id]):
            raise InputError(
                f"{path}: the answer {answer!r} to {id!r} is not in its context; {RETYPED}. "
                "A .json file is scored as it is"
            )
