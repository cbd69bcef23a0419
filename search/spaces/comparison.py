"""A space to go through: whole recipes, each once for every seed."""

from collections.abc import Mapping
from dataclasses import dataclass

from qa_models.config import Config
from qa_models.errors import InputError
from search.spaces.axes import Options


@dataclass(frozen=True)
class Comparison:
    recipes: Mapping[str, Config]
    settings: Mapping[str, object]  # for every recipe that has the part they set
    columns = ("recipe", "seed")

    @property
    def base(self) -> Config:
        return self.config({"recipe": next(iter(self.recipes))})

    def config(self, point: Options) -> Config:
        name = str(point["recipe"])
        seed = {"seed": point["seed"]} if "seed" in point else {}
        try:
            return self.recipes[name].changed({**self.settings, **seed}, where_apt=True)
        except InputError as error:
            raise InputError(f"for recipe {name}: {error}") from None

    def start_names(self) -> list[str]:
        return []

    def points(self, seeds: int) -> list[Options]:
        """Seed by seed, so that a run cut short still compares like with like."""
        first = self.base.seed
        return [
            {"recipe": name, "seed": (first + more) % 2**32}
            for more in range(seeds)
            for name in self.recipes
        ]

    def configs(self) -> list[Config]:
        """Of the first seed. Settings that one recipe cannot take are refused here."""
        return [self.config(point) for point in self.points(seeds=1)]
