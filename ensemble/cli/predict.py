"""Answer new questions with a saved ensemble or a trained model."""

import argparse
import atexit
import gc
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qa_models.cli.command import DONE, FAILED, Once, Parser, run
from qa_models.cli.options import add_code_option, add_threshold_options
from qa_models.console import progress_bars, say
from qa_models.data.readers.questions import Contents, Question, checked_pair
from qa_models.environment import without_collecting
from qa_models.errors import InputError, writing
from qa_models.evaluation.predictions import (
    LINE_KEYS,
    TOP_KEY,
    as_json,
    holds_only_predictions,
    submission,
)
from qa_models.files.storage import write_whole

Answered = list[tuple[Question, Any]]  # each with its answer or, for --top, a list of them


def main() -> None:
    parser = Parser("qa-predict", __doc__)
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="RUN/ensemble/model, a folder of qa-search or qa-train, or a Hugging Face model",
    )
    add("file", type=Path, nargs="?", metavar="FILE", help="questions: CSV, TSV, JSON or Parquet")
    add(
        "--context",
        action="append",
        metavar="TEXT",
        help="with --question, in place of FILE; repeat it for several passages",
    )
    add("--question", action=Once, metavar="TEXT")
    add("--out", type=Path, metavar="FILE", help=".csv, .json or .jsonl (default: print .jsonl)")
    add("--top", type=_count, metavar="N", help="also list the N best distinct answers")
    add_code_option(parser)
    add("--int8", action="store_true", help="run encoders in 8 bits on the CPU: faster, less exact")
    add("--bfloat16", action="store_true", help="faster, if the hardware has it, but less exact")
    add_threshold_options(parser)
    add(
        "--passages",
        type=lambda text: text if text == "all" else _count(text),
        metavar="N|all",
        help="how many to read of a long context (default: as in training)",
    )
    code = FAILED
    atexit.register(lambda: _leave(code))  # before the libraries' own handlers, so it runs last
    try:
        run(parser, _predict)
    except SystemExit as end:
        code = int(end.code or DONE)
        raise


def _leave(code: int) -> None:
    """Python would go on to take torch's modules apart, which is a sixth of a short job's time."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _predict(arguments: argparse.Namespace) -> int:
    out = arguments.out
    questions = _questions(arguments)
    render = _renderer(out, questions) if out else _lines
    if arguments.top and render is not _lines:
        raise InputError(
            f"--out {out} has room for one answer each; with --top, name a .jsonl file"
        )

    predictor = _opened(arguments)
    answers = predictor.answers((q.pair for q in questions), top=arguments.top)
    with progress_bars() as bars:
        shown = bars.track(answers, len(questions), description="Answering")
        content = render(list(zip(questions, shown, strict=True)))
    if out is None:
        sys.stdout.buffer.write(content)
        return DONE
    with writing(out):
        write_whole(out, content)
    say(f"Answers to {len(questions):,} question{'s' * (len(questions) > 1)}: {out}")
    return DONE


@without_collecting()
def _opened(arguments: argparse.Namespace) -> Any:
    from ensemble.predictor import Predictor

    predictor = Predictor(
        arguments.model,
        code=arguments.code,
        int8=arguments.int8,
        bfloat16=arguments.bfloat16,
        threshold=arguments.threshold,
        passages=arguments.passages,
    )
    gc.freeze()  # all of this lasts as long as the process
    return predictor


def _questions(arguments: argparse.Namespace) -> list[Question]:
    pair = arguments.question, arguments.context
    if arguments.file and pair == (None, None):
        contents = Contents.read(arguments.file)
        for note in contents.notes():
            say(note)
        return contents.questions
    if arguments.file or None in pair:
        raise InputError("give either FILE, or both --context and --question (see --help)")
    passages = tuple(arguments.context) if arguments.context[1:] else None
    question = Question("1", 0, arguments.context[0], pair[0], (), None, passages=passages)
    checked_pair(question.pair, "the command line")
    return [question]


def _renderer(out: Path, questions: list[Question]) -> Callable[[Answered], bytes]:
    """Whatever is wrong with `--out` is found before any question is answered."""
    render = {".csv": _csv, ".json": _json, ".jsonl": _lines}.get(out.suffix.lower())
    if render is None or out.is_dir():
        raise InputError(f"--out {out}: name a .csv, a .json or a .jsonl file")
    if out.exists() and not holds_only_predictions(out, [question.id for question in questions]):
        raise InputError(
            f"--out {out} would replace a file that is not one of predictions; choose another name"
        )
    with writing(out):
        tempfile.TemporaryFile(dir=out.parent).close()
    return render


def _csv(answered: Answered) -> bytes:
    return submission({q.id: a.text for q, a in answered}, [q.id for q, _ in answered])


def _json(answered: Answered) -> bytes:
    return as_json({q.id: a.text for q, a in answered})


def _lines(answered: Answered) -> bytes:
    def fields(answer: Any) -> dict[str, Any]:
        if isinstance(answer, list):
            return fields(answer[0]) | {TOP_KEY: list(map(fields, answer))}
        return dict(zip(LINE_KEYS[1:], answer, strict=False))

    rows = ({"id": question.id} | fields(answer) for question, answer in answered)
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
