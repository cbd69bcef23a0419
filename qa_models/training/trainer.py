"""The training loop, in memory, for a model of either family. `Trial` gives it a folder."""

import copy
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qa_models.config import Config, TrainingConfig
from qa_models.data.corpus import Corpus, Ints
from qa_models.models.building import build, footprint
from qa_models.models.family import Model, Pretext
from qa_models.models.start import StartFile
from qa_models.runtime.hardware import best_device, trains_in_bfloat16
from qa_models.runtime.memory import may_retry_smaller, reuse_freed_memory
from qa_models.training.step.loader import BatchLoader
from qa_models.training.step.losses import answer_loss
from qa_models.training.step.optimization import (
    Updater,
    learning_rate,
    pretraining_schedule,
    update_average,
)
from qa_models.training.step.phase import Phase

_PRETRAINING, _TASK = 1, 2  # the phases, each with its own random numbers
_OPTIMIZERS = {_PRETRAINING: "pretrainer.", _TASK: "optimizer."}  # in a stored state


class Trainer:
    """`start` is what `config.start_from` names. Without `graphs`, a GPU's steps are launched
    kernel by kernel.
    """

    def __init__(
        self, config: Config, corpus: Corpus, start: StartFile | None = None, *, graphs: bool = True
    ) -> None:
        self.config = config = config.fitted_to(corpus.profile)
        self.corpus, self.start = corpus, start
        self.device = best_device()
        self.bfloat16 = trains_in_bfloat16(config.precision, self.device)
        self.budget = self.end = config.budget(len(corpus.train))
        self._anchor = 0, 0.0  # questions seen, and `share`, when the end was last moved
        self.steps = self.seen = self.pretraining_budget = 0
        self.micro_batch_tokens = 2**62  # the most at once, which falls if memory runs out
        self.least_tokens = 0  # rather than fall below this, it raises the error

        reuse_freed_memory()
        torch.set_flush_denormal(True)  # an LSTM's fading gradients are slow to compute otherwise
        torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a kernel for every new length
        torch.manual_seed(config.seed)
        self.model = model = build(config, corpus.vector_size, start)
        self._learning = nn.ModuleDict({"model": model})
        self._pretext: Pretext | None = None
        if config.pretraining != "none":
            self._seed(_PRETRAINING)
            self._learning["words"] = self._pretext = model.pretext(corpus)
            self.pretraining_budget = int(config.pretraining_share * self.budget)
        self._learning.to(self.device)
        self._unlearned = model.unlearned()
        self._pretraining_steps = math.ceil(self.pretraining_budget / config.step_size)
        # Muon reads its rate on the host, which a graph cannot do.
        self._graphs = graphs and model.replayable and config.optimizer != "muon"
        self._set_up_learning()

    def _set_up_learning(self) -> None:
        """All that depends on which weights are frozen."""
        config, model = self.config, self.model
        self.average = _average_of(model).to(self.device) if config.ema_decay else model
        self._weights = _learning(model)
        self._averaged = {name: self.average.get_parameter(name) for name in self._weights}
        self._phases = {_TASK: self._phase(config, model, partial(_answer_loss, config, model))}
        if self._pretext:
            schedule = pretraining_schedule(config, self._pretraining_steps)
            loss_of = partial(self._pretext.loss, model)
            self._phases[_PRETRAINING] = self._phase(schedule, self._pretext, loss_of)

    def _phase(
        self, schedule: TrainingConfig, task: Model | Pretext, loss_of: Callable[[Any], Tensor]
    ) -> Phase:
        config = self.config if task is self.model else self.config.changed({"excerpt_share": 0})
        size = footprint(config, self.start.record if self.start else None)
        loader = BatchLoader(config, self.corpus.inputs("train"), task.batch, size, self.device)
        updater = Updater(schedule, self._learning)
        return Phase(
            loader, loss_of, updater, self.device, bfloat16=self.bfloat16, replayed=self._graphs
        )

    @property
    def pretraining(self) -> bool:
        return self.seen < self.pretraining_budget

    @property
    def phase(self) -> Phase:
        return self._phases[_PRETRAINING if self.pretraining else _TASK]

    @property
    def rate(self) -> float:
        if self.pretraining:
            return learning_rate(self.phase.updater.config, self.steps, 0)
        config = self.config
        steps = (self.budget - self.pretraining_budget) / config.step_size
        rate = learning_rate(config, self.task_steps, self.share, steps)
        return rate * self.model.rate_factor if config.sized_rate else rate

    @property
    def share(self) -> float:
        """How much of the learning rate's schedule is behind it."""
        seen, share = self._anchor
        return share + (1 - share) * (self.seen - seen) / (self.end - seen)

    def end_at(self, questions: int) -> None:
        """Fit the rest of the schedule to this end, or to the budget if that comes first."""
        end = min(self.budget, max(questions, self.seen + 1, self.pretraining_budget + 1))
        if end != self.end:
            self._anchor, self.end = (self.seen, self.share), end

    @property
    def task_steps(self) -> int:
        return max(0, self.steps - self._pretraining_steps)

    def expect_neighbours(self) -> None:
        """From now on, split only batches of long contexts. To split them all would slow it for
        good, where it is the other trials on its GPU that should make room.
        """
        usual = self.corpus.train.context_lengths.mean()
        self.least_tokens = int(self.config.in_effect("batch_size") * usual)

    def clock(self) -> float:
        """To time steps by. It stands still while a graph is recorded, which is done only once."""
        graphs = (phase.graphs for phase in self._phases.values() if phase.graphs)
        return time.monotonic() - sum(each.recording_seconds for each in graphs)

    def step(self) -> Tensor:
        """Learn from the next questions. The loss stays on the device, so nothing waits for it."""
        phase, pretraining = self.phase, self.pretraining
        limit = self.pretraining_budget if pretraining else self.end
        questions = phase.loader.questions(self.steps)[: limit - self.seen]
        if self.device.type == "cuda":
            phase.loader.prepare(self.steps + 1, self.micro_batch_tokens)
        if not self.model.training:  # with no average, it is evaluated itself
            self.model.train()
        loss = self._learn(phase, questions)
        if not pretraining and self.average is not self.model:
            update_average(self._averaged, self._weights, self.config.ema_decay_at(self.task_steps))
            self._copy_unlearned()
        self.steps += 1
        self.seen += len(questions)
        if pretraining and not self.pretraining:
            self._begin_task()
        return loss

    def _learn(self, phase: Phase, questions: Ints) -> Tensor:
        """In smaller micro-batches if memory runs out."""
        while True:
            parts = phase.loader.micro_batches(self.steps, questions, self.micro_batch_tokens)
            try:
                return phase.learn(self.steps, parts, self.rate)
            except (RuntimeError, MemoryError) as error:
                half = len(parts[0]) // 2 * phase.loader.length(self.steps, questions)
                if not may_retry_smaller(error) or half <= self.least_tokens:
                    raise
            phase.forget()
            self.micro_batch_tokens = half

    def _unlearned_of(self, model: Model) -> dict[str, Tensor]:
        state = model.state_dict() if self._unlearned else {}
        return {name: state[name] for name in self._unlearned}

    def _copy_unlearned(self) -> None:
        latest = self._unlearned_of(self.model)
        for name, tensor in self._unlearned_of(self.average).items():
            tensor.copy_(latest[name])

    def _seed(self, phase: int) -> None:
        torch.manual_seed(np.random.default_rng([self.config.seed, phase]).integers(2**32))

    def _begin_task(self) -> None:
        """From here on it makes no difference which trial ran the pretraining."""
        self.average.load_state_dict(self.model.state_dict())
        self._phases[_PRETRAINING].forget()
        self._phases[_PRETRAINING].updater.resume({})
        self._seed(_TASK)

    def learned(self) -> dict[str, Tensor]:
        """The averaged weights, less the frozen ones, which are in the start."""
        weights = self._averaged | self._unlearned_of(self.model)
        return {name: weight.detach().cpu() for name, weight in weights.items()}

    def pretrained(self) -> dict[str, Tensor]:
        """Just after pretraining, all that another trainer needs to `adopt` it."""
        assert self._pretext is not None
        head, weights = self._pretext.head, self._weights | self._unlearned_of(self.model)
        return self._portable({k: w for k, w in weights.items() if not k.startswith(head)})

    def adopt(self, pretrained: dict[str, Tensor]) -> None:
        """Go on as if this trainer had run that pretraining itself."""
        weights = {name: w for name, w in pretrained.items() if name != "position"}
        self.model.load_state_dict(self.model.state_dict() | weights)
        self.steps, self.seen = pretrained["position"].tolist()
        self._begin_task()

    def state(self) -> dict[str, Tensor]:
        """All that `resume` needs to go on as if training had never paused."""
        state = {
            "random.cpu": torch.get_rng_state(),
            "piece_tokens": torch.tensor(self.micro_batch_tokens),
            "schedule": torch.tensor([self.end, *self._anchor], dtype=torch.float64),
            **self._stored_weights(),
        }
        for number, phase in self._phases.items():
            state |= phase.updater.state(_OPTIMIZERS[number])
        if self.device.type == "cuda":
            state["random.cuda"] = torch.cuda.get_rng_state()
        return self._portable(state)

    def resume(self, state: dict[str, Tensor]) -> None:
        """A weight that was learning goes on with that, even if a new run would freeze it."""
        named = self._learning.named_parameters()
        if thawed := [
            w for name, w in named if not w.requires_grad and f"learning.{name}" in state
        ]:
            for parameter in thawed:
                parameter.requires_grad_()
            self._set_up_learning()
        with torch.no_grad():
            for name, weight in self._stored_weights().items():
                weight.copy_(state[name])
        self._copy_unlearned()
        for number, phase in self._phases.items():
            phase.forget()
            phase.updater.resume(state, _OPTIMIZERS[number])
        self.micro_batch_tokens = int(state.get("piece_tokens", self.micro_batch_tokens))
        torch.set_rng_state(state["random.cpu"])
        if self.device.type == "cuda" and "random.cuda" in state:
            torch.cuda.set_rng_state(state["random.cuda"])
        self.steps, self.seen = state["position"].tolist()
        end, seen, share = state.get("schedule", torch.tensor([self.budget, 0, 0])).tolist()
        self.end, self._anchor = int(end), (int(seen), share)

    def _stored_weights(self) -> dict[str, Tensor]:
        weights = {f"learning.{name}": w for name, w in _learning(self._learning).items()}
        if self.average is not self.model:
            weights |= {f"average.{name}": w for name, w in self._averaged.items()}
        return weights | {
            f"unlearned.{name}": w for name, w in self._unlearned_of(self.model).items()
        }

    def _portable(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        moved = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        return moved | {"position": torch.tensor([self.steps, self.seen])}


def _answer_loss(config: Config, model: Model, batch: Any) -> Tensor:
    return answer_loss(config, model.spans(batch), batch.span)


def _learning(module: nn.Module) -> dict[str, Tensor]:
    return {name: weight for name, weight in module.named_parameters() if weight.requires_grad}


def _average_of(model: Model) -> Model:
    """A copy that shares the frozen weights."""
    frozen = {id(weight): weight for weight in model.parameters() if not weight.requires_grad}
    return copy.deepcopy(model, frozen).requires_grad_(False)
