"""What makes an ensemble's scores or submissions other than they seem."""

from collections.abc import Sequence
from pathlib import Path

from ensemble.answering.members import TrainedModel
from ensemble.selection.candidates import training_corpus
from qa_models.data.corpus import Corpus, SplitName
from qa_models.data.overlap import Overlap, overlaps
from qa_models.data.sources.origin import Origin
from qa_models.files.storage import Stored
from qa_models.training.plan import TRAINING_PLAN
from search.runs.plan import PLAN


class _Plan(Stored):
    """Of a search or of `qa-train`."""

    origin: Origin | None = None


def overlap_of(members: Sequence[TrainedModel], corpus: Corpus) -> dict[SplitName, Overlap]:
    """Between `corpus`'s dev and test, and whatever each member was trained on."""
    others = {m.checkpoint.header.corpus: m.checkpoint for m in members}
    return overlaps(corpus, [training_corpus(checkpoint, corpus) for checkpoint in others.values()])


def changed_data(run: Path) -> list[str]:
    plans = (_Plan.read(run / name) for name in (PLAN, TRAINING_PLAN) if (run / name).exists())
    return [note for plan in plans if plan.origin for note in plan.origin.notes(run)]


def answering_starts(members: Sequence[TrainedModel]) -> list[str]:
    headers = [member.checkpoint.header for member in members]
    names = {h.config.start_from: None for h in headers if h.start and h.start.has_head}
    return [
        f"Training started from {name}, which already answered questions. If it learned from "
        "dev's, these scores lean high."
        for name in names
    ]
