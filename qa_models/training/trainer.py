"""The training loop, in memory. `Trial` gives it a folder."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from qa_models.config import Config
from qa_models.data.batches import make_batch, training_order
from qa_models.data.corpus import Corpus, Ints
from qa_models.hardware import best_device, trains_in_bfloat16
from qa_models.memory import release_spare_memory, reuse_freed_memory
from qa_models.model import Reader
from qa_models.training.optimization import learning_rate, make_optimizer, update_average
from qa_models.training.pretraining import WordHead, corrupted_batch

PIECE_SIZE = 2**20  # context tokens times the model's width


def budget(config: Config, corpus: Corpus) -> int:
    """The training questions that a model may see, pretraining included."""
    return math.ceil(config.epochs * len(corpus.train))


class Trainer:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        self.config, self.corpus = config, corpus
        self.device = best_device()
        self.bfloat16 = trains_in_bfloat16(config, self.device)
        self.budget = budget(config, corpus)
        self.steps = self.seen = 0

        reuse_freed_memory()
        torch.set_flush_denormal(True)  # an LSTM's fading gradients are slow to compute otherwise
        torch.manual_seed(config.seed)
        self.model = Reader(config, corpus.vector_size)
        self._learning = nn.ModuleDict({"model": self.model})
        self._pretraining_budget = 0
        if config.pretraining != "none":
            self._learning["words"] = WordHead(config.width, corpus.manifest.training_words)
            self._pretraining_budget = int(config.pretraining_share * self.budget)
        self.average = copy.deepcopy(self.model).requires_grad_(False).to(self.device)
        self._learning.to(self.device)
        self._optimizer = make_optimizer(config, self._learning)
        self._batches = self._remaining_batches()

    @property
    def pretraining(self) -> bool:
        return self.seen < self._pretraining_budget

    @property
    def rate(self) -> float:
        return learning_rate(self.config, self.steps, self.seen / self.budget)

    def step(self) -> Tensor:
        """Learn from the next batch. The loss stays on the device, so nothing waits for it."""
        limit = self._pretraining_budget if self.pretraining else self.budget
        questions = next(self._batches)[: limit - self.seen]
        loss_of = self._word_loss if self.pretraining else self._span_loss
        loss = torch.zeros((), device=self.device)
        for piece in self._pieces(questions):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                share = loss_of(piece) * (len(piece) / len(questions))
            share.backward()
            loss += share.detach()
        nn.utils.clip_grad_norm_(
            self._learning.parameters(), self.config.gradient_clip, foreach=True
        )
        for group in self._optimizer.param_groups:
            group["lr"] = self.rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        update_average(self.average, self.model, self.config.ema_decay, self.steps)
        self.steps += 1
        self.seen += len(questions)
        release_spare_memory()
        return loss

    def _pieces(self, questions: Ints) -> list[Ints]:
        """On a CPU, a batch of long contexts is summed in pieces, which bounds a step's memory."""
        if self.device.type != "cpu":
            return [questions]
        tokens = len(questions) * self.corpus.train.context_lengths[questions].max()
        pieces = math.ceil(tokens * self.config.width / PIECE_SIZE)
        return np.array_split(questions, min(len(questions), pieces))

    def _span_loss(self, questions: Ints) -> Tensor:
        batch = make_batch(self.corpus.vocabulary, self.corpus.train, questions).to(self.device)
        nll = -self.model(batch).gather(2, batch.span[..., None]).sum(dim=(1, 2))
        return (nll * torch.where(batch.span[:, 0] == 0, self.config.unanswerable_weight, 1)).mean()

    def _word_loss(self, questions: Ints) -> Tensor:
        rng = np.random.default_rng([self.config.seed, self.steps, questions[0]])
        batch, words = corrupted_batch(self.corpus, questions, rng)
        reading = self.model.read(batch.to(self.device))
        return self._learning["words"](reading.modeled, words.to(self.device))

    def _remaining_batches(self) -> Iterator[Ints]:
        split, size = self.corpus.train, self.config.batch_size
        first_epoch, done = divmod(self.steps, math.ceil(len(split) / size))
        for epoch in count(first_epoch):
            yield from training_order(split, size, self.config.seed, epoch)[done:]
            done = 0

    def state(self) -> dict[str, Tensor]:
        """All that `resume` needs to go on as if training had never paused."""
        moments = self._optimizer.state_dict()["state"]
        state = {
            "position": torch.tensor([self.steps, self.seen]),
            "random.cpu": torch.get_rng_state(),
            **self._learning.state_dict(prefix="learning."),
            **self.average.state_dict(prefix="average."),
            **{f"optimizer.{n}.{key}": t for n, row in moments.items() for key, t in row.items()},
        }
        if self.device.type == "cuda":
            state["random.cuda"] = torch.cuda.get_rng_state()
        # Copies, because cuDNN keeps an LSTM's weights as views of one buffer.
        return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in state.items()}

    def resume(self, state: dict[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): t for k, t in state.items() if k.startswith(prefix)}

        self._learning.load_state_dict(part("learning."))
        self.average.load_state_dict(part("average."))
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in part("optimizer.").items():
            number, key = name.split(".")
            moments[int(number)][key] = tensor.clone()
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": dict(moments)})
        torch.set_rng_state(state["random.cpu"])
        if self.device.type == "cuda" and "random.cuda" in state:
            torch.cuda.set_rng_state(state["random.cuda"])
        self.steps, self.seen = state["position"].tolist()
        self._batches = self._remaining_batches()
