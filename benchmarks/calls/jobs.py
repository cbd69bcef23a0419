"""What is timed: each command and each Python call, as a command line."""

import argparse
import shlex
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

CANDIDATES = 30
_ONE = "--context 'Ada wrote it in 1843.' --question 'Who wrote it?'"
_FRAME = "pandas.read_json({0!r}, lines=True)"
_ANSWER = """
model = spansearch.load({0!r})
for row in spansearch.read_questions({1!r})[:100]:
    model.answer(row['question'], row['context'])"""
_SIZES = {1: "dev", 10: "ten times dev"}
_Job = tuple[str, str, Callable[[], str]]  # the call, its input, and what makes its command


def jobs(given: argparse.Namespace, folder: Path) -> Iterator[_Job]:
    @cache
    def copies(times: int) -> Path:
        rows = folder / f"rows-{times}.jsonl"
        _apart("write_copies", given.dev, times, rows, rows.with_suffix(".json"))
        return rows

    def pool(times: int) -> Path:
        _apart("write_pool", given.word, times, CANDIDATES, run := folder / f"pool-{times}")
        return run

    def job(call: str, on: str, command: str, times: int = 0) -> _Job:
        def made() -> str:
            files = {name: shlex.quote(str(path)) for name, path in vars(given).items()}
            if times:
                files["rows"] = str((pool if "qa-ensemble" in command else copies)(times))
                files["answers"] = str(Path(files["rows"]).with_suffix(".json"))
            return command.format(**files, out=Path(tempfile.mkdtemp(dir=folder), "out"))

        return call, on, made

    def python(code: str) -> str:
        return f"python -c {shlex.quote(f'import spansearch{code}')}"

    yield job("`qa-search --help`", "", "qa-search --help")
    yield job("`import spansearch`", "", python(""))
    yield job("`qa-check`", "XQuAD", "qa-check {other}")
    yield job("`qa-check`", "COVID-QA", "qa-check {articles}/dev.json")
    for times, size in _SIZES.items():
        frame = _FRAME.format("{rows}")
        yield job("`qa-check`", size, "qa-check {rows}", times)
        yield job("`read_questions`", size, python("; spansearch.read_questions('{rows}')"), times)
        code = python(f", pandas; spansearch.read_questions({frame})")
        yield job("`read_questions`, a DataFrame", size, code, times)
        yield job("`qa-score`", size, "qa-score {rows} {answers}", times)
        yield job("`score`", size, python("; spansearch.score('{rows}', '{answers}')"), times)
        yield job(f"`qa-ensemble`, {CANDIDATES} checkpoints", size, "qa-ensemble {rows}", times)
        yield job("`qa-predict`, word model", size, "qa-predict {word} {rows}", times)
    for name, model in ("word model", "{word}"), ("encoder", "{encoder}"):
        predict = f"`qa-predict`, {name}"
        yield job(predict, "one question", f"qa-predict {model} {_ONE}")
        yield job(predict, "XQuAD", f"qa-predict {model} {{other}}")
        yield job(predict, "COVID-QA", f"qa-predict {model} {{articles}}/dev.json")
        code = python(_ANSWER.format(model, "{other}"))
        yield job(f"`model.answer`, {name}", "100 of XQuAD, one by one", code)
    yield job("`qa-predict --int8`", "XQuAD", "qa-predict {encoder} {other} --int8")
    yield job("`qa-export`", "", "qa-export {encoder} {out}")
    data = "--data {articles} --vectors {vectors} --epochs 1 --out {out}"
    yield job("`qa-train`, word model", "COVID-QA", f"qa-train --recipe fast {data}")
    yield job("`qa-search`, four trials", "COVID-QA", f"qa-search --trials 4 {data}")
    code = "; spansearch.train('{other}', start_from='{encoder}', epochs=1, out='{out}')"
    yield job("`train`, encoder", "XQuAD", python(code))
    yield job("`open_run`", "", python("; spansearch.open_run('{word}').trials"))


def _apart(function: str, *arguments: object) -> None:
    """A job's peak would count this process's memory too, so this one stays small."""
    with ProcessPoolExecutor(1) as own:
        own.submit(_call, function, *arguments).result()


def _call(function: str, *arguments: object) -> None:
    from benchmarks.calls import inputs

    getattr(inputs, function)(*arguments)
