"""What a run records of the weights that its models start from."""

from collections.abc import Iterator

from qa_models.config import Config, listed
from qa_models.config.rules import ARCHITECTURE
from qa_models.errors import InputError
from qa_models.files.storage import Stored

STARTS = "starts"


class Start(Stored):
    """A fetched `start_from`. The weights are in one file, of which a run keeps a copy."""

    id: str  # a digest of its source
    revision: str | None = None  # the hub's commit
    has_head: bool  # whether it has been trained to answer
    parameters: int

    # Of an encoder.
    layers: int = 0
    width: int = 0
    layer_parameters: int = 0  # in each; 0 if its layers cannot be told apart

    # Of a word model.
    config: Config | None = None
    corpus: str | None = None  # the fingerprint of the one that it was trained on

    @property
    def file(self) -> str:
        return start_file(self.id)

    def describe(self, name: str) -> str:
        revision = f" at revision {self.revision}" if self.revision else ""
        warning = " It already answers questions: if it learned from dev's, scores will lean high."
        return f"Starting from {name}{revision}.{warning * self.has_head}"

    def answers_as(self, config: Config) -> bool:
        """Whether a model of this configuration can answer before any training."""
        return self.has_head and not config.dropped_layers

    def check(self, config: Config) -> None:
        """Refuse options that these weights cannot serve."""
        for objection in self._objections(config):
            raise InputError(f"{config.start_from} {objection}")

    def _objections(self, config: Config) -> Iterator[str]:
        if config.family != (family := "word" if self.config else "pretrained"):
            yield f"is of family={family}, and cannot start a model of family={config.family}"
        elif self.config:
            own = {k: v for k, v in self.config.differences(config).items() if k in ARCHITECTURE}
            if own:
                yield f"has {listed(own)}, which training it further cannot change"
        elif config.dropped_layers + config.frozen_layers >= self.layers:
            yield f"has {self.layers} layers, and dropped_layers and frozen_layers leave none"
        elif (config.frozen_layers or config.dropped_layers) and not self.layer_parameters:
            yield "has no separate layers for dropped_layers or frozen_layers"


def start_file(id: str) -> str:
    """Its path within a run, a saved model or the cache."""
    return f"{STARTS}/{id}.safetensors"


def recipe_key(name: str) -> str:
    """Among a run's recipes, that of training the word model `name` further."""
    return f"from {name}"
