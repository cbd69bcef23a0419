"""A space to go through: whole recipes, each once for every seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qa_models.config import Config
from qa_models.config.recipes import EDITION, recipe
from qa_models.errors import InputError
from search.spaces.axes import Options


@dataclass(frozen=True)
class Recipes:
    names: Sequence[str]
    settings: Mapping[str, object]  # for every recipe that has the part they set
    edition: int = EDITION
    columns = ("recipe", "seed")

    @property
    def base(self) -> Config:
        return self.config({"recipe": self.names[0]})

    def config(self, cell: Options) -> Config:
        name = str(cell["recipe"])
        seed = {"seed": cell["seed"]} if "seed" in cell else {}
        try:
            return recipe(name, self.edition).changed({**self.settings, **seed}, where_apt=True)
        except InputError as error:
            raise InputError(f"for recipe {name}: {error}") from None

    def start_names(self) -> list[str]:
        return []

    def cells(self, seeds: int) -> list[Options]:
        """Seed by seed, so that a run cut short still compares like with like."""
        first = self.base.seed
        return [
            {"recipe": name, "seed": (first + more) % 2**32}
            for more in range(seeds)
            for name in self.names
        ]

    def configs(self) -> list[Config]:
        """Of the first seed. Settings that one recipe cannot take are refused here."""
        return [self.config(cell) for cell in self.cells(seeds=1)]
