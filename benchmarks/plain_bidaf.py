"""The `bidaf` recipe written the obvious way, as the CS224N starter code works.

Shuffled batches padded to their longest text, an embedding lookup and highway pass for every
position, packed float32 LSTMs, torch's own dropout, and a moving average kept tensor by tensor.
"""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from qa_models.data.corpus import Corpus, Ints

HIDDEN, DROPOUT, BATCH = 100, 0.2, 64
# The starter code leaves longer ones out, which spares it the slowest batches.
LONGEST_CONTEXT, LONGEST_QUESTION = 400, 50


class PackedLSTM(nn.Module):
    def __init__(self, inputs: int, layers: int) -> None:
        super().__init__()
        between = DROPOUT if layers > 1 else 0
        self.lstm = nn.LSTM(
            inputs, HIDDEN, layers, batch_first=True, bidirectional=True, dropout=between
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(x, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        y, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=x.shape[1])
        return F.dropout(y, DROPOUT, self.training)


class PlainBiDAF(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(vectors)
        self.project = nn.Linear(vectors.shape[1], HIDDEN, bias=False)
        self.gates = nn.ModuleList(nn.Linear(HIDDEN, HIDDEN) for _ in range(2))
        self.transforms = nn.ModuleList(nn.Linear(HIDDEN, HIDDEN) for _ in range(2))
        self.contextual = PackedLSTM(HIDDEN, layers=1)
        self.similarity = nn.Parameter(torch.randn(3, 2 * HIDDEN) * 0.1)
        self.modeling = PackedLSTM(8 * HIDDEN, layers=2)
        self.end_modeling = PackedLSTM(2 * HIDDEN, layers=1)
        self.from_attention = nn.ModuleList(nn.Linear(8 * HIDDEN, 1, bias=False) for _ in range(2))
        self.from_modeling = nn.ModuleList(nn.Linear(2 * HIDDEN, 1, bias=False) for _ in range(2))

    def encode(self, words: Tensor) -> Tensor:
        x = self.project(F.dropout(self.words(words), DROPOUT, self.training))
        for gate, transform in zip(self.gates, self.transforms, strict=True):
            share = torch.sigmoid(gate(x))
            x = share * F.relu(transform(x)) + (1 - share) * x
        return self.contextual(x, words != 0)

    def forward(self, context: Tensor, question: Tensor) -> Tensor:
        """Log-probabilities [questions, 2, context positions] of start and end."""
        mask = context != 0
        c, q = self.encode(context), self.encode(question)
        noisy_c, noisy_q = (F.dropout(x, DROPOUT, self.training) for x in (c, q))
        for_c, for_q, for_both = self.similarity
        scores = (noisy_c * for_both) @ noisy_q.mT
        scores = scores + (noisy_c @ for_c)[:, :, None] + (noisy_q @ for_q)[:, None]
        rows = scores.masked_fill(question[:, None] == 0, -1e30).softmax(2)
        columns = scores.masked_fill(~mask[:, :, None], -1e30).softmax(1)
        a, b = rows @ q, (rows @ columns.mT) @ c
        attended = torch.cat([c, a, c * a, c * b], dim=2)

        modeled = self.modeling(attended, mask)
        logits = [
            self.from_attention[side](attended) + self.from_modeling[side](states)
            for side, states in enumerate([modeled, self.end_modeling(modeled, mask)])
        ]
        return torch.cat(logits, dim=2).mT.masked_fill(~mask[:, None], -1e30).log_softmax(2)


class PlainTrainer:
    def __init__(self, corpus: Corpus, device: torch.device) -> None:
        self.split, self.device = corpus.train, device
        self.model = PlainBiDAF(torch.tensor(corpus.vocabulary.vectors).float()).to(device)
        self.weights = [p for p in self.model.parameters() if p.requires_grad]
        self.average = [p.detach().clone() for p in self.weights]
        self.optimizer = torch.optim.Adadelta(self.weights, lr=0.5)
        self.batches = self._shuffled()
        self.steps = self.seen = 0

    def step(self) -> Tensor:
        split, questions = self.split, next(self.batches)
        context = self._pad(split.context_words, split.context_bounds, split.context_of[questions])
        question = self._pad(split.question_words, split.question_bounds, questions)
        span = torch.tensor(split.span[questions], device=self.device).long()
        start, end = self.model(context, question).unbind(1)
        loss = F.nll_loss(start, span[:, 0]) + F.nll_loss(end, span[:, 1])
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, 5)
        self.optimizer.step()
        decay = min(0.999, (1 + self.steps) / (10 + self.steps))
        for average, weight in zip(self.average, self.weights, strict=True):
            average.copy_(decay * average + (1 - decay) * weight.detach())
        self.steps += 1
        self.seen += len(questions)
        return loss.detach()

    def _shuffled(self) -> Iterator[Ints]:
        short = np.flatnonzero(
            (self.split.context_lengths <= LONGEST_CONTEXT + 1)
            & (self.split.question_lengths <= LONGEST_QUESTION + 1)
        )
        rng = np.random.default_rng(0)
        while True:
            yield from np.array_split(rng.permutation(short), range(BATCH, len(short), BATCH))

    def _pad(self, words: Ints, bounds: Ints, texts: Ints) -> Tensor:
        rows = [torch.tensor(words[bounds[text] : bounds[text + 1]]).long() for text in texts]
        return pad_sequence(rows, batch_first=True).to(self.device)
