"""A pretrained encoder under an answering head."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from qa_models.config import Config
from qa_models.data.corpus import Floats, Inputs
from qa_models.errors import InputError
from qa_models.models.family import IMPOSSIBLE, BatchSpec, Independent, Model, Read
from qa_models.models.pretrained.answering import in_batches
from qa_models.models.pretrained.batches import Batch, make_batch, training_rows
from qa_models.models.pretrained.edges import SLOTS, Edges, Refined
from qa_models.models.pretrained.huggingface import network
from qa_models.models.pretrained.huggingface.subwords import Context, Subwords
from qa_models.models.start import StartFile
from qa_models.runtime.linear import Linear

_REPLAYABLE = {"bert", "roberta", "xlm-roberta", "distilbert"}  # `benchmarks.gpu` checks these


class _Norm(nn.LayerNorm):
    """Under a CPU's autocast it hands on bfloat16, so that the residual stream, the mask and the
    softmax are not converted back and forth. Given bfloat16, torch gets its own gradients wrong.
    """

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_autocast_enabled("cpu"):
            return super().forward(x.float()).bfloat16()
        return super().forward(x)


_QUICKER: dict[type, type] = {nn.Linear: Linear, nn.LayerNorm: _Norm}


class Encoder(Model):
    """`learned` takes the place of the start's weights. Without it, a missing head is random."""

    def __init__(self, config: Config, start: StartFile, learned: Mapping[str, Tensor]) -> None:
        super().__init__()
        files, record = start.files(), start.record
        settings = network.settings_of(files[network.CONFIG], config.dropped_layers, config.dropout)
        weights = {
            k.removeprefix(network.PREFIX): w for k, w in {**start.weights(), **learned}.items()
        }
        self.network, new = network.load(settings, weights)
        if learned and new:
            raise InputError(f"{start.path} does not fit its checkpoint, which lacks {min(new)}")
        self.edges, self.passages = None, config.passages
        if config.inner_edges:
            self.edges = Edges(record.width)
            self.edges.load_state_dict(
                {k: weights.get(f"edges.{k}", w) for k, w in self.edges.state_dict().items()}
            )
        self._start, self._subwords = start, Subwords(files, settings)
        self._contexts: dict[int, Context] = {}  # of the training split, as they are met
        self._int8: nn.Module | None = None

        frozen = network.layers_of(self.network)[: config.frozen_layers]
        for part in [*frozen, *config.frozen_embeddings * network.embeddings_of(self.network)]:
            part.requires_grad_(False)
        for layer in self.network.modules():
            layer.__class__ = _QUICKER.get(type(layer), type(layer))
        if settings.model_type == "deberta-v2":
            from qa_models.models.pretrained.huggingface.deberta import quicken

            quicken(self.network)
        self.replayable = settings.model_type in _REPLAYABLE
        # Narrow encoders stand higher rates, and deep ones need lower.
        self.rate_factor = min(20, (768 / record.width) ** 1.5) * min(1, 12 / record.layers)
        self.train()

    def batch(self, spec: BatchSpec) -> Batch:
        split, numbers = spec.inputs.split, spec.inputs.split.context_of[spec.questions]
        new = list({number for number in numbers.tolist() if number not in self._contexts})
        cut = self._subwords.contexts(split, spec.inputs.texts.contexts, new)
        self._contexts.update(zip(new, cut, strict=True))
        rows = training_rows(self._subwords, spec, [self._contexts[n] for n in numbers])
        return make_batch(self._subwords.frame, rows)

    def spans(self, batch: Batch) -> Independent:
        if self._int8:
            logits, states = self._int8(batch.ids, batch.types, batch.mask)
        else:
            # Torch's fused kernel takes five times as long to learn in a CPU's bfloat16.
            fused = not (self.training and torch.is_autocast_enabled("cpu"))
            network.attend(self.network, fused=fused)
            ids = batch.ids.masked_fill(~batch.mask, self._subwords.padding)
            types = batch.types if self._subwords.has_types else None
            logits, states = network.outputs(self.network, ids, types, batch.mask)
        logits = logits.float().masked_fill(~batch.pointable[:, None], IMPOSSIBLE)
        if self.edges is None:
            return Independent(logits.log_softmax(dim=-1))
        return Refined(logits.log_softmax(dim=-1), self.edges(states, batch.widths), batch.slots)

    def probabilities(self, read: Read, inputs: Inputs, tokens: int) -> Floats:
        return in_batches(read, self._subwords, inputs, tokens, SLOTS if self.edges else 1)

    def quantize(self) -> None:
        from qa_models.models.pretrained.int8 import SAMPLE, Int8

        network.attend(self.cpu().network, fused=True)
        unpadded = network.Unpadded(self.network, has_types=self._subwords.has_types)
        ids, types = (torch.tensor([each]) for each in self._subwords.framed(*SAMPLE))
        self._int8 = Int8(unpadded, (ids, types), self.network.config.to_json_string())
        del self.network

    def save_for_transformers(self, folder: Path) -> None:
        """With its tokenizer, and without `edges`, for which the library has no place."""
        network.save(self.network, folder)
        for name, content in self._start.files().items():
            if name != network.CONFIG:
                (folder / Path(name).name).write_bytes(content)

    def as_start(self, id: str) -> StartFile:
        """As it is now, for other models to begin with."""
        weights, settings = self.state_dict(), self.network.config
        changes = {
            "id": id,
            "revision": None,
            "has_head": True,
            "layers": settings.num_hidden_layers,
            "parameters": sum(weight.numel() for weight in self.parameters()),
        }
        files = self._start.files() | {network.CONFIG: settings.to_json_string().encode()}
        return StartFile.write(self._start.record.model_copy(update=changes), weights, files)
