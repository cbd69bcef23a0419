"""Settling what a command leaves open: the starts, the encoders, and what a trial needs."""

from collections.abc import Callable
from pathlib import Path

from qa_models.cli.command import say
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.errors import InputError
from qa_models.models.start import StartFile
from qa_models.training.needs import Needs, needs_of
from qa_models.training.starts import fetch_start, open_start
from search.ablation.design import one_factor_changes
from search.costs import EXPLORATION_SHARE, Cost
from search.limits import Limits
from search.plan import Request
from search.spaces.encoders import affordable
from search.spaces.searched import Space

USUAL_SECONDS = 3600  # to choose encoders for, if there is no --time

Starts = dict[str, StartFile]  # by `start_from`
Measure = Callable[[list[Config], Starts], list[Cost]]


def open_starts(request: Request, run: Path, earlier: Request | None) -> tuple[Request, Starts]:
    """Fetch all that the space names, and refuse any that it cannot use."""
    names, known = request.space_at(1).start_names(), earlier.starts if earlier else {}
    starts = {name: open_start(name, run, known) for name in names}
    request = request.model_copy(update={"starts": {n: s.record for n, s in starts.items()}})
    if isinstance(space := request.space_at(1), Space):
        for name in names:
            space.config(space.completed({"start_from": name}))
    if len({start.corpus for start in request.starts.values()}) > 1:
        raise InputError(f"{' and '.join(names)} were not trained with the same word vectors")
    return request, starts


def with_encoders(
    request: Request, starts: Starts, corpus: Corpus, limits: Limits, measure: Measure
) -> tuple[Request, Starts]:
    """Of those that this machine can afford, by timing them."""
    fetched, seconds = dict(starts), (1 - EXPLORATION_SHARE) * (limits.seconds or USUAL_SECONDS)

    def reach(name: str) -> float | None:
        config = request.requested.changed({"start_from": name}).fitted_to(corpus.profile)
        try:
            fetched[name] = fetched.get(name) or fetch_start(name)
            fetched[name].record.check(config)
        except InputError as error:
            say(f"Passing over an encoder: {error}")
            return None
        (cost,) = measure([config], fetched)
        return (seconds - cost.evaluation) / cost.epoch * len(corpus.train)

    names = affordable(reach, request.requested.epochs * len(corpus.train))
    return request.among({n: fetched[n].record for n in names}), {n: fetched[n] for n in names}


def largest_needs(request: Request, corpus: Corpus) -> Needs:
    """Among the recipes, or among the first cells and each change of one option."""
    if isinstance(space := request.space_at(1), Space):
        cells = space.known_good()
        cells += [changed for cell in cells[:1] for _, changed in one_factor_changes(space, cell)]
        configs = [space.config(cell) for cell in cells] or [space.base]
    else:
        configs = space.configs()
    needs = (needs_of(config, request.start_of(config), corpus) for config in configs)
    return Needs(*map(max, zip(*needs, strict=True)))
