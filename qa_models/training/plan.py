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
    data_name: str | None = None  # with no path, for a model card
    code: dict[str, str] = Field(default_factory=dict)  # as in `Code`: a record, and never run

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("format") not in (1, 2, 3, 4):
            return fields
        starts = {name: Start.model_validate(s) for name, s in fields.get("starts", {}).items()}
        return fields | {"format": FORMAT, "recipes": recipes_of(fields.get("edition", 1), starts)}

    def change_of_code(self, earlier: "BasePlan", file: str) -> str:
        """Models from before and after a change could not be compared."""
        names = [name for name, source in earlier.code.items() if self.code.get(name) != source]
        return f"another version of {names[0]}.py, whose text is in its {file}" if names else ""


class TrainingPlan(BasePlan):
    config: Config

    def check_continues(self, earlier: "TrainingPlan", folder: str) -> None:
        if earlier.source != self.source:
            cause = "on other data or vectors"
        elif differences := earlier.config.differences(self.config):
            cause = f"with {listed(differences)}"
        elif change := self.change_of_code(earlier, TRAINING_PLAN):
            cause = f"with {change}"
        else:
            return
        raise InputError(f"{folder} was trained {cause}; choose another --out")


def recipe_in(earlier: BasePlan | None, name: str) -> Config:
    """As the `earlier` run has it, if it does."""
    return (earlier and earlier.recipes.get(name)) or recipe(name)
