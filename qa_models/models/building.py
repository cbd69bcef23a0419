"""From a configuration to a model of its family, and to what that model will weigh."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.models.family import Model
from qa_models.models.pretrained.edges import SLOTS
from qa_models.models.start import StartFile
from qa_models.models.word.model import Reader


def build(
    config: Config,
    vector_size: int,
    start: StartFile | None = None,
    learned: Mapping[str, Tensor] | None = None,
) -> Model:
    """With the `learned` weights, or else those of its start, or else random ones."""
    if config.family == "pretrained":
        from qa_models.models.pretrained.model import Encoder  # a word model needs no transformers

        assert start is not None
        return Encoder(config, start, learned or {})
    model = Reader(config, vector_size)
    if weights := learned or (start and start.weights()):
        model.load(weights)
    return model


class Size(NamedTuple):
    learning: int  # parameters
    frozen: int


def size_of(config: Config, vector_size: int, start: Start | None) -> Size:
    """Without loading anything."""
    if config.family == "word":
        with torch.device("cpu" if config.own_layers else "meta"):
            return Size(sum(w.numel() for w in Reader(config, vector_size).parameters()), 0)
    assert start is not None
    kept = start.parameters - config.dropped_layers * start.layer_parameters
    kept += config.inner_edges * 2 * SLOTS * (start.width + 1)
    embeddings = start.parameters - start.layers * start.layer_parameters
    frozen = config.frozen_layers * start.layer_parameters
    frozen += embeddings if config.frozen_embeddings and start.layer_parameters else 0
    return Size(kept - frozen, frozen)


def footprint(config: Config, start: Start | None) -> int:
    """What a word costs in a step's memory, as the width of four blocks that cost so."""
    if config.family == "pretrained":
        assert start is not None
        layers = start.layers - config.dropped_layers - config.frozen_layers
        return max(start.width // 2, layers * start.width // 8)
    stacks = config.stacks[:2] if config.layout == "bidaf" else config.stacks  # without the head
    widths = [stack.width or config.width for stack in stacks for _ in range(stack.layers)]
    recurrent = not all(stack.is_of_blocks for stack in stacks)  # oneDNN's workspace is large
    return max(config.width * (1 + recurrent), *widths, sum(widths) // 4)
