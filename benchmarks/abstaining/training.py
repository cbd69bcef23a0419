"""Training one model, in a process of its own."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.abstaining.made_up import Change, with_copies
from qa_models.config import Config
from qa_models.console import say
from qa_models.data.corpus import Corpus, Floats
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer

MADE_UP = 0.2  # of the questions that have an answer


class Trained(NamedTuple):
    weights: dict[str, Floats]
    on_dev: Floats


def train(config: Config, folder: Path, change: Change | None) -> Trained:
    corpus = Corpus(folder)
    questions = config.epochs * len(corpus.train)
    if change:
        corpus.train = with_copies(corpus.train, corpus.vocabulary, change, MADE_UP)
    trainer = Trainer(config.changed({"epochs": questions / len(corpus.train)}), corpus)
    while trainer.seen < trainer.end:
        trainer.step()
        if trainer.steps % 500 == 0:
            say(f"{trainer.share:.0%} of a model on {len(corpus.train):,} questions")
    weights = {name: weight.numpy() for name, weight in trainer.learned().items()}
    return Trained(weights, predict(trainer.average, corpus.inputs("dev")))
