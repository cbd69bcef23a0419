"""Choosing an ensemble on dev, estimating its score honestly, and writing the submission."""

from qa_models.errors import refuse_hidden

refuse_hidden("search")
