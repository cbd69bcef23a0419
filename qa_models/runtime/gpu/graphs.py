"""Replaying a training step as a CUDA graph.

A small model's step is a thousand short kernels, which Python launches far more slowly than a GPU
runs them. A graph launches them all at once, but serves one shape of input.
"""

import gc
import time
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from qa_models.runtime.tensors import Tensors

MOST_GRAPHS = 200  # rarer shapes go on running without one

# From batches on the device, the share of the step that each is, and the rate, to the loss.
Step = Callable[[Sequence[Tensors], Sequence[float], float | Tensor], Tensor]


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batches: list[Tensors]
    loss: Tensor


class CudaGraphs:
    """Of one step, which must never wait for the GPU. A shape is recorded when it comes again."""

    def __init__(self, device: torch.device) -> None:
        self.recording_seconds = 0.0
        self._rate = torch.zeros((), device=device)
        self._stream = torch.cuda.Stream()  # its own, as cuBLAS has one workspace for each
        self.forget()

    def forget(self) -> None:
        """Give up their memory."""
        self._pool = torch.cuda.graph_pool_handle()
        self._met: set[Hashable] = set()
        self._graphs: dict[Hashable, _Graph] = {}

    def run(
        self, step: Step, batches: Sequence[Tensors], shares: Sequence[float], rate: float
    ) -> Tensor:
        key = (*shares, *(x.shape for batch in batches for x in vars(batch).values()))
        self._rate.fill_(rate)
        if key not in self._graphs:
            moved = [batch.to(self._rate.device) for batch in batches]
            if key not in self._met or len(self._graphs) >= MOST_GRAPHS:
                self._met.add(key)  # this run also makes what is made once, such as Adam's state
                return step(moved, shares, self._rate)
            self._graphs[key] = self._record(step, moved, shares)
        graph, places, loss = self._graphs[key]
        for place, batch in zip(places, batches, strict=True):
            for name, x in vars(batch).items():
                getattr(place, name).copy_(x, non_blocking=True)
        graph.replay()
        return loss.clone()

    def _record(self, step: Step, batches: list[Tensors], shares: Sequence[float]) -> _Graph:
        torch.cuda.current_stream().synchronize()
        graph, begun = torch.cuda.CUDAGraph(), time.monotonic()
        gc.disable()  # to collect an old graph would spoil the recording
        try:
            # Meanwhile another thread may be pinning the next batch.
            with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                return _Graph(graph, batches, step(batches, shares, self._rate))
        finally:
            gc.enable()
            self.recording_seconds += time.monotonic() - begun
