"""An encoder's layers, as `transformers` builds them. No code comes from a model's own files."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.utils import logging

from qa_models.errors import InputError

CONFIG, TOKENIZER, TOKENIZER_CONFIG = "config.json", "tokenizer.json", "tokenizer_config.json"
PREFIX = "network."  # of its weights' names in a model of ours
# The second gives two numbers for each token just as well, for the few that lack the first.
_HEADS = ("MODEL_FOR_QUESTION_ANSWERING_MAPPING", "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING")


def class_of(settings: Any) -> Any:
    """The class that puts an answering head on this architecture, if there is one."""
    tables = (getattr(transformers, name) for name in _HEADS)
    return next((table[type(settings)] for table in tables if type(settings) in table), None)


def settings_of(content: bytes, dropped_layers: int = 0, dropout: float | None = None) -> Any:
    """From `config.json`."""
    fields = json.loads(content)
    settings = transformers.CONFIG_MAPPING[fields["model_type"]].from_dict(fields)
    settings.num_labels = 2
    if dropped_layers:
        settings.num_hidden_layers -= dropped_layers
        if kinds := getattr(settings, "layer_types", None):
            settings.layer_types = kinds[:-dropped_layers]
    for name, value in settings.to_dict().items():
        if dropout is not None and "dropout" in name and type(value) in (int, float):
            # On attention's weights it would rule out the CPU's fused kernel.
            setattr(settings, name, 0.0 if "attention" in name else float(dropout))
    return settings


def load(settings: Any, weights: Mapping[str, Tensor] | str) -> tuple[Any, set[str]]:
    """From tensors or a folder. With it, the names of the weights that had to start at random."""
    kind = class_of(settings)
    source = (
        {"use_safetensors": True} if isinstance(weights, str) else {"state_dict": dict(weights)}
    )
    with quiet():
        network, report = kind.from_pretrained(
            weights if isinstance(weights, str) else None,
            config=settings,
            dtype=torch.float32,
            # Always named, or `config.json` could name a kernel to be fetched from the hub.
            attn_implementation="sdpa" if kind._supports_sdpa else "eager",
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **source,
        )
    return network, {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def save(network: Any, folder: Path) -> None:
    if type(network.config) not in transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING:
        kind = network.config.model_type
        raise InputError(f"transformers has no answering head for this kind of encoder ({kind})")
    with quiet():
        network.save_pretrained(folder)
    for weights in folder.glob("*.safetensors"):  # which come out readable by their owner alone
        shutil.copymode(folder / CONFIG, weights)


def outputs(
    network: Any, ids: Tensor, types: Tensor | None, mask: Tensor | None
) -> tuple[Tensor, Tensor]:
    """[B, T] -> start and end logits [B, 2, T], and the last layer's states [B, T, D]"""
    typed = {} if types is None else {"token_type_ids": types}
    output = network(
        input_ids=ids, attention_mask=mask, return_dict=True, output_hidden_states=True, **typed
    )
    if "logits" in output:
        return output.logits.mT, output.hidden_states[-1]
    return torch.stack([output.start_logits, output.end_logits], dim=1), output.hidden_states[-1]


class Unpadded(nn.Module):
    """`outputs` as a module, for texts that need no mask."""

    def __init__(self, network: Any, *, has_types: bool) -> None:
        super().__init__()
        self.network, self._has_types = network, has_types

    def forward(self, ids: Tensor, types: Tensor) -> tuple[Tensor, Tensor]:
        return outputs(self.network, ids, types if self._has_types else None, None)


def attend(network: Any, *, fused: bool) -> None:
    """Choose between two of the library's ways, if this architecture has both."""
    way = "sdpa" if fused and network._supports_sdpa else "eager"
    if way != network.config._attn_implementation:
        with quiet():
            network.set_attn_implementation(way)


def layers_of(network: Any) -> list[nn.Module]:
    """Bottom first. Empty if they are not a plain list, as where one layer is used many times."""
    lists = (module for module in network.base_model.modules() if isinstance(module, nn.ModuleList))
    return next((list(x) for x in lists if len(x) == network.config.num_hidden_layers), [])


def embeddings_of(network: Any) -> list[nn.Module]:
    """With DeBERTa's table of distances. Every layer reads that, so if it learned, the gradient
    would have to pass through the frozen ones.
    """
    tables = [getattr(network.base_model, "embeddings", network.get_input_embeddings())]
    parts = dict(getattr(network.base_model, "encoder", nn.Module()).named_children())
    names = ("rel_embeddings", "LayerNorm") if "rel_embeddings" in parts else ()
    return tables + [parts[name] for name in names if name in parts]


@contextmanager
def quiet() -> Iterator[None]:
    """It would report a new head as a fault, and draw a bar for every load."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
