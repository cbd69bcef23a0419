"""Choose an ensemble on dev and write the submission."""

import argparse
from typing import TYPE_CHECKING

from qa_models.cli.command import DONE, Parser, positive, run
from qa_models.cli.options import add_threshold_options
from qa_models.console import PLAIN, show, table
from qa_models.errors import InputError
from qa_models.training.plan import RUNS

if TYPE_CHECKING:
    from ensemble.replacing import Replaced
    from ensemble.report.summary import Summary
    from ensemble.selection.methods import Method

TOP, MAX_MODELS = 100, 8


def main() -> None:
    parser = Parser("qa-ensemble", __doc__)
    add = parser.add_argument
    add(
        "runs",
        nargs="*",
        metavar="RUN",
        help="folders of qa-search or qa-train, or runs in a bucket; the result goes into the "
        f"first (default: the newest search in {RUNS}/)",
    )
    add("--top", type=positive, metavar="K", help=f"best checkpoints to try (default: {TOP})")
    add("--max-models", type=positive, metavar="N", help=f"members (default: {MAX_MODELS})")
    add(
        "--method",
        choices=["greedy", "top-k", "single"],
        help="what to submit (default: an ensemble if it clearly leads, or else the single model)",
    )
    add(
        "--members",
        nargs="+",
        action="extend",
        metavar="MEMBER",
        help="average these with equal weights: trial numbers, checkpoints or their folders",
    )
    add_threshold_options(parser)
    run(parser, _ensemble)


def _ensemble(arguments: argparse.Namespace) -> int:
    members = arguments.members or []
    if members and (arguments.top or arguments.max_models or arguments.method):
        raise InputError(
            "--members is the whole choice; leave out --top, --max-models and --method"
        )
    if members and arguments.runs[1:]:
        raise InputError("with --members, name one RUN, and members of others by their paths")

    from ensemble.build import SUBMISSIONS, build
    from ensemble.remote import Runs
    from ensemble.selection.candidates import default_run, gather, gather_listed
    from qa_models.training.checkpoints.locating import MODEL_FOLDER
    from search.report.html.page import REPORT
    from search.runs.folder import ENSEMBLE

    with Runs(arguments.runs or [str(default_run(members))]) as runs:
        first = runs.folders[0]
        method: Method | None
        if members:
            corpus, candidates = gather_listed(first, members)
            most, method = len(members), "members"
        else:
            corpus, candidates = gather(runs.folders, arguments.top or TOP)
            most, method = arguments.max_models or MAX_MODELS, arguments.method
        built = build(first, corpus, candidates, most, method, runs.name_of, arguments.threshold)
        runs.store_ensemble(built.replaced)

    _show(built.summary)
    folder = f"{runs.first}/{ENSEMBLE}"
    if len(corpus.test):
        print(f"Submissions: {folder}/{SUBMISSIONS['test']} and {folder}/{SUBMISSIONS['dev']}")
    else:
        print(f"There is no test file. Dev answers: {folder}/{SUBMISSIONS['dev']}")
    print(f"Report: {runs.first}/{REPORT}\nModel, for qa-predict: {folder}/{MODEL_FOLDER}")
    if built.replaced:
        place = f"{runs.first}/{built.replaced.folder.name}"
        print(f"The earlier ensemble is kept in {place}.{_against(built.replaced, built.summary)}")
        if built.replaced.summary and built.replaced.summary.test:
            print("Test has scored that one too. Choose by dev, or test is no longer held out.")
    for caution in built.summary.cautions:
        print(caution)
    return DONE


def _against(replaced: Replaced, new: Summary) -> str:
    if not (replaced.summary and replaced.summary.cross_fitted and new.cross_fitted):
        return ""
    before, now = replaced.summary.cross_fitted["f1"], new.cross_fitted["f1"]
    verdict = " It was the better of the two." * (round(before, 2) > round(now, 2))
    return f" Its cross-fitted F1 was {before:.2f}, and this one's is {now:.2f}.{verdict}"


def _show(summary: Summary) -> None:
    from ensemble.selection.results import CAVEAT, HEADINGS, LABELS, RULE, abstention, explanation
    from qa_models.evaluation.scoring import described

    dev, unit = "Demo dev" if summary.demo else "Dev", " by characters" * summary.by_characters
    print(f"{dev} scores{unit} on {summary.questions:,} questions:")
    show(table(HEADINGS, (r.row(method) for method, r in summary.methods.items()), **PLAIN))
    print(explanation(summary.cross_fitted_by), RULE, CAVEAT, sep="\n")
    print(f"\nSubmitted: the {LABELS[summary.method]}, {abstention(summary.threshold)}")
    for member in summary.members:
        print(
            f"  {member.weight:.2f} x {member.checkpoint}: {member.epochs:.2f} epochs, "
            f"tuned F1 {member.tuned_f1:.2f}"
        )
    if summary.by_characters and summary.dev_submission:
        print(f"On dev, by SQuAD's script: {described(summary.dev_submission)}")
    if summary.test:
        print(summary.test)
