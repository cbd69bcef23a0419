"""From options to the configuration that they describe, and to its data."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.calls.options import ModelOptions
from qa_models.config import Config, parsed
from qa_models.config.rules import DORMANT, FAMILY_OF, default, lacking
from qa_models.console import say
from qa_models.data.sources.in_memory import on_disk
from qa_models.errors import InputError
from qa_models.training.plan import BasePlan, recipe_in

if TYPE_CHECKING:
    from qa_models.config.start import Start
    from qa_models.data.corpus import Corpus
    from qa_models.data.sources.origin import Origin


def base_recipe(
    chosen: str | None, usual: str, start: str | None, earlier: BasePlan | None
) -> tuple[str, Config]:
    """What the settings change, with its key among a run's recipes."""
    if start is None:
        return chosen or usual, recipe_in(earlier, chosen or usual)
    from qa_models.training.checkpoints.locating import recipe_from

    return recipe_from(start, chosen, earlier)


def with_settings(config: Config, given: Mapping[str, str]) -> Config:
    """An option of the other family is refused even at its default value."""
    config = config.changed(given)
    for name in given:
        if FAMILY_OF.get(name, config.family) != config.family:
            raise InputError(f"{name} needs {lacking(name, config)}")
    return config


def refuse_idle(given: Mapping[str, str], configs: Iterable[Config]) -> None:
    """An option that was set in vain, as it has an effect in none of these configurations."""
    idle = {
        name: "" for name in given if name in DORMANT and parsed(name, given[name]) != default(name)
    }
    for config in configs:
        if not (idle := {name: need for name in idle if (need := lacking(name, config))}):
            return
    for name, need in idle.items():
        raise InputError(f"{name}={given[name]} needs {need}")


def open_data(
    options: ModelOptions, config: Config, start: "Start | None", run: Path
) -> "tuple[Corpus, Origin | None]":
    from qa_models.data.sources.opening import origin_of
    from qa_models.training.checkpoints.starts import corpus_for

    with on_disk(options.data) as data:
        corpus = corpus_for(config, start, data, options.vectors, run, options.dev_share)
    if options.vectors and config.start_from:
        say(f"--vectors is not read, as {config.start_from} needs none.")
    return corpus, origin_of(options.data, run) if isinstance(options.data, str) else None
