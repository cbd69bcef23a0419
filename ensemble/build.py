"""From candidates to `RUN/ensemble`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ensemble.answering.calibration import Calibration
from ensemble.answering.members import TrainedModel, average
from ensemble.answering.opening import open_model
from ensemble.answering.saved_model import save_model
from ensemble.replacing import Replaced, swap_in
from ensemble.report.cautions import answering_starts, changed_data, overlap_of
from ensemble.report.section import section_of
from ensemble.report.summary import Member, Summary
from ensemble.selection.candidates import Pool
from ensemble.selection.cross_fitting import cross_fit
from ensemble.selection.methods import Method, Selector
from ensemble.selection.reliability import Calibrator, reliability_of
from ensemble.selection.results import HeldOut, results_of, supported
from qa_models.console import say
from qa_models.data.corpus import Corpus, Inputs
from qa_models.data.overlap import overlap_notes
from qa_models.environment import without_trace
from qa_models.errors import InputError, UnfinishedError, writing
from qa_models.evaluation.decoding import answers_of
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.predictions import submission
from qa_models.evaluation.scoring import all_scores
from qa_models.files.storage import locked, staging, write_whole
from qa_models.training.checkpoints.files import OpenCheckpoint
from qa_models.training.checkpoints.locating import MODEL_FOLDER
from search.report.html.page import REPORT, Section, open_search, replacing_section
from search.runs.folder import ENSEMBLE, SECTION, SUMMARY

SUBMISSIONS = {"test": "test_submission.csv", "dev": "dev_submission.csv"}


class Built(NamedTuple):
    summary: Summary
    replaced: Replaced | None
    has_test: bool


@without_trace()
def build(
    run: Path,
    corpus: Corpus,
    candidates: Sequence[OpenCheckpoint],
    max_models: int,
    method: Method | None = None,
    name_of: Callable[[Path, Path], str] = os.path.relpath,
    threshold: float | None = None,
) -> Built:
    """Submit `method`'s ensemble, or by default the one that cross-fitting supports.

    Nothing is replaced until everything has been computed, written and checked.
    """
    if (run / ENSEMBLE).exists() and not (run / ENSEMBLE).is_dir():
        raise InputError(f"{run / ENSEMBLE} is not a folder; move it away")
    open_search(run)  # the report needs its records, and a damaged one is best found at once
    changes = changed_data(run)
    with locked(run, ".ensemble.lock"), staging(run / ENSEMBLE) as new:
        say(f"Choosing among {len(candidates)} checkpoints.")
        headers = [candidate.header for candidate in candidates]
        longest = max(header.config.in_effect("longest_answer") for header in headers)
        selector = Selector(
            Pool(candidates),
            Evaluator(corpus, longest=longest),
            max_models,
            listed=method == "members",
            threshold=threshold,
            start=next((n for n, h in enumerate(headers) if not h.evaluation.questions), None),
        )
        choices, held_out = selector.choose(np.arange(len(corpus.dev))), cross_fit(selector)
        results = results_of(choices, held_out)
        method = method or supported(results)
        selection = choices.selections[method]
        chosen = [(w, TrainedModel.of(candidates[n], corpus)) for n, w in selection.weights.items()]
        members = [member for _, member in chosen]
        overlap = overlap_of(members, corpus)

        dev, test = corpus.inputs("dev"), corpus.inputs("test")
        mixture = selector.mixture(selection.weights)
        answers = {"dev": answers_of(mixture, dev, longest, selection.threshold)}
        files = {"dev": _submission(answers["dev"], dev)}
        if len(corpus.test):
            say(f"Answering {len(corpus.test):,} test questions with {len(chosen)} of them.")
            mixture = average((weight, member.on_test(corpus)) for weight, member in chosen)
            answers["test"] = answers_of(mixture, test, longest, selection.threshold)
            files["test"] = _submission(answers["test"], test)

        estimate, single = results[method].cross_fitted, results["single"].cross_fitted
        reliability = reliability_of(selector, held_out, method) if held_out else None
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
            longest_answer=longest,
            by_characters=dev.task.by_characters,
            dev_submission=all_scores(answers["dev"], dev.texts.answers),
            test=HeldOut.of(answers["test"], test) if corpus.test_is_labelled else None,
            questions=len(corpus.dev),
            dev=results[method].dev,
            cross_fitted=estimate.scores if estimate else None,
            best_single_cross_fitted=single.scores if single else None,
            cross_fitted_by=held_out.unit if held_out else None,
            methods=results,
            calibration_error=reliability.error if reliability else None,
            overlap=overlap,
            cautions=[*overlap_notes(overlap), *answering_starts(members), *changes],
        )
        section = section_of(summary, corpus, selector, choices, held_out, reliability)
        with writing(run / ENSEMBLE):
            _save(new / MODEL_FOLDER, chosen, summary, Calibrator(selector, selection).fitted())
            for name, content in files.items():
                write_whole(new / SUBMISSIONS[name], content)
            summary.write(new / SUMMARY)
            section.write(new / SECTION)
        open_model(str(new / MODEL_FOLDER))  # as qa-predict will
        return Built(summary, _put_in_place(new, run, section), has_test="test" in files)


def _save(
    folder: Path,
    members: Sequence[tuple[float, TrainedModel]],
    summary: Summary,
    calibration: Calibration,
) -> None:
    save_model(
        folder,
        members,
        threshold=summary.threshold,
        longest_answer=summary.longest_answer,
        calibration=calibration,
        scores=summary.cross_fitted or summary.dev,
        cross_fitted=bool(summary.cross_fitted),
        test_scores=summary.test.scores if summary.test else None,
    )


def _put_in_place(new: Path, run: Path, section: Section) -> Replaced | None:
    try:
        with replacing_section(run, section), writing(run / ENSEMBLE):
            return swap_in(new, run)
    except OSError as error:
        outcome = "is as it was" if new.exists() else "is the new one"
        message = f"cannot write {run / REPORT}: {error.strerror}. {run / ENSEMBLE} {outcome}"
        raise UnfinishedError(message) from error


def _submission(answers: Sequence[str], inputs: Inputs) -> bytes:
    return submission(dict(zip(inputs.texts.ids, answers, strict=True)), inputs.texts.ids)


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
