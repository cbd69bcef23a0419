"""The one model of which BiDAF, QANet and the plain Transformer are configurations."""

from collections.abc import Mapping

from torch import Tensor

from qa_models.config import Config, ModelConfig
from qa_models.data.batches.excerpts import excerpts
from qa_models.data.batches.ordering import word_ids
from qa_models.data.corpus import Corpus, Floats, Inputs
from qa_models.errors import InputError
from qa_models.models.family import BatchSpec, Model, Read, SpanDistribution
from qa_models.models.word.answering import in_batches
from qa_models.models.word.batches import Batch, look_up
from qa_models.models.word.embedding.matching import Matching
from qa_models.models.word.embedding.overlap import Overlap
from qa_models.models.word.embedding.tokens import Embedding
from qa_models.models.word.encoders.blocks import Convolution
from qa_models.models.word.encoders.stacks import Encoder, Joining
from qa_models.models.word.heads.pointers import Reading
from qa_models.models.word.heads.span_head import SpanHead
from qa_models.models.word.layers.attention import AttentionFlow, SelfMatching
from qa_models.models.word.pretraining import Denoising
from qa_models.runtime.linear import Linear


class Reader(Model):
    """Embed, encode, attend, model, point. The frozen word vectors arrive with each batch."""

    def __init__(self, config: Config, vector_size: int) -> None:
        super().__init__()
        self.config, self.passages = config, config.passages
        self.replayable = not config.own_layers
        self.embed = Embedding(config, vector_size)
        self.match = Matching(config)
        self.encode = Encoder(config, config.contextual, config.embedding_size)
        width = attended = config.width
        if config.layout == "joint":
            self.join = Joining(config.embedding_size)
        else:
            self.before_attention = _convolution(config, "before_attention", width)
            self.attend = AttentionFlow(config)
            attended = self.attend.outputs
            self.after_attention = _convolution(config, "after_attention", attended)
            if config.layout == "qanet":
                self.resize, attended = Linear(attended, width), width
            self.model = Encoder(config, config.modeling, attended)
            self.reread = SelfMatching(config) if config.self_attention else None
        # Last, so that the weights before it start the same whatever the head is.
        self.point = SpanHead(config, attended)

    def batch(self, spec: BatchSpec) -> Batch:
        inputs, questions, excerpt, rng = spec
        (context, question), span = word_ids(inputs.split, questions), inputs.split.span[questions]
        if excerpt:
            context, span = excerpts(inputs.vocabulary, context, question, span, excerpt, rng)
        return look_up(inputs.vocabulary, context, question, span)

    def probabilities(self, read: Read, inputs: Inputs, tokens: int) -> Floats:
        return in_batches(read, inputs.vocabulary, inputs.split, tokens)

    def unlearned(self) -> list[str]:
        state = self.state_dict(keep_vars=True)
        return [name for name, tensor in state.items() if not tensor.requires_grad]

    def load(self, weights: Mapping[str, Tensor]) -> None:
        """A user's layer may have changed since, and may use one weight under two names."""
        state = self.state_dict(keep_vars=True)
        given = {id(tensor): weights[name] for name, tensor in state.items() if name in weights}
        tied = {name: given[id(tensor)] for name, tensor in state.items() if id(tensor) in given}
        try:
            self.load_state_dict(tied | dict(weights))
        except RuntimeError as error:
            layers = " and ".join(self.config.own_layers) or "its configuration"
            cause = str(error).splitlines()[1].strip()[:200]
            raise InputError(f"the model's weights do not fit {layers}: {cause}") from error

    def pretext(self, corpus: Corpus) -> Denoising:
        return Denoising(self.config, corpus)

    def spans(self, batch: Batch) -> SpanDistribution:
        return self.point(self.read(batch))

    def read(self, batch: Batch) -> Reading:
        """Everything but the head, which is the part that pretraining shares."""
        masks = context_mask, question_mask = batch.context_mask, batch.question_mask
        overlap = Overlap(batch)
        context, question = self.match(overlap, *self.embed(batch))

        if self.config.layout == "joint":
            context, question = self.join(self.encode, context, question, *masks)
            return Reading(context, context, context, context, question, question, *masks, overlap)

        context, question = (
            self._encode_contexts(batch, context),
            self.encode(question, question_mask),
        )
        if self.before_attention is not None:
            context = self.before_attention(context, context_mask)
            question = self.before_attention(question, question_mask)

        attended, evidence = self.attend(context, question, *masks)
        windows = attended
        if self.after_attention is not None:
            windows = self.after_attention(attended, context_mask)

        if self.config.layout == "qanet":
            first = self._model(self.resize(windows), context_mask)
            second = self.model(first, context_mask)
            third = self.model(second, context_mask)
            return Reading(first, second, third, context, question, evidence, *masks, overlap)

        modeled = self._model(windows, context_mask)
        shortcut = windows if self.config.convolution_to_output else attended
        return Reading(shortcut, modeled, modeled, context, question, evidence, *masks, overlap)

    def _encode_contexts(self, batch: Batch, x: Tensor) -> Tensor:
        """Once for all the questions on a context, if neither they nor dropout have touched it."""
        if self.training or self.config.match_features or self.config.aligned_embeddings:
            return self.encode(x, batch.context_mask)
        _, copies, counts = batch.context.unique_consecutive(
            return_inverse=True, return_counts=True, dim=0
        )
        distinct = counts.cumsum(0) - 1
        return self.encode(x[distinct], batch.context_mask[distinct]).index_select(0, copies)

    def _model(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.model(x, mask)
        return x if self.reread is None else self.reread(x, mask)


def _convolution(config: ModelConfig, place: str, width: int) -> Convolution | None:
    if config.convolution != place:
        return None
    return Convolution(config, width, config.convolution_kernel)
