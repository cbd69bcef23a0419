"""A user's own layer: a class that is given a width, and maps `(x, mask)` to `x`.

Shapes: B sequences, L positions, D features.
"""

import linecache
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

import torch
from torch import Tensor, nn

from qa_models.config.code import named_code
from qa_models.console import say
from qa_models.errors import InputError, unknown
from qa_models.models.word.encoders.blocks import resizing


class OwnLayer(nn.Module):
    """[B, L, inputs] -> [B, L, width]. The user's module gets float32, and zeros as padding."""

    def __init__(self, name: str, inputs: int, width: int) -> None:
        super().__init__()
        self.enter, self.module = resizing(inputs, width), _made(name, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x, padding = self.enter(x).float(), ~mask[..., None]
        with torch.autocast(x.device.type, enabled=False):
            y = self.module(x.masked_fill(padding, 0), mask)
        if not isinstance(y, Tensor) or y.shape != x.shape:
            found = f"shape {list(y.shape)}" if isinstance(y, Tensor) else f"a {type(y).__name__}"
            raise ValueError(f"given x of shape {list(x.shape)} it must return that, not {found}")
        return y.masked_fill(padding, 0)


def try_out(names: Iterable[str], width: int) -> None:
    """Refuse a layer that cannot run, before any time goes into data or training."""
    for name in names:
        with _blamed(name):
            layer, x = OwnLayer(name, width, width), torch.randn(2, 16, width, requires_grad=True)
            mask = torch.arange(16) < torch.tensor([[8], [5]])
            layer(x, mask).sum().backward()
            padded, short = layer.eval()(x, mask)[:, :8], layer(x[:, :8], mask[:, :8])
        if not torch.allclose(padded, short, atol=1e-4):
            say(f"{name} lets padding change its output, so answers will depend on their batch.")


def _made(name: str, width: int) -> nn.Module:
    file, _, kind = name.partition(":")
    code = named_code().only([name])
    with _blamed(name):
        defined = vars(_module(file, code.sources[file], code.digests[file]))
        if kind not in defined:
            raise unknown("layer", name, (f"{file}:{x}" for x in defined), f"{file}.py lacks it")
        if not isinstance(module := defined[kind](width), nn.Module):
            raise TypeError(f"it must be a torch.nn.Module, not a {type(module).__name__}")
    return module


@cache
def _module(file: str, source: str, digest: str) -> ModuleType:
    """Under a name of its own, so that it hides no package, nor an earlier version of itself."""
    module, label = ModuleType(f"{file}_{digest}"), f"{file}.py"
    linecache.cache[label] = len(source), None, source.splitlines(keepends=True), label
    sys.modules[module.__name__] = module
    exec(compile(source, label, "exec"), vars(module))
    return module


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        file = f"{name.partition(':')[0]}.py"
        frames = traceback.extract_tb(error.__traceback__)
        places = [f" at {file}, line {frame.lineno}" for frame in frames if frame.filename == file]
        raise InputError(
            f"the layer {name} fails{''.join(places[-1:])}: {type(error).__name__}: {error}"
        ) from error
