"""What the plain BiDAF and QANet share. Shapes: B questions, L positions, D features."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.corpus import ALPHABET, Vocabulary


def activate(config: ModelConfig, x: Tensor) -> Tensor:
    return F.gelu(x) if config.activation == "gelu" else F.relu(x)


class Highway(nn.Module):
    def __init__(self, config: ModelConfig, size: int) -> None:
        super().__init__()
        self.config, self.gate, self.transform = (
            config,
            nn.Linear(size, size),
            nn.Linear(size, size),
        )

    def forward(self, x: Tensor) -> Tensor:
        share = torch.sigmoid(self.gate(x))
        return share * activate(self.config, self.transform(x)) + (1 - share) * x


class Embedding(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        self.words = nn.Embedding.from_pretrained(torch.tensor(vocabulary.vectors).float())
        self.spellings = nn.Buffer(torch.tensor(vocabulary.characters).long())
        inputs, outputs = self.words.embedding_dim, config.embedding_size
        if config.characters:
            size, channels = config.character_size, config.character_channels
            self.characters = nn.Embedding(ALPHABET, size, padding_idx=0)
            self.filters = nn.Conv1d(size, channels, config.character_kernel[0])
            if config.project_characters:
                inputs += channels
            else:
                outputs -= channels
        self.project = nn.Linear(inputs, outputs, bias=False)
        self.highways = nn.Sequential(*(Highway(config, config.embedding_size) for _ in range(2)))

    def forward(self, words: Tensor) -> Tensor:
        config, x = self.config, self.words(words)
        if config.characters and config.project_characters:
            x = torch.cat([x, self.spell(words)], dim=2)
        x = self.project(F.dropout(x, config.dropout, self.training))
        if not config.project_characters:
            x = torch.cat([x, self.spell(words)], dim=2)
        return self.highways(x)

    def spell(self, words: Tensor) -> Tensor:
        x = self.characters(self.spellings[words.flatten()])
        x = F.dropout(x, self.config.character_dropout or 0, self.training)
        return F.relu(self.filters(x.mT)).max(dim=2).values.unflatten(0, words.shape)


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dropout, limit = nn.Dropout(config.dropout), (6 / config.width) ** 0.5
        self.similarity = nn.Parameter(torch.empty(3, config.width).uniform_(-limit, limit))

    def forward(self, c: Tensor, q: Tensor, c_mask: Tensor, q_mask: Tensor) -> Tensor:
        noisy_c, noisy_q = self.dropout(c), self.dropout(q)
        for_c, for_q, for_both = self.similarity
        scores = (noisy_c * for_both) @ noisy_q.mT
        scores = scores + (noisy_c @ for_c)[:, :, None] + (noisy_q @ for_q)[:, None]
        rows = scores.masked_fill(~q_mask[:, None], -1e30).softmax(2)
        columns = scores.masked_fill(~c_mask[:, :, None], -1e30).softmax(1)
        a, b = rows @ q, (rows @ columns.mT) @ c
        return torch.cat([c, a, c * a, c * b], dim=2)


class Convolution(nn.Conv1d):
    def __init__(self, width: int, kernel: int, groups: int = 1) -> None:
        super().__init__(width, width, kernel, padding=kernel // 2, groups=groups)

    def over(self, x: Tensor, mask: Tensor) -> Tensor:
        return self((x * mask[..., None]).mT).mT


class Pointer(nn.Module):
    def __init__(self, first: int, second: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Linear(size, 1, bias=False) for size in (first, second))

    def forward(self, first: Tensor, second: Tensor, mask: Tensor) -> Tensor:
        logits = (self.first(first) + self.second(second))[..., 0]
        return logits.masked_fill(~mask, -1e30).log_softmax(1)
