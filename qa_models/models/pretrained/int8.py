"""An encoder's linear layers in 8-bit integers, with all of it run by ONNX Runtime.

Shapes: B texts, T tokens, D model width, I and O a layer's inputs and outputs.
"""

import hashlib
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qa_models.console import say
from qa_models.data.corpus import Floats
from qa_models.environment import without_trace
from qa_models.errors import InputError
from qa_models.files.storage import Stored, cache_folder
from qa_models.files.tensors import TensorFile, write_tensors

_METHOD = 1  # raise it when the same weights would be converted differently
_LARGEST = 63  # of a weight; above it, processors without VNNI overflow as they add two products
_OPSET = 23  # the first with Attention

# The channels that run large do so on any text, so one passage is enough to find them.
SAMPLE = (
    "When did the council of the old harbour town vote to rebuild its bridge?",
    "The bridge, built of oak in 1742 by Flemish carpenters, was swept away by a flood on 3 March "
    "1891. After years of dispute (and two lawsuits), the council voted in 1904 to rebuild it in "
    "steel, at a cost of $85,000. Engineers say that it now carries about 40% of the region's "
    "traffic; however, heavy lorries must use the tunnel, because vibration weakens the piers.",
)


class Int8(nn.Module):
    """Takes the place of `network`, which maps ids and types [B, T] to logits [B, 2, T] and states
    [B, T, D]. Each text is run alone, so it has no padding and is rounded as it would be in any
    batch. `sample` is one text's ids and types.
    """

    def __init__(self, network: nn.Module, sample: tuple[Tensor, Tensor], label: str) -> None:
        super().__init__()
        self._threads = torch.get_num_threads()
        with without_trace():
            graph = _cached_graph(network.cpu().eval(), sample, label)
            self._sessions = {threads: _session(graph, threads) for threads in {1, self._threads}}

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        lengths = mask.sum(dim=1).tolist()
        # A thread for each text is faster than all threads on each, once there are enough texts.
        threads = torch.get_num_threads()  # fewer, if other programs are busy
        shared = len(ids) % threads if threads == self._threads else 0

        def run(row: int) -> tuple[Floats, Floats]:
            text = {
                "ids": ids[row, None, : lengths[row]],
                "types": types[row, None, : lengths[row]],
            }
            session = self._sessions[self._threads if row < shared else 1]
            logits, states = session.run(None, {name: x.numpy() for name, x in text.items()})
            padding = 0, ids.shape[1] - lengths[row]
            return np.pad(logits[0], [(0, 0), padding]), np.pad(states[0], [padding, (0, 0)])

        with ThreadPoolExecutor(threads) as pool:
            found = [*map(run, range(shared)), *pool.map(run, range(shared, len(ids)))]
        logits, states = (torch.from_numpy(np.stack(each)) for each in zip(*found, strict=True))
        return logits, states


def _session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls
    options.add_session_config_entry("session.dynamic_block_base", "4")  # evens out threads' work
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class _Linear(nn.Module):
    """As in SmoothQuant, the weights take over half the size of the input's large channels, which
    would leave no precision for the rest. The bias undoes the mean error of rounding.
    """

    def __init__(self, layer: nn.Linear, seen: Tensor) -> None:
        super().__init__()
        weight, seen = layer.weight, seen.flatten(0, -2)  # [O, I] and [T, I]
        largest = seen.abs().amax(dim=0)
        largest = largest.clamp(min=largest.median()) + 1e-6
        smoothing = (largest / (weight.square().mean(dim=0).sqrt() + 1e-6)).sqrt()
        smooth = weight * smoothing
        steps = smooth.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / _LARGEST
        rounded = (smooth / steps).round()
        bias = (weight - rounded * steps / smoothing) @ seen.mean(dim=0)
        self.shrink, self.steps = nn.Buffer(1 / smoothing), nn.Buffer(steps.flatten())
        self.weight = nn.Buffer(rounded.T.to(torch.int8).contiguous())
        self.zeros = nn.Buffer(torch.zeros(len(weight), dtype=torch.int8))
        self.bias = nn.Buffer(bias if layer.bias is None else bias + layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (x * self.shrink, self.weight, self.steps, self.zeros, self.bias),
            dtype=x.dtype,
            shape=(*x.shape[:-1], len(self.bias)),
            version=1,
        )


class _Norm(nn.Module):
    """A LayerNorm by way of another operator, which the runtime does several times as fast."""

    def __init__(self, layer: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self._epsilon = layer.weight, layer.bias, layer.eps

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, 1, x.shape[-1])
        normal = torch.onnx.ops.symbolic(
            "InstanceNormalization",
            (rows, torch.ones(1), torch.zeros(1)),
            {"epsilon": self._epsilon},
            dtype=x.dtype,
            shape=rows.shape,
        )
        scaled = normal.view_as(x) * self.weight
        return scaled if self.bias is None else scaled + self.bias


def _cached_graph(network: nn.Module, sample: tuple[Tensor, Tensor], label: str) -> bytes:
    """Converting takes longer than most jobs. `label` has all that the weights do not say."""
    versions = _METHOD, version("onnxruntime"), version("transformers")
    digest = hashlib.sha256(f"{versions} {label}".encode())
    for weight in network.state_dict().values():
        digest.update(weight.contiguous().numpy().data)
    path = cache_folder() / "int8" / f"{digest.hexdigest()[:20]}.safetensors"
    with suppress(InputError):
        return TensorFile(path).tensor("graph").tobytes()
    say("Converting the encoder to 8 bits, which is done once.")
    graph = _graph(network, sample)
    with suppress(OSError):  # a model needs no cache
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(path, {"graph": np.frombuffer(graph, np.uint8)}, Stored(), str(os.getpid()))
    return graph


@torch.no_grad()
def _graph(network: nn.Module, sample: tuple[Tensor, Tensor]) -> bytes:
    for name, seen in _inputs_of_layers(network, sample).items():
        layer = network.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        network.set_submodule(name, _Linear(layer, seen))
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.LayerNorm) and layer.weight is not None and layer.weight.dim() == 1:
            network.set_submodule(name, _Norm(layer))
    length = {1: torch.export.Dim.DYNAMIC}
    try:
        with _quiet():
            program = torch.onnx.export(
                network,
                sample,
                input_names=["ids", "types"],
                dynamic_shapes=(length, length),
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError("--int8 cannot convert an encoder of this kind; leave it out") from error
    assert program is not None
    return program.model_proto.SerializeToString()


def _inputs_of_layers(network: nn.Module, sample: tuple[Tensor, Tensor]) -> Mapping[str, Tensor]:
    """On the sample, of each linear layer but the head, which is small and decides the answer."""
    names = {
        layer: name
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and layer.out_features > 2
    }
    seen: dict[str, Tensor] = {}

    def note(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        seen.setdefault(names[layer], inputs[0])  # DeBERTa's go on to a table of distances

    for layer in names:
        layer.register_forward_pre_hook(note)
    network(*sample)
    return seen


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of every library that it could use and does not find."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
