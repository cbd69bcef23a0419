"""The training loop, in memory. `Trial` gives it a folder."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from qa_models.config import Config
from qa_models.data.corpus import Corpus, Ints
from qa_models.models.word.model import Reader
from qa_models.models.word.pretraining import WordHead, pretraining_schedule, restoration_loss
from qa_models.runtime.hardware import best_device, trains_in_bfloat16
from qa_models.runtime.memory import may_retry_smaller, release_spare_memory, reuse_freed_memory
from qa_models.training.feeding import Feeder
from qa_models.training.losses import answer_loss
from qa_models.training.optimization import Updater, learning_rate, update_average

_PRETRAINING, _TASK = 1, 2  # the phases, each with its own random numbers


def budget(config: Config, corpus: Corpus) -> int:
    """The training questions that a model may see, pretraining included."""
    return math.ceil(config.epochs * len(corpus.train))


class Trainer:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        self.config, self.corpus = config, corpus
        self.device = best_device()
        self.bfloat16 = trains_in_bfloat16(config, self.device)
        self.budget = budget(config, corpus)
        self.steps = self.seen = self.pretraining_budget = 0
        self.piece_tokens = 2**62  # the most in one piece, which falls if memory runs out

        reuse_freed_memory()
        torch.set_flush_denormal(True)  # an LSTM's fading gradients are slow to compute otherwise
        torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a kernel for every new length
        torch.manual_seed(config.seed)
        self.model = Reader(config, corpus.vector_size)
        self._learning = nn.ModuleDict({"model": self.model})
        if config.pretraining != "none":
            self._seed(_PRETRAINING)
            self._words = WordHead(config.width, corpus.manifest.training_words)
            self._learning["words"] = self._words
            self.pretraining_budget = int(config.pretraining_share * self.budget)
        self.average = copy.deepcopy(self.model).requires_grad_(False).to(self.device)
        self._learning.to(self.device)
        self._pretraining_steps = math.ceil(self.pretraining_budget / config.step_size)
        self._pretrainer = Updater(
            pretraining_schedule(config, self._pretraining_steps), self._learning
        )
        self._updater = Updater(config, self._learning)
        self.feeder = Feeder(config, corpus, self.device)

    @property
    def pretraining(self) -> bool:
        return self.seen < self.pretraining_budget

    @property
    def rate(self) -> float:
        if self.pretraining:
            return learning_rate(self._pretrainer.config, self.steps, 0)
        return learning_rate(self.config, self.task_steps, self.seen / self.budget)

    @property
    def task_steps(self) -> int:
        return max(0, self.steps - self._pretraining_steps)

    def step(self) -> Tensor:
        """Learn from the next questions. The loss stays on the device, so nothing waits for it."""
        pretraining = self.pretraining
        limit = self.pretraining_budget if pretraining else self.budget
        questions = self.feeder.questions(self.steps)[: limit - self.seen]
        if self.device.type == "cuda" and not pretraining:
            self.feeder.prepare(self.steps + 1, self.piece_tokens)
        loss = self._gradient(questions, self._word_loss if pretraining else self._answer_loss)
        (self._pretrainer if pretraining else self._updater).apply(self.rate)
        if not pretraining:
            update_average(self.average, self.model, self.config.ema_decay, self.task_steps)
        self.steps += 1
        self.seen += len(questions)
        if pretraining and not self.pretraining:
            self._begin_task()
        return loss

    def _gradient(self, questions: Ints, loss_of: Callable[[Ints], Tensor]) -> Tensor:
        """Sum the gradient of the mean loss piece by piece, in smaller ones if memory runs out."""
        length = self.feeder.length(self.steps, questions, whole=self.pretraining)
        while True:
            pieces = self.feeder.pieces(questions, length, self.piece_tokens)
            try:
                shares = [self._backward(p, loss_of, len(p) / len(questions)) for p in pieces]
                return torch.stack(shares).sum()
            except (RuntimeError, MemoryError) as error:
                if not may_retry_smaller(error) or len(pieces[0]) == 1:
                    raise
            self._learning.zero_grad()
            self.piece_tokens = len(pieces[0]) // 2 * length

    def _backward(self, piece: Ints, loss_of: Callable[[Ints], Tensor], weight: float) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            share = loss_of(piece) * weight
        share.backward()
        release_spare_memory()
        return share.detach()

    def _answer_loss(self, questions: Ints) -> Tensor:
        batch = self.feeder.batch(self.steps, questions)
        return answer_loss(self.config, self.model.spans(batch), batch.span)

    def _word_loss(self, questions: Ints) -> Tensor:
        rng = np.random.default_rng([self.config.seed, self.steps, questions[0]])
        both = self.config.pretraining == "context_and_question"
        return restoration_loss(self.model, self._words, self.corpus, questions, rng, both=both)

    def _seed(self, phase: int) -> None:
        torch.manual_seed(np.random.default_rng([self.config.seed, phase]).integers(2**32))

    def _begin_task(self) -> None:
        """From here on it makes no difference which trial ran the pretraining."""
        self.average.load_state_dict(self.model.state_dict())
        self._pretrainer.resume({})
        self._seed(_TASK)

    def pretrained(self) -> dict[str, Tensor]:
        """Just after pretraining, all that another trainer needs to `adopt` it."""
        weights = self.model.state_dict()
        return self._portable({k: w for k, w in weights.items() if not k.startswith("point.")})

    def adopt(self, pretrained: dict[str, Tensor]) -> None:
        """Go on as if this trainer had run that pretraining itself."""
        weights = {name: w for name, w in pretrained.items() if name != "position"}
        self.model.load_state_dict(weights | self.model.point.state_dict(prefix="point."))
        self.steps, self.seen = pretrained["position"].tolist()
        self._begin_task()

    def state(self) -> dict[str, Tensor]:
        """All that `resume` needs to go on as if training had never paused."""
        state = {
            "random.cpu": torch.get_rng_state(),
            "piece_tokens": torch.tensor(self.piece_tokens),
            **self._learning.state_dict(prefix="learning."),
            **self.average.state_dict(prefix="average."),
            **self._updater.state("optimizer."),
            **self._pretrainer.state("pretrainer."),
        }
        if self.device.type == "cuda":
            state["random.cuda"] = torch.cuda.get_rng_state()
        return self._portable(state)

    def resume(self, state: dict[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): t for k, t in state.items() if k.startswith(prefix)}

        self._learning.load_state_dict(part("learning."))
        self.average.load_state_dict(part("average."))
        self._updater.resume(part("optimizer."))
        self._pretrainer.resume(part("pretrainer."))
        self.piece_tokens = int(state.get("piece_tokens", self.piece_tokens))
        torch.set_rng_state(state["random.cpu"])
        if self.device.type == "cuda" and "random.cuda" in state:
            torch.cuda.set_rng_state(state["random.cuda"])
        self.steps, self.seen = state["position"].tolist()

    def _portable(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        # Copies, because cuDNN keeps an LSTM's weights as views of one buffer.
        copies = {name: t.to("cpu", copy=True).contiguous() for name, t in tensors.items()}
        return copies | {"position": torch.tensor([self.steps, self.seen])}
