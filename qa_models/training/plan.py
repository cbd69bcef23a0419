"""What a run records of its command, so that a later one can be checked and can go on from it."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from qa_models.config import Config, listed
from qa_models.config.migration import recipes_of
from qa_models.config.recipes import recipe
from qa_models.config.start import Start
from qa_models.data.sources.origin import Origin
from qa_models.errors import InputError
from qa_models.files.storage import FORMAT, Stored

TRAINING_PLAN = "train.json"
RUNS = Path("runs")  # where a run goes by default


class BasePlan(Stored):
    """What the plans of `qa-train` and of a search share."""

    source: str  # digest of the data and vector files
    starts: dict[str, Start] = Field(default_factory=dict)  # by `start_from`, once fetched
    recipes: dict[str, Config] = Field(default_factory=dict)  # as they were when the run began
    origin: Origin | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("format") not in (1, 2, 3, 4):
            return fields
        starts = {name: Start.model_validate(s) for name, s in fields.get("starts", {}).items()}
        return fields | {"format": FORMAT, "recipes": recipes_of(fields.get("edition", 1), starts)}


class TrainingPlan(BasePlan):
    config: Config

    def check_continues(self, earlier: "TrainingPlan", folder: str) -> None:
        if earlier.source != self.source:
            cause = "on other data or vectors"
        elif differences := earlier.config.differences(self.config):
            cause = f"with {listed(differences)}"
        else:
            return
        raise InputError(f"{folder} was trained {cause}; choose another --out")


def recipe_in(earlier: BasePlan | None, name: str) -> Config:
    """As the `earlier` run has it, if it does."""
    return (earlier and earlier.recipes.get(name)) or recipe(name)
