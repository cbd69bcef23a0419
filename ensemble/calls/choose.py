"""From the options of `qa-ensemble` to an ensemble in its run."""

from typing import TYPE_CHECKING, Literal

from qa_models.calls.options import CallOptions, OwnCode, Positive, Text
from qa_models.config.code import Code
from qa_models.errors import InputError

if TYPE_CHECKING:
    from ensemble.build import Built
    from ensemble.selection.methods import Method

TOP, MAX_MODELS = 100, 8


class EnsembleOptions(CallOptions):
    runs: tuple[Text, ...] = ()
    top: Positive | None = None
    max_models: Positive | None = None
    method: Literal["greedy", "top-k", "single"] | None = None
    members: tuple[Text, ...] = ()
    threshold: float | None = None
    code: OwnCode = Code()


def choose(options: EnsembleOptions) -> tuple[Built, str]:
    """With the first run as the user knows it."""
    members = options.members
    if members and (options.top or options.max_models or options.method):
        raise InputError(
            "--members is the whole choice; leave out --top, --max-models and --method"
        )
    if members and options.runs[1:]:
        raise InputError("with --members, name one RUN, and members of others by their paths")

    from ensemble.build import build
    from ensemble.remote import Runs
    from ensemble.selection.candidates import default_run, gather, gather_listed

    with Runs(options.runs or [str(default_run(members))]) as runs, options.code.in_use():
        first = runs.folders[0]
        method: Method | None
        if members:
            corpus, candidates = gather_listed(first, members)
            most, method = len(members), "members"
        else:
            corpus, candidates = gather(runs.folders, options.top or TOP)
            most, method = options.max_models or MAX_MODELS, options.method
        options.code.only(name for each in candidates for name in each.header.config.own_layers)
        built = build(first, corpus, candidates, most, method, runs.name_of, options.threshold)
        runs.store_ensemble(built.replaced)
    return built, runs.first
