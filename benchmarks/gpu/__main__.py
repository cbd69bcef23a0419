"""Check the GPU against the CPU, time it, then train the published recipes side by side on it.

    python -m benchmarks.gpu CORPUS --questions PREDICTIONS.csv

The same command goes on where the last call ended. It needs torch, transformers, pydantic and
rich, and no network. Without a GPU it rehearses on the CPU.
"""

import argparse
import csv
import os
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from benchmarks.gpu import checks, papers, speeds
from benchmarks.gpu.bundle import unpacked
from qa_models.data.corpus import Corpus
from qa_models.evaluation.predictions import read_predictions

STAGES = ("checks", "speeds", "sharing", "papers")
_SAVING_SECONDS = 15


def main() -> None:
    begun = time.time()
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="a run's corpus folder, or what benchmarks.gpu.bundle packed")
    add("--questions", type=Path, help="predictions whose ids the recipes are scored on")
    add("--out", type=Path, default=Path("runs/gpu"), help="what the next call goes on from")
    add("--results", type=Path, default=Path("benchmarks/results"), help="for the tables")
    add("--seconds", type=float, default=570, help="when the recipes pause")
    add("--stages", nargs="+", choices=STAGES, help="(default: those that are not done)")
    add("--only", nargs="+", metavar="MODEL", help="of each stage's models")
    add("--processes", type=int, default=4, help="that share the recipes")
    add("--trials", type=int, nargs="+", default=[1, 8], help="on the GPU at once, in sharing")
    add("--turn", type=float, default=2, help="seconds of each timing")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="in every recipe")
    arguments = parser.parse_args()
    out = arguments.out
    for folder in (out, arguments.results):
        folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("SPANSEARCH_CACHE", str(out.absolute() / "cache"))
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # or streams share eight queues
    corpus = unpacked(arguments.corpus, out)
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "A rehearsal on the CPU")

    for stage in arguments.stages or [s for s in STAGES if not (out / f"{s}.done").exists()]:
        if stage == "papers":
            _papers(arguments, corpus, begun + arguments.seconds - _SAVING_SECONDS)
        else:
            {"checks": _checks, "speeds": _speeds, "sharing": _sharing}[stage](arguments, corpus)
            (out / f"{stage}.done").touch()
        print(f"The {stage} ended after {time.time() - begun:.0f} s.", flush=True)


def _checks(arguments: argparse.Namespace, corpus: Corpus) -> None:
    names, steps = _chosen(arguments, checks.CHECKED), 2 + round(20 * arguments.turn)
    with _processes(min(len(names), os.cpu_count() or 1)) as pool:
        jobs = {name: pool.submit(checks.check, name, corpus.folder, steps) for name in names}
    failed = {name: error for name, job in jobs.items() if (error := job.exception())}
    found = {name: job.result() for name, job in jobs.items() if name not in failed}
    rows = [
        {"model": n} | {k: f"{x:.1e}" for k, x in e._asdict().items()} for n, e in found.items()
    ]
    _write(arguments.results / "gpu-checks.csv", rows)
    for name, error in failed.items():
        print(f"{name} failed: {error.__cause__ or error}", file=sys.stderr)
    if wrong := [*failed, *(name for name, errors in found.items() if not errors.acceptable)]:
        sys.exit(f"These do not compute what they should: {', '.join(wrong)}")


def _speeds(arguments: argparse.Namespace, corpus: Corpus) -> None:
    torch.set_num_threads(1)
    names = _chosen(arguments, speeds.TIMED)
    rows = [speeds.speeds(name, corpus, arguments.turn) for name in names]
    _write(arguments.results / "gpu-speeds.csv", rows)


def _sharing(arguments: argparse.Namespace, corpus: Corpus) -> None:
    rows: list[dict[str, object]] = []
    for name in _chosen(arguments, speeds.SHARED):
        for trials in arguments.trials:
            with _processes(1) as pool:  # which gives the GPU's memory back as it ends
                rows.append(pool.submit(speeds.sharing, name, corpus.folder, trials).result())
    _write(arguments.results / "gpu-sharing.csv", rows)


def _papers(arguments: argparse.Namespace, corpus: Corpus, deadline: float) -> None:
    ids = corpus.texts("dev").ids
    scored = read_predictions(arguments.questions) if arguments.questions else set(ids)
    questions = np.flatnonzero([id in scored for id in ids])
    names, settings = _chosen(arguments, papers.TRAINED), dict(s.split("=") for s in arguments.set)
    count = min(arguments.processes, len(names))
    shared = settings, corpus.folder, questions, arguments.out, deadline
    with _processes(count) as pool:
        jobs = [pool.submit(papers.train, names[n::count], *shared) for n in range(count)]
    bests, curves = papers.tables(arguments.out)
    _write(arguments.results / "papers.csv", bests)
    _write(arguments.results / "papers-curves.csv", curves, shown=False)
    speed = sum(job.result() for job in jobs)
    print(f"Scored on {len(questions):,} questions. Lately {speed:,.0f} trained on a second.")


def _chosen(arguments: argparse.Namespace, names: Sequence[str]) -> list[str]:
    return [name for name in names if name in (arguments.only or names)]


def _processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(max(1, count), get_context("spawn"))


def _write(path: Path, rows: Sequence[Mapping[str, object]], *, shown: bool = True) -> None:
    if rows:
        with path.open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            table.writeheader()
            table.writerows(rows)
        print(path.read_text() if shown else "", end="", flush=True)


if __name__ == "__main__":
    main()
