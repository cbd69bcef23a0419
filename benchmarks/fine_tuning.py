"""What an encoder reaches in a set time of one core: by hand with `transformers`, and by us.

    OMP_NUM_THREADS=1 python -m benchmarks.fine_tuning DIR --by-hand 30 --ours 6 10

Both sides have the same encoder and precision, and a schedule that ends with its time. Minutes are
the processor's, of training alone. `DIR` holds one train* and one dev* file.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.by_hand.answering import best_spans, f1_scores
from benchmarks.by_hand.training import fine_tune
from benchmarks.printing import print_table
from qa_models.config.recipes import recipe
from qa_models.data.lexicon import NO_VECTORS
from qa_models.data.readers.questions import read_labelled
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.checkpoints.starts import fetch_start
from qa_models.training.trainer import Trainer

RECIPE = recipe("pretrained")
_Row = tuple[float, int, float, float]  # seconds, questions, F1, and F1 with the best threshold


def by_hand(arguments: argparse.Namespace, seconds: float) -> _Row:
    train, dev = (read_labelled(*arguments.data.glob(f"{name}*")) for name in ("train", "dev"))
    settings = arguments.rate, arguments.batch, arguments.seed
    model, tokenizer, seen = fine_tune(arguments.encoder, train, seconds, *settings)
    return seconds, seen, *f1_scores(best_spans(model, tokenizer, dev), dev)


def ours(arguments: argparse.Namespace, seconds: float) -> _Row:
    corpus, start = open_corpus(str(arguments.data), NO_VECTORS), fetch_start(arguments.encoder)
    config = RECIPE.changed({"start_from": arguments.encoder, "seed": arguments.seed})
    config = config.fitted_to(corpus.profile)  # as in a search, the batch is the one that is timed
    probe, begun = Trainer(config, corpus, start), time.process_time()
    while not probe.steps or time.process_time() < begun + seconds / 12:
        probe.step()
    questions = 0.97 * seconds * probe.seen / (time.process_time() - begun)

    trainer = Trainer(config.changed({"epochs": questions / len(corpus.train)}), corpus, start)
    begun = time.process_time()
    while trainer.seen < trainer.budget:
        trainer.step()
    seconds, evaluator = time.process_time() - begun, Evaluator(corpus)
    found = evaluator.evaluate(predict(trainer.average, evaluator.inputs), trainer.seen)
    return seconds, trainer.seen, found.f1, found.tuned_f1


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tuning by hand, and by us.")
    add = parser.add_argument
    add("data", type=Path)
    add("--encoder", default=RECIPE.start_from)
    add("--by-hand", nargs="*", type=float, default=[], metavar="MINUTES")
    add("--ours", nargs="*", type=float, default=[], metavar="MINUTES")
    add("--rate", type=float, default=1e-4, help="by hand")
    add("--batch", type=int, default=16, help="by hand")
    add("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    print_table(["Way", "Minutes", "Questions", "F1", "With the best threshold"], _rows(arguments))


def _rows(arguments: argparse.Namespace) -> Iterator[list[str]]:
    # The peer first, because our trainer changes the allocator's settings.
    for way, times in ((by_hand, arguments.by_hand), (ours, arguments.ours)):
        for minutes in times:
            seconds, questions, *scores = way(arguments, 60 * minutes)
            yield [
                way.__name__,
                f"{seconds / 60:.1f}",
                f"{questions:,}",
                *map("{:.2f}".format, scores),
            ]


if __name__ == "__main__":
    main()
