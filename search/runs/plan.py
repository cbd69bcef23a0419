"""`run.json`: what a run was asked to do, and what it settled on."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, model_validator

from qa_models.config import Config, listed
from qa_models.config.options.auto_values import Profile
from qa_models.config.options.model import ENCODER_FIELDS, is_own
from qa_models.config.start import Start
from qa_models.data.sources.origin import Origin
from qa_models.errors import InputError
from qa_models.training.plan import BasePlan, recipe_in
from search.spaces.axes import Axis
from search.spaces.comparison import Comparison
from search.spaces.definition import BUILT_IN, Definition, read_definition
from search.spaces.search_space import Space

if TYPE_CHECKING:
    from qa_models.data.corpus import Corpus

PLAN = "run.json"


class Request(BasePlan):
    """What makes two commands the same search."""

    space: str  # a built-in one's name, or a file's
    definition: Definition
    seed: int
    fixed: list[str]  # axes taken out of the space by --set
    requested: Config  # the base recipe with the command line's settings
    settings: dict[str, str] = Field(default_factory=dict)  # the space's `set`, and `--set`
    profile: Profile | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_name_alone(cls, fields: Any) -> Any:
        """A run from before 0.3 names a built-in space and does not hold it."""
        lacks = isinstance(fields, dict) and "definition" not in fields
        if lacks and (path := BUILT_IN.get(str(fields.get("space")))):
            return fields | {"definition": read_definition(path)}
        return fields

    def space_at(self, epochs: float) -> Space | Comparison:
        if self.definition.compare:
            recipes = {name: recipe_in(self, name) for name in self.definition.compare}
            return Comparison(recipes, self.settings | {"epochs": epochs})
        # The batch suits the whole schedule, so that a shorter trial is as fast as it was timed.
        whole = self.requested.fitted_to(self.profile) if self.profile else self.requested
        base = self.requested.changed({"epochs": epochs, "batch_size": whole.batch_size})
        space = Space.around(base, self.definition, self.fixed)
        return replace(space, starts=self.starts, chosen=self.settings, profile=self.profile)

    @property
    def own_layers(self) -> list[str]:
        """Those of a user's that any trial may have."""
        space = self.space_at(1)
        if isinstance(space, Comparison):
            return sorted({name for config in space.configs() for name in config.own_layers})
        chosen = (
            c for name in ENCODER_FIELDS if name in space.axes for c in space.axes[name].choices
        )
        return sorted({*space.base.own_layers, *filter(is_own, map(str, chosen))})

    def on(self, corpus: Corpus, origin: Origin | None) -> Self:
        data = {"source": corpus.manifest.source, "profile": corpus.profile, "origin": origin}
        return self.model_copy(update=data)

    def start_of(self, config: Config) -> Start | None:
        return self.starts[config.start_from] if config.start_from else None

    def among(self, starts: dict[str, Start], settings: dict[str, int]) -> Self:
        """With these encoders as an axis, and the first in the base with its `settings`. A later
        start of the run reads its command against this definition, and so makes no choice.
        """
        first, axis = {"start_from": next(iter(starts)), **settings}, Axis(choices=tuple(starts))
        definition = self.definition.model_copy(
            update={
                "set": self.definition.set | first,
                "vary": {"start_from": axis} | self.definition.vary,
            }
        )
        changes = {"definition": definition, "requested": self.requested.changed(first)}
        return self.model_copy(update=changes | {"starts": starts})

    def check_continues(self, earlier: Request, folder: str) -> None:
        differences = earlier.requested.differences(self.requested)
        ours, theirs = self.space_at(1), earlier.space_at(1)
        if self.source != earlier.source:
            cause = "other data or vectors"
        elif change := self._change_of_space(earlier):
            cause = f"another space, {earlier.space}, which differs in {change}"
        elif set(self.fixed) != set(earlier.fixed):
            cause = f"{', '.join(earlier.fixed) or 'no axis'} fixed"
        elif differences:
            cause = listed(differences)
        elif (
            isinstance(ours, Comparison)
            and isinstance(theirs, Comparison)
            and ours.configs() != theirs.configs()
        ):
            cause = listed(earlier.settings) or "no option set"
        elif not (cause := self.change_of_code(earlier, PLAN)):
            return
        raise InputError(f"{folder} holds a search with {cause}; choose another --out")

    def _change_of_space(self, earlier: Request) -> str | None:
        """A space counts by what it varies, not by its name."""
        ours, theirs = (
            {key: getattr(d, key) for key in ("compare", "include_base", "finalists")} | d.vary
            for d in (self.definition, earlier.definition)
        )
        return next((key for key in ours | theirs if ours.get(key) != theirs.get(key)), None)


class Confirmation(BaseModel):
    winner: int  # a trial's number
    seeds: int
    trials: int  # that the search was allowed when the study began


class Plan(Request):
    epochs: float  # of each trial of the search; fewer than requested for --time or for finalists
    fingerprint: str  # of the prepared corpus
    demo: bool
    versions: dict[str, str]
    notes: list[str] = Field(default_factory=list)  # on the data
    seconds: float = 0  # spent so far, over every start
    keep: int | None = None  # checkpoints; all of them in a run from before 0.3
    confirmation: Confirmation | None = None

    def fresh_seeds(self, count: int) -> list[int]:
        """Not the search's own, on which its winners were picked partly for their luck."""
        return [(self.seed + more) % 2**32 for more in range(1, count + 1)]
