"""Choosing an ensemble on dev, estimating its score honestly, and writing the submission."""
