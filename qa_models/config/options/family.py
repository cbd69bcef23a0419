"""The options that say which family a model is of, and those of pretrained encoders."""

from typing import Literal

from pydantic import Field

from qa_models.config.options.fields import Options

Family = Literal["word", "pretrained"]


class FamilyConfig(Options):
    """Where a model's weights start, and which of them learn."""

    family: Family = "word"
    """A model over word vectors, or a pretrained encoder. `--from` sets it."""
    start_from: str | None = Field(None, min_length=1)
    """A Hugging Face name or folder, or a model of ours. With `none`, weights start at random."""
    dropped_layers: int = Field(0, ge=0, le=256)
    """Layers taken off the top of an encoder, which makes training and answering faster."""
    frozen_layers: int = Field(0, ge=0, le=256)
    """Layers at the bottom of an encoder that do not learn, which makes training faster."""
    frozen_embeddings: bool = True
    """Whether an encoder's tables of tokens and positions stay as they were."""
    inner_edges: bool = False
    """Let an encoder learn to start or end an answer inside one of its own tokens."""
