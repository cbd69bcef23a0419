"""Building small inputs, and running the commands as a user does."""

import csv
import json
import os
import shutil
import string
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch

from qa_models.config.recipes import RECIPES, recipe
from qa_models.data.corpus import Corpus
from qa_models.data.preparation.prepare import prepare
from qa_models.data.preparation.splits import SourceFiles
from qa_models.evaluation.evaluator import Evaluation
from qa_models.training.checkpoints.starts import fetch_start

ROOT = Path(__file__).parents[1]
SEARCH = [sys.executable, str(ROOT / "search" / "run.py")]
ENSEMBLE = [sys.executable, str(ROOT / "ensemble" / "select.py")]
TRAIN = [str(Path(sys.executable).with_name("qa-train"))]
CHECK = [str(Path(sys.executable).with_name("qa-check"))]
SCORE = [str(Path(sys.executable).with_name("qa-score"))]
PREDICT = [str(Path(sys.executable).with_name("qa-predict"))]
EXPORT = [str(Path(sys.executable).with_name("qa-export"))]
ALPHABET = " ".join(string.printable) + string.ascii_letters + string.digits
TINY = recipe("tiny").changed({"batch_size": 32, "warmup_steps": 20, "unanswerable_weight": 1})
WORD_RECIPES = [name for name, entry in RECIPES.items() if entry.config.family == "word"]
KINDS = ["bert", "roberta", "xlm-roberta"]
exactly = pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU kernels repeat exactly")
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="it imitates a GPU")


def shrunk(name, **changes):
    """A recipe with its depth and its parts, but narrow."""
    config = recipe(name)
    widths = {key: 32 for key in ("contextual_width", "modeling_width") if getattr(config, key)}
    narrow = {"embedding_size": 32, "hidden_size": 16, "character_size": 8, "attention_heads": 2}
    return config.changed({**narrow, "character_channels": 8, **widths, **changes})


def fine_tuning(folder, **changes):
    """A configuration for a tiny encoder, and its start."""
    config = recipe("pretrained").changed({"start_from": str(folder), "batch_size": 24, **changes})
    return config, fetch_start(str(folder))


def finish(trial):
    while not trial.progress.over:
        trial.advance(seconds=1)
    trial.close()
    return trial


def trained(trainer):
    while trainer.seen < trainer.budget:
        trainer.step()
    return trainer


def flat_weights(model):
    return torch.cat([weight.flatten() for weight in model.parameters()]).cpu()


def run(command, *arguments, code=0, **options):
    result = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


def refusal(command, *arguments, **options):
    """The one line with which a command turns down bad input."""
    result = run(command, *arguments, code=2, **options)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def unpacked(format, folder):
    shutil.unpack_archive(ROOT / f"tests/stored/format-{format}.tar.xz", folder, filter="data")
    return folder


def copy_of_the_checkout(folder):
    """Without what has been built or run in it."""
    made = shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info")

    def ignored(within, names):
        return made(within, names) | ({"runs"} if Path(within) == ROOT else set())

    return shutil.copytree(ROOT, folder, ignore=ignored)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-20])


def zeroed(path, size=60_000):
    """As a copy leaves it that reserved the space and did not finish."""
    content = path.read_bytes()
    size = min(size, len(content) // 4)
    path.write_bytes(content[:-size] + bytes(size))


def entry(id, question, answer=None, start=None, context=""):
    answers = []
    if answer is not None:
        answers = [
            {"text": answer, "answer_start": context.index(answer) if start is None else start}
        ]
    return {"id": id, "question": question, "answers": answers, "is_impossible": not answers}


def write_squad(path, *paragraphs):
    """Each (context, entries) pair becomes an article."""
    data = [{"paragraphs": [{"context": context, "qas": qas}]} for context, qas in paragraphs]
    path.write_text(json.dumps({"data": data}, ensure_ascii=False), encoding="utf-8")
    return path


def corpus_of(folder, train, dev, test, vectors="the 1 0\ncat 0 1\n"):
    (folder / "corpus").mkdir(parents=True)
    (folder / "vectors.txt").write_text(vectors, encoding="utf-8")
    splits = {"train": train, "dev": dev, "test": test}
    files = [
        [write_squad(folder / f"{n}.json", *rows)] if rows else [] for n, rows in splits.items()
    ]
    prepare(SourceFiles(*files, folder / "vectors.txt"), folder / "corpus", source="", demo=False)
    return Corpus(folder / "corpus")


def evaluation(questions, score):
    scores = dict.fromkeys(("em", "f1", "avna", "tuned_f1", "span_f1"), score)
    return Evaluation(questions=questions, epochs=1, nll=1, **scores)


def noisy_model(split, rng, skill):
    """Probabilities that favour the gold span by `skill`, against noise of size 1."""
    rows = []
    for length, span in zip(split.context_lengths, split.span, strict=True):
        logits = rng.normal(size=(2, length))
        logits[[0, 1], span] += skill
        rows.append(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
    return np.concatenate(rows, axis=1).astype(np.float32)


@contextmanager
def serving(handler):
    """An HTTP server on loopback, and its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def example(page, language="python"):
    """The first such block of code in a page of the manual."""
    return (ROOT / page).read_text(encoding="utf-8").split(f"```{language}\n")[1].split("```")[0]


def with_driver(folder, says="GPU 0: Tesla V100-SXM2-16GB (UUID: GPU-0)"):
    """An environment whose `nvidia-smi` is a script."""
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{says}'\n")
    (folder / "nvidia-smi").chmod(0o755)
    visible = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    return visible | {"PATH": f"{folder}:{os.environ['PATH']}"}
