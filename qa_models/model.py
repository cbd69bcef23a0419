"""The one model of which BiDAF and its variants are configurations."""

from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.batches import Batch
from qa_models.layers.attention import AttentionFlow
from qa_models.layers.blocks import Convolution
from qa_models.layers.embedding import Embedding
from qa_models.layers.encoders import Encoder
from qa_models.layers.heads import Reading, SpanHead
from qa_models.layers.matching import Matching


class Reader(nn.Module):
    """Embed, encode, attend, model, point. The frozen word vectors arrive with each batch."""

    def __init__(self, config: ModelConfig, vector_size: int) -> None:
        super().__init__()
        self.embed = Embedding(config, vector_size)
        self.match = Matching(config)
        self.encode = Encoder(config, "contextual", config.embedding_size, config.contextual_layers)
        self.before_attention = _convolution(config, "before_attention", config.width)
        self.attend = AttentionFlow(config)
        self.after_attention = _convolution(config, "after_attention", self.attend.outputs)
        self.model = Encoder(config, "modeling", self.attend.outputs, config.modeling_layers)
        self.point = SpanHead(config, self.attend.outputs)

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities [questions, 2, context positions] of start and end."""
        return self.point(self.read(batch))

    def read(self, batch: Batch) -> Reading:
        """Everything but the pointers, which is the part that pretraining shares."""
        context_mask, question_mask = batch.context_mask, batch.question_mask
        context, question = self.match(batch, *self.embed(batch))

        context, question = self.encode(context, context_mask), self.encode(question, question_mask)
        if self.before_attention is not None:
            context = self.before_attention(context, context_mask)
            question = self.before_attention(question, question_mask)

        attended, evidence = self.attend(context, question, context_mask, question_mask)
        # The pointers get `attended` unconvolved: they need each word's own features.
        windows = attended
        if self.after_attention is not None:
            windows = self.after_attention(attended, context_mask)

        modeled = self.model(windows, context_mask)
        return Reading(attended, modeled, question, evidence, context_mask, question_mask)


def _convolution(config: ModelConfig, place: str, width: int) -> Convolution | None:
    return Convolution(width, config.convolution_kernel) if config.convolution == place else None
