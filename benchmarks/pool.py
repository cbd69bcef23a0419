"""Train four unlike models and keep 25 checkpoints of each, for `benchmarks.selection`."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import torch

from qa_models.config.recipes import recipe
from qa_models.data.corpus import CORPUS, Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.checkpoints.files import CHECKPOINT, TRIALS, Checkpoint, Header
from qa_models.training.trainer import Trainer

SNAPSHOTS = 25
MODELS = {
    "joint": recipe("fast").changed({"seed": 1, "span_head": "joint", "self_attention": True}),
    "tiny": recipe("tiny").changed({"seed": 3, "ema_decay": 0.998, "unanswerable_weight": 2}),
    "fast": recipe("fast"),
    "blocks": recipe("fast").changed(
        {"seed": 2, "modeling_encoder": "conv_transformer", "modeling_layers": 1, "epochs": 3}
    ),
}


def train(name: str, folder: Path) -> None:
    torch.set_num_threads(1)
    corpus = Corpus(folder / CORPUS)
    trainer, evaluator = Trainer(MODELS[name], corpus), Evaluator(corpus)
    for number in range(1, SNAPSHOTS + 1):
        while trainer.seen < trainer.budget * number // SNAPSHOTS:
            trainer.step()
        probabilities = predict(trainer.average, corpus.inputs("dev"))
        header = Header(
            config=trainer.config,
            corpus=corpus.manifest.fingerprint,
            vector_size=corpus.vector_size,
            evaluation=evaluator.evaluate(probabilities, trainer.seen),
        )
        weights = {key: w.cpu().numpy() for key, w in trainer.average.state_dict().items()}
        trial = folder / TRIALS / f"{name}-{number:02}"
        trial.mkdir(parents=True, exist_ok=True)
        Checkpoint(header, weights, probabilities).write(trial / CHECKPOINT)
        print(name, header.evaluation, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    open_corpus(arguments.data, arguments.vectors).kept_in(arguments.out)
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(train, MODELS, repeat(arguments.out)))


if __name__ == "__main__":
    main()
