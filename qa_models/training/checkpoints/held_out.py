"""A trained model's score on a labelled test file."""

from pathlib import Path

from qa_models.data.corpus import Corpus
from qa_models.evaluation.decoding import answers_of
from qa_models.evaluation.inference import predict
from qa_models.evaluation.scoring import all_scores
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore


def held_out_scores(folder: Path, corpus: Corpus, start: StartFile | None) -> dict[str, float]:
    """Of the checkpoint that dev chose."""
    checkpoint, inputs = Checkpoint.read(folder / CHECKPOINT), corpus.inputs("test")
    longest = checkpoint.header.config.in_effect("longest_answer")
    probabilities = predict(restore(checkpoint, start), inputs)
    answers = answers_of(probabilities, inputs, longest, inputs.task.threshold)
    return all_scores(answers, inputs.texts.answers)
