"""From candidates to `RUN/ensemble`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ensemble.candidates import Pool
from ensemble.crossfit import cross_fit
from ensemble.members import Trained
from ensemble.methods import Chooser, Method, average
from ensemble.report.section import section_of
from ensemble.results import results_of, supported
from ensemble.saved import Member, Summary, save_model
from qa_models.cli.command import say
from qa_models.data.corpus import Corpus
from qa_models.errors import writing
from qa_models.evaluation.decoding import Spans, best_spans
from qa_models.evaluation.judge import Judge
from qa_models.evaluation.predictions import submission
from qa_models.files.spreadsheet import inert_slice
from qa_models.files.storage import locked, write_whole
from qa_models.training.checkpoint import OpenCheckpoint
from qa_models.training.locating import MODEL_FOLDER
from search.records import ENSEMBLE, SECTION, SUMMARY
from search.report.page import refresh_report

SUBMISSIONS = {"test": "test_submission.csv", "dev": "dev_submission.csv"}


def build(
    run: Path,
    corpus: Corpus,
    candidates: Sequence[OpenCheckpoint],
    max_models: int,
    method: Method | None = None,
    name_of: Callable[[Path, Path], str] = os.path.relpath,
) -> Summary:
    """Submit `method`'s ensemble, or by default the one that cross-fitting supports.

    Nothing is replaced until everything has been computed and checked.
    """
    folder = run / ENSEMBLE
    with locked(folder):
        say(f"Choosing among {len(candidates)} checkpoints.")
        chooser = Chooser(Pool(candidates), Judge(corpus), max_models, listed=method == "members")
        choices, held_out = chooser.choose(np.arange(len(corpus.dev))), cross_fit(chooser)
        results = results_of(choices, held_out)
        method = method or supported(results)
        selection = choices.selections[method]
        chosen = [(w, Trained.of(candidates[n], corpus)) for n, w in selection.weights.items()]

        files = {"dev": _submission(corpus, "dev", selection.outcomes.spans, selection.threshold)}
        if len(corpus.test):
            say(f"Answering {len(corpus.test):,} test questions with {len(chosen)} of them.")
            probabilities = average((weight, member.on_test(corpus)) for weight, member in chosen)
            spans = best_spans(probabilities, corpus.test.context_lengths)
            files["test"] = _submission(corpus, "test", spans, selection.threshold)

        estimate, single = results[method].cross_fitted, results["single"].cross_fitted
        summary = Summary(
            demo=corpus.manifest.demo,
            fingerprint=corpus.manifest.fingerprint,
            candidates=len(candidates),
            method=method,
            members=[
                _member(weight, member.checkpoint, name_of(member.checkpoint.path, run))
                for weight, member in chosen
            ],
            threshold=selection.threshold,
            questions=len(corpus.dev),
            dev=results[method].dev,
            cross_fitted=estimate.scores if estimate else None,
            best_single_cross_fitted=single.scores if single else None,
            cross_fitted_by=held_out.unit if held_out else None,
            methods=results,
        )
        section = section_of(summary, corpus, chooser, choices, held_out)
        with writing(folder):
            save_model(folder / MODEL_FOLDER, chosen, selection.threshold)
            for name, content in files.items():
                write_whole(folder / SUBMISSIONS[name], content)
            summary.write(folder / SUMMARY)
            section.write(folder / SECTION)
            refresh_report(run)
    return summary


def _submission(
    corpus: Corpus, name: Literal["dev", "test"], spans: Spans, threshold: float
) -> bytes:
    split, texts = corpus.dev if name == "dev" else corpus.test, corpus.texts(name)
    places = spans.places(split, threshold)
    answers = {
        id: inert_slice(texts.contexts[context], *place) if place else ""
        for id, context, place in zip(texts.ids, split.context_of, places, strict=True)
    }
    return submission(answers, texts.ids)


def _member(weight: float, checkpoint: OpenCheckpoint, name: str) -> Member:
    header = checkpoint.header
    return Member(
        checkpoint=name,
        weight=weight,
        epochs=header.evaluation.epochs,
        tuned_f1=header.evaluation.tuned_f1,
        config=header.config,
        revision=header.start.revision if header.start else None,
    )
