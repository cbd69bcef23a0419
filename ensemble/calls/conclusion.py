"""What a user is told of a new ensemble."""

from functools import partial
from typing import TextIO

from ensemble.build import SUBMISSIONS, Built
from ensemble.replacing import Replaced
from ensemble.report.summary import Summary
from ensemble.selection.results import CAVEAT, HEADINGS, LABELS, RULE, abstention, explanation
from qa_models.console import PLAIN, show, table
from qa_models.evaluation.scoring import described
from qa_models.training.checkpoints.locating import MODEL_FOLDER
from search.report.html.page import REPORT
from search.runs.folder import ENSEMBLE


def conclude(built: Built, first: str, file: TextIO) -> None:
    """`first` is the run that holds it."""
    tell = partial(print, file=file)
    _scores(built.summary, file)
    folder = f"{first}/{ENSEMBLE}"
    if built.has_test:
        tell(f"Submissions: {folder}/{SUBMISSIONS['test']} and {folder}/{SUBMISSIONS['dev']}")
    else:
        tell(f"There is no test file. Dev answers: {folder}/{SUBMISSIONS['dev']}")
    tell(f"Report: {first}/{REPORT}\nModel, for qa-predict: {folder}/{MODEL_FOLDER}")
    if built.replaced:
        place = f"{first}/{built.replaced.folder.name}"
        tell(f"The earlier ensemble is kept in {place}.{_against(built.replaced, built.summary)}")
        if built.replaced.summary and built.replaced.summary.test:
            tell("Test has scored that one too. Choose by dev, or test is no longer held out.")
    for caution in built.summary.cautions:
        tell(caution)


def _against(replaced: Replaced, new: Summary) -> str:
    if not (replaced.summary and replaced.summary.cross_fitted and new.cross_fitted):
        return ""
    before, now = replaced.summary.cross_fitted["f1"], new.cross_fitted["f1"]
    verdict = " It was the better of the two." * (round(before, 2) > round(now, 2))
    return f" Its cross-fitted F1 was {before:.2f}, and this one's is {now:.2f}.{verdict}"


def _scores(summary: Summary, file: TextIO) -> None:
    tell = partial(print, file=file)

    dev, unit = "Demo dev" if summary.demo else "Dev", " by characters" * summary.by_characters
    tell(f"{dev} scores{unit} on {summary.questions:,} questions:")
    show(table(HEADINGS, (r.row(method) for method, r in summary.methods.items()), **PLAIN), file)
    tell(explanation(summary.cross_fitted_by), RULE, CAVEAT, sep="\n")
    tell(f"\nSubmitted: the {LABELS[summary.method]}, {abstention(summary.threshold)}")
    for member in summary.members:
        tell(
            f"  {member.weight:.2f} x {member.checkpoint}: {member.epochs:.2f} epochs, "
            f"tuned F1 {member.tuned_f1:.2f}"
        )
    if summary.by_characters and summary.dev_submission:
        tell(f"On dev, by SQuAD's script: {described(summary.dev_submission)}")
    if summary.calibration_error:
        tell(summary.calibration_error)
    if summary.test:
        tell(summary.test)
