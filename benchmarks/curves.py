"""Record the learning curve of each configuration of a space, for `search_efficiency` to replay.

    OMP_NUM_THREADS=1 python -m benchmarks.curves --data DIR --vectors FILE

It appends to its table and skips those that are there, so it can be stopped, and several
processes can share the work with `--part`. Costs are processor seconds.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer
from search.scheduling.rungs import rungs_for
from search.spaces.axes import Options
from search.spaces.definition import read_definition
from search.spaces.search_space import Space

DEFINITION = read_definition(Path(__file__).with_name("curves.yaml"))
SPACE = Space.around(recipe(DEFINITION.base).changed(DEFINITION.set), DEFINITION)
CURVES = Path(__file__).parent / "results" / "curves.jsonl"


def read_curves() -> list[dict[str, Any]]:
    return [json.loads(line) for line in CURVES.read_text().splitlines()]


def _curve(options: Options, corpus: Corpus, evaluator: Evaluator) -> dict[str, Any]:
    trainer, points = Trainer(SPACE.config(options), corpus), []
    rungs = [rung.questions for rung in rungs_for(SPACE, trainer.budget)]
    for milestone in [*rungs, trainer.budget // 2, trainer.budget]:
        start = time.process_time()
        while trainer.seen < milestone:
            trainer.step()
        trained = time.process_time()
        probabilities = predict(trainer.average, corpus.inputs("dev"))
        point = evaluator.evaluate(probabilities, trainer.seen).model_dump()
        point |= {"training": trained - start, "evaluating": time.process_time() - trained}
        points.append({name: round(value, 3) for name, value in point.items()})
    return {"options": options, "points": points}


def main() -> None:
    parser = argparse.ArgumentParser(description="Record a learning curve for each configuration.")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--part", nargs=2, type=int, default=(0, 1), metavar=("INDEX", "PARTS"))
    arguments = parser.parse_args()
    corpus = open_corpus(arguments.data, arguments.vectors)
    evaluator, (index, parts) = Evaluator(corpus), arguments.part
    CURVES.touch()
    for options in list(SPACE.points())[index::parts]:
        if options not in [curve["options"] for curve in read_curves()]:
            line = json.dumps(_curve(options, corpus, evaluator))
            with CURVES.open("a") as file:
                print(line, file=file)


if __name__ == "__main__":
    main()
