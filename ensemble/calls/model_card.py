"""The `README.md` of an exported encoder. It holds none of the data, and no path."""

import json
import re
from importlib.metadata import version
from pathlib import PurePath

from ensemble.answering.members import TrainingData
from ensemble.answering.saved_model import SavedModel
from qa_models.config import listed
from qa_models.config.recipes import recipe
from qa_models.console import markdown_table
from qa_models.data.task import NEVER
from qa_models.training.checkpoints.files import Header


def model_card(header: Header, saved: SavedModel, data: TrainingData | None) -> str:
    assert header.start is not None
    start, revision = str(header.config.start_from), header.start.revision
    start = start.partition("@")[0] if revision else PurePath(start).name
    tags = {"library_name": "transformers", "pipeline_tag": "question-answering"}
    tags |= {"base_model": start} if revision else {}
    changes = header.config.differences(recipe("pretrained"))
    changes.pop("start_from", None)
    sections = [
        "\n".join(["---", *(f"{key}: {json.dumps(value)}" for key, value in tags.items()), "---"]),
        "# Extractive question answering",
        f"This is {_literal(start)}{f' at revision {revision}' * bool(revision)}, fine-tuned to "
        f"mark the words of a text that answer a question, and exported by spansearch "
        f"{version('spansearch')}.",
        "## Data",
        _data(header, data),
        f"Its recipe was `pretrained`{f' with {_literal(listed(changes))}' * bool(changes)}.",
        "## Scores",
        *_scores(header, saved),
        "## Use",
        "Load this folder with `AutoTokenizer` and `AutoModelForQuestionAnswering`, and give the "
        "tokenizer the question and then the text. A span's score is its start logit plus its end "
        f"logit. Answers had up to {saved.longest_answer} words and signs.",
        _threshold(saved.threshold),
        "The scores above are spansearch's. It adds up the tokens of each word, can end an answer "
        "inside a token, and reads long texts in passages, so other decoding may differ a little.",
    ]
    return "\n\n".join(sections) + "\n"


def _data(header: Header, data: TrainingData | None) -> str:
    evaluation = header.evaluation
    seen = f"It trained for {evaluation.epochs:.3g} epochs, or {evaluation.questions:,} questions."
    if data is None:
        return seen
    name = _literal(data.name) if data.name else "Its data"
    return f"{name} had {data.train:,} training questions and {data.dev:,} for dev. {seen}"


def _scores(header: Header, saved: SavedModel) -> list[str]:
    own = header.evaluation
    rows = {"Dev, cross-fitted" if saved.cross_fitted else "Dev": saved.scores or dict(own)}
    rows |= {"Test": saved.test_scores} if saved.test_scores else {}
    table = markdown_table(
        ["Questions", "F1", "Exact match"],
        ([name, f"{scores['f1']:.2f}", f"{scores['em']:.2f}"] for name, scores in rows.items()),
    )
    notes = {
        "The checkpoint was chosen on dev, so its score there leans high.": True,
        "Cross-fitted means that each part of dev was scored with the checkpoint and threshold "
        "that the other parts would choose.": saved.cross_fitted,
        "Dev scores count each letter of a script without spaces.": header.task.by_characters,
        "The model that it started from already answered questions, and may have learned from "
        "these.": header.start and header.start.has_head,
    }
    return [table, " ".join(note for note, holds in notes.items() if holds)]


def _threshold(threshold: float) -> str:
    if threshold == NEVER:
        return "It has no threshold: always give the best span."
    return (
        f"Its no-answer threshold is {threshold:g}: give the best span if its score, less that of "
        "the first token, reaches this. Otherwise the text has no answer."
    )


def _literal(text: str) -> str:
    """As a code span, in which no markup counts."""
    return f"`{re.sub(r'[`\s]', ' ', text)}`"
