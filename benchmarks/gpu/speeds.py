"""One model alone on the GPU: the plain version, ours launched kernel by kernel, and ours."""

import time

from benchmarks.gpu.subjects import subject
from benchmarks.plain.training import PlainTrainer
from benchmarks.speed import COMPARED
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer

TIMED = ("fast", *COMPARED, "minilm-l12", "roberta-base")


def speeds(name: str, corpus: Corpus, seconds: float) -> dict[str, object]:
    """Questions a second, over so many seconds each, after a warm-up."""
    config, start = subject(name, corpus)
    ours = Trainer(config, corpus, start)
    row = {
        "model": name,
        "plain": _training(PlainTrainer(config, corpus), seconds / 2, seconds)
        if name in COMPARED
        else "",
        "without_graphs": _training(Trainer(config, corpus, start, graphs=False), seconds, seconds),
        "training": _training(ours, 3 * seconds, seconds),
    }
    sample = corpus.inputs("dev").only(corpus.dev.sample(round(1000 * seconds) + 1))
    predict(ours.average, sample)
    begun = time.perf_counter()
    predict(ours.average, sample)
    return row | {"prediction": round(len(sample.split) / (time.perf_counter() - begun))}


def _training(trainer: Trainer | PlainTrainer, *stretches: float) -> int:
    """In the last of the stretches."""
    for seconds in stretches:
        begun, seen, loss = time.perf_counter(), trainer.seen, trainer.step()
        while time.perf_counter() < begun + seconds:
            loss = trainer.step()
        loss.item()
    return round((trainer.seen - seen) / (time.perf_counter() - begun))
