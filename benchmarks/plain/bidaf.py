"""`bidaf` and `bidaf-char-conv`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from benchmarks.plain.layers import Attention, Convolution, Embedding, Pointer
from qa_models.config import ModelConfig
from qa_models.data.corpus import Vocabulary


class PackedLSTM(nn.Module):
    def __init__(self, config: ModelConfig, inputs: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(
            inputs,
            config.hidden_size,
            layers,
            batch_first=True,
            bidirectional=True,
            dropout=config.dropout if layers > 1 else 0,
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(x, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        y, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=x.shape[1])
        return self.dropout(y)


class BiDAF(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, convolves = config.width, config.convolution == "after_attention"
        self.embed = Embedding(config, vocabulary)
        self.contextual = PackedLSTM(config, config.embedding_size, layers=1)
        self.attend = Attention(config)
        self.convolution = Convolution(4 * width, config.convolution_kernel) if convolves else None
        self.modeling = PackedLSTM(config, 4 * width, layers=2)
        self.start = Pointer(4 * width, width)
        self.end_modeling = PackedLSTM(config, width, layers=1)
        self.end = Pointer(4 * width, width)

    def forward(self, context: Tensor, question: Tensor) -> Tensor:
        """Log-probabilities [questions, 2, context positions] of start and end."""
        mask, question_mask = context != 0, question != 0
        c = self.contextual(self.embed(context), mask)
        q = self.contextual(self.embed(question), question_mask)
        windows = attended = self.attend(c, q, mask, question_mask)
        if self.convolution is not None:
            windows = F.relu(self.convolution.over(attended, mask))
        modeled = self.modeling(windows, mask)
        start = self.start(attended, modeled, mask)
        end = self.end(attended, self.end_modeling(modeled, mask), mask)
        return torch.stack([start, end], dim=1)
