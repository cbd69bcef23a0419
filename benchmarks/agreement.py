"""A hub model's answers through our `Predictor`, against plain `transformers` decoding.

python -m benchmarks.agreement deepset/tinyroberta-squad2 dev-v2.0.json
"""

import argparse
import time
from pathlib import Path

from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from benchmarks.by_hand.answering import best_spans
from ensemble.predictor import Predictor
from qa_models.data.readers.questions import read_labelled
from qa_models.data.text.normalization import normalize
from qa_models.evaluation.scoring import score_all
from qa_models.runtime.hardware import best_device


def main() -> None:
    parser = argparse.ArgumentParser(description="Our answers against plain decoding.")
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every Nth question")
    arguments = parser.parse_args()
    questions = read_labelled(arguments.file)[:: arguments.every]
    model = AutoModelForQuestionAnswering.from_pretrained(arguments.model).to(best_device())
    tokenizer, predictor = (
        AutoTokenizer.from_pretrained(arguments.model),
        Predictor(arguments.model),
    )

    begun = time.process_time()
    plain = [span.at(0).strip() for span in best_spans(model, tokenizer, questions)]
    between = time.process_time()
    ours = [answer.text for answer in predictor.answers((q.text, q.context) for q in questions)]
    ratio = (between - begun) / (time.process_time() - between)

    golds = [[answer.text for answer in question.answers] for question in questions]
    same = sum(map(str.__eq__, plain, ours)) / len(questions)
    alike = sum(normalize(a) == normalize(b) for a, b in zip(plain, ours, strict=True))
    print(f"Plain: {score_all(plain, golds)}\nOurs: {score_all(ours, golds)}")
    print(f"Of {len(questions):,} answers, {same:.1%} are the same to the letter.")
    print(f"{alike / len(questions):.1%} score as the same. Ours is {ratio:.2f} times as fast.")


if __name__ == "__main__":
    main()
