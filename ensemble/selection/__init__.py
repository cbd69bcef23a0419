"""Choosing members, weights and a threshold on dev, and estimating what the choice scores."""
