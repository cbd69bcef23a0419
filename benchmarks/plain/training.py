"""The starter code's loops."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from benchmarks.plain.bidaf import BiDAF
from benchmarks.plain.qanet import QANet
from qa_models.config import Config
from qa_models.data.corpus import Corpus, Floats, Ints, Split, Vocabulary
from qa_models.runtime.hardware import best_device
from qa_models.training.step.optimization import centralise, learning_rate

# The starter code leaves longer ones out, which spares it the slowest batches.
LONGEST_CONTEXT, LONGEST_QUESTION = 400, 50


def plain_model(config: Config, vocabulary: Vocabulary) -> nn.Module:
    return (QANet if config.layout == "qanet" else BiDAF)(config, vocabulary)


def short_questions(split: Split) -> Ints:
    return np.flatnonzero(
        (split.context_lengths <= LONGEST_CONTEXT + 1)
        & (split.question_lengths <= LONGEST_QUESTION + 1)
    )


class PlainTrainer:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        torch.manual_seed(config.seed)
        self.config, self.split, self.device = config, corpus.train, best_device()
        self.model = plain_model(config, corpus.vocabulary).to(self.device)
        self.average = copy.deepcopy(self.model).to(self.device)
        self.weights = [p for p in self.model.parameters() if p.requires_grad]
        self.averages = [p.data for p in self.average.parameters() if p.requires_grad]
        self.optimizer: torch.optim.Optimizer = torch.optim.Adadelta(self.weights)
        if config.optimizer == "adamw":
            self.optimizer = torch.optim.AdamW(
                self.weights,
                betas=(config.beta1, config.beta2),
                eps=config.epsilon,
                weight_decay=config.in_effect("weight_decay"),
            )
        self.batches = self._shuffled()
        self.steps = self.seen = 0

    def step(self) -> Tensor:
        config, questions = self.config, next(self.batches)
        span = torch.tensor(self.split.span[questions], device=self.device).long()
        start, end = self.model(*self._texts(self.split, questions)).unbind(1)
        loss = F.nll_loss(start, span[:, 0]) + F.nll_loss(end, span[:, 1])
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, config.gradient_clip)
        if config.gradient_centralisation:
            centralise(weight.grad for weight in self.weights if weight.grad is not None)
        self.optimizer.param_groups[0]["lr"] = learning_rate(config, self.steps, 0)
        self.optimizer.step()
        decay = min(config.ema_decay, (1 + self.steps) / (10 + self.steps))
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.copy_(decay * average + (1 - decay) * weight.detach())
        self.steps += 1
        self.seen += len(questions)
        return loss.detach()

    @torch.no_grad()
    def predict(self, split: Split) -> Floats:
        """As `inference.predict`, in the order of the file."""
        rows = []
        for questions in self._cut(np.arange(len(split))):
            padded = self.average.eval()(*self._texts(split, questions)).exp().cpu()
            lengths = split.context_lengths[questions]
            rows += [row[:, :length] for row, length in zip(padded, lengths, strict=True)]
        return torch.cat(rows, dim=1).numpy()

    def _shuffled(self) -> Iterator[Ints]:
        rng = np.random.default_rng(self.config.seed)
        while True:
            yield from self._cut(rng.permutation(short_questions(self.split)))

    def _cut(self, questions: Ints) -> list[Ints]:
        size = self.config.in_effect("batch_size")
        return np.array_split(questions, range(size, len(questions), size))

    def _texts(self, split: Split, questions: Ints) -> tuple[Tensor, Tensor]:
        return (
            self._pad(split.context_words, split.context_bounds, split.context_of[questions]),
            self._pad(split.question_words, split.question_bounds, questions),
        )

    def _pad(self, words: Ints, bounds: Ints, texts: Ints) -> Tensor:
        rows = [torch.tensor(words[bounds[text] : bounds[text + 1]]).long() for text in texts]
        return pad_sequence(rows, batch_first=True).to(self.device)
