"""From a search's options to what they ask for: a request, and its limits."""

from pathlib import Path
from typing import Any

from qa_models.calls.options import start_named
from qa_models.calls.settings import base_recipe, refuse_idle, with_settings
from qa_models.config import Config
from qa_models.config.options.fields import spelled
from qa_models.errors import InputError
from qa_models.training.plan import recipe_in
from search.calls.options import SearchOptions
from search.runs.limits import Limits
from search.runs.plan import Request
from search.spaces.comparison import Comparison
from search.spaces.definition import BUILT_IN, Definition, definition_of, locate, read_definition
from search.spaces.search_space import Space

DEFAULT_TRIALS = 20


def request_of(options: SearchOptions, earlier: Request | None = None) -> Request:
    """All but `source`, so that a mistake is found before the data is prepared. Recipes and
    built-in spaces mean what they did when the `earlier` run began.
    """
    given, space = options.settings, options.space_name
    if isinstance(options.space, dict):
        path = Path(space)
        definition = definition_of(options.space, space)
    else:
        definition = read_definition(path := locate(space))
    built_in = space in BUILT_IN
    if earlier and built_in and earlier.space == space:
        definition = earlier.definition
    if space == "pretrained" and options.confirm:
        definition = definition.model_copy(update={"finalists": 0})  # the study takes their time
    own = {name: spelled(value) for name, value in definition.set.items()}
    fixed = [name for name in definition.vary if name in given]
    fields: dict[str, Any] = {"fixed": fixed, "settings": own | given}
    if definition.compare:
        if options.base:
            raise InputError(
                f"--space {space} runs its own recipes; leave --base out, or use --set"
            )
        if start_named(own | given) or "pretrained" in definition.compare:
            raise InputError(
                f"--space {space} compares recipes from random weights; to compare starts, make "
                "start_from an axis"
            )
        if options.confirm:
            raise InputError("--confirm is for a search's winner; to repeat recipes, use --seeds")
        recipes = {name: recipe_in(earlier, name) for name in definition.compare}
        base = Comparison(recipes, own | given).configs()[0]
    else:
        if options.seeds:
            raise InputError("--seeds is for --space papers; use --seed to change a search's seed")
        recipes, base = _base(options, definition, own | given, earlier)
        if options.confirm and len(fixed) == len(definition.vary):
            raise InputError("--set fixes every axis, so --confirm has nothing to change")
        if options.confirm and definition.finalists:
            raise InputError(
                f"--space {space} spends its time on finalists; "
                "use --confirm with a space that has none"
            )
        try:
            if not built_in and not earlier:  # a built-in one leaves out what its base lacks
                Space.around(base, definition).check()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    name = space if built_in else path.name
    request = Request(
        space=name,
        definition=definition,
        seed=base.seed,
        requested=base,
        source="",
        recipes=recipes,
        data_name=options.data_name,
        **fields,
    )
    if not earlier and isinstance(searched := request.space_at(1), Space):
        # To fix an axis is a reason of its own.
        refuse_idle({k: v for k, v in (own | given).items() if k not in fixed}, searched.sample())
    return request.model_copy(update={"code": options.code.only(request.own_layers).sources})


def _base(
    options: SearchOptions,
    definition: Definition,
    given: dict[str, str],
    earlier: Request | None,
) -> tuple[dict[str, Config], Config]:
    """The recipe for the run to carry, and what the settings make of it."""
    axis = definition.vary.get("start_from")
    start = start_named(given) or next(filter(None, axis.choices if axis else ()), None)
    named = definition.base if "base" in definition.model_fields_set else None
    chosen = options.base or (None if named == "pretrained" else named)
    key, config = base_recipe(chosen, definition.base, str(start) if start else None, earlier)
    started = config.changed({"start_from": start}) if start else config
    return {key: config}, with_settings(started, given)


def limits_of(options: SearchOptions, request: Request) -> Limits:
    unlimited = options.time or request.definition.compare
    return Limits(
        trials=options.trials or (None if unlimited else DEFAULT_TRIALS),
        trials_given=bool(options.trials),
        seeds=options.seeds or 1,
        confirm=options.confirm or 0,
        seconds=options.time,
        fit_epochs="epochs" not in options.settings | request.definition.set,
        keep=options.keep,
        choose_encoders=request.space == "pretrained"
        and not options.confirm
        and request.requested.family == "pretrained"
        and "start_from" not in options.settings,
    )
