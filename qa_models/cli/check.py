"""Show how a file of questions is read, before any training."""

import argparse
import json
import sys
from pathlib import Path

from qa_models.calls.rows import flat_row, read_as_for_training
from qa_models.cli.command import DONE, Parser, run
from qa_models.console import say
from qa_models.data.readers.questions import Contents, Question
from qa_models.environment import without_collecting
from qa_models.errors import InputError, writing
from qa_models.files.storage import write_whole

_SHOWN, _AROUND = 3, 40  # questions, and characters on each side of an answer


def main() -> None:
    parser = Parser("qa-check", __doc__)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="questions: CSV, TSV, JSON, JSON Lines or Parquet")
    add("--json", action="store_true", help="print the findings as JSON")
    add("--out", type=Path, metavar="ROWS.jsonl", help="write what was read, with true offsets")
    run(parser, _check)


@without_collecting()
def _check(arguments: argparse.Namespace) -> int:
    # spaCy imports torch if it can, which takes longer than all the rest of this command.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    from qa_models.data.preparation.findings import check

    if (out := arguments.out) and out.suffix.lower() != ".jsonl":
        raise InputError(f"--out {out}: name a .jsonl file")
    contents = Contents.read(arguments.file)
    file = read_as_for_training(contents)
    findings = check(file)
    if out:
        _write(out, file.questions)
        say(f"What was read: {out}")
    if arguments.json:
        print(findings.model_dump_json())
        return DONE
    print(*findings.lines(str(arguments.file)), sep="\n")
    for question in file.questions[:_SHOWN]:
        print(f"\n{question.id!r}: {question.text.strip()[:200]!r}")
        if contents.is_labelled:
            print(f"  {_marked(question)}")
    return DONE


def _write(out: Path, questions: list[Question]) -> None:
    """Labelled rows are somebody's work, whoever wrote the file, so none are ever replaced."""
    content = "".join(f"{json.dumps(flat_row(question))}\n" for question in questions).encode()
    with writing(out):
        if out.exists() and out.read_bytes() not in (content, b""):
            raise InputError(f"--out {out} would replace a file; delete it, or choose another name")
        write_whole(out, content)


def _marked(question: Question) -> str:
    if not question.answers:
        return question.contradiction or "no answer"
    context, answer = question.context, question.answers[0]
    if (start := answer.answer_start) is None:
        return f"{answer.text[:200]!r}, which is not in the context"
    before, after = context[:start][-_AROUND:], context[start + len(answer.text) :][:_AROUND]
    return repr(f"{before}[[{answer.text}]]{after}")
