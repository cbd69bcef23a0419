"""What makes an ensemble's scores or submissions other than they seem."""

from collections.abc import Sequence
from pathlib import Path

from ensemble.answering.members import TrainedModel, plan_in
from ensemble.selection.candidates import training_corpus
from qa_models.data.corpus import Corpus, SplitName
from qa_models.data.overlap import Overlap, overlaps


def overlap_of(members: Sequence[TrainedModel], corpus: Corpus) -> dict[SplitName, Overlap]:
    """Between `corpus`'s dev and test, and whatever each member was trained on."""
    others = {m.checkpoint.header.corpus: m.checkpoint for m in members}
    return overlaps(corpus, [training_corpus(checkpoint, corpus) for checkpoint in others.values()])


def changed_data(run: Path) -> list[str]:
    return origin.notes(run) if (origin := plan_in(run).origin) else []


def answering_starts(members: Sequence[TrainedModel]) -> list[str]:
    headers = [member.checkpoint.header for member in members]
    names = {h.config.start_from: None for h in headers if h.start and h.start.has_head}
    return [
        f"Training started from {name}, which already answered questions. If it learned from "
        "dev's, these scores lean high."
        for name in names
    ]
