"""From runs to `RUN/ensemble`."""

import os
from collections.abc import Sequence
from pathlib import Path

from ensemble.answers import answers
from ensemble.candidates import gather
from ensemble.greedy import average, cross_fitted, select
from ensemble.saved import Member, Summary, save_model
from qa_models.cli.command import say
from qa_models.errors import writing
from qa_models.evaluation import Judge
from qa_models.inference import predict, restore
from qa_models.predictions import write_submission
from qa_models.scoring import score_all
from qa_models.storage import locked
from search.records import SUMMARY

DEV_SUBMISSION, TEST_SUBMISSION = "dev_submission.csv", "test_submission.csv"


def build(runs: Sequence[Path], top: int, folder: Path) -> Summary:
    """Nothing in `folder` is replaced until everything has been computed."""
    corpus, candidates = gather(runs, top)
    with locked(folder):
        say(
            f"Choosing among the best {len(candidates)} checkpoints of {', '.join(map(str, runs))}."
        )
        judge = Judge(corpus)
        pool = [candidate.checkpoint.dev_probabilities for candidate in candidates]
        selection = select(pool, judge)
        estimate, single = cross_fitted(pool, judge), cross_fitted(pool, judge, rounds=1)
        chosen = [(weight, candidates[member]) for member, weight in selection.weights.items()]
        members = [(weight, candidate.checkpoint) for weight, candidate in chosen]

        say(f"Answering {len(corpus.test):,} test questions with {len(members)} of them.")
        on_test = average(
            (weight, predict(restore(checkpoint), corpus.vocabulary, corpus.test))
            for weight, checkpoint in members
        )
        test = answers(corpus, "test", on_test, selection.threshold)
        dev = answers(corpus, "dev", selection.probabilities(pool), selection.threshold)

        summary = Summary(
            demo=corpus.manifest.demo,
            fingerprint=corpus.manifest.fingerprint,
            candidates=len(candidates),
            members=[
                Member(
                    checkpoint=os.path.relpath(candidate.path, runs[0]),
                    weight=weight,
                    epochs=candidate.checkpoint.header.evaluation.epochs,
                    tuned_f1=candidate.checkpoint.header.evaluation.tuned_f1,
                    config=candidate.checkpoint.header.config,
                )
                for weight, candidate in chosen
            ],
            threshold=selection.threshold,
            questions=len(dev),
            dev=score_all(list(dev.values()), corpus.texts("dev").answers)._asdict(),
            cross_fitted=estimate._asdict() if estimate else None,
            best_single_cross_fitted=single._asdict() if single else None,
        )
        with writing(folder):
            save_model(folder / "model", members, selection.threshold, corpus)
            write_submission(folder / DEV_SUBMISSION, dev)
            write_submission(folder / TEST_SUBMISSION, test)
            summary.write(folder / SUMMARY)
    return summary
