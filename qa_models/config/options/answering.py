"""The options that say how a model answers."""

from typing import Annotated, Literal

from pydantic import Field

from qa_models.config.options.fields import Options

PAPERS_LONGEST, VERY_LONGEST = 15, 2000  # tokens
USUALLY_READ = 8  # passages


class AnsweringConfig(Options):
    """How a model of either family answers. The defaults are the papers'."""

    longest_answer: Annotated[int, Field(ge=1, le=VERY_LONGEST)] | Literal["auto"] = PAPERS_LONGEST
    """In tokens. `auto` is 1.25 times what covers 99.5% of training answers, and at least 15."""
    passages: int | None = Field(None, ge=1, le=10_000)
    """Of a long context, read so many passages that best match the question. `none` reads all."""
