"""Searches replayed on recorded learning curves, with training looked up and not done."""
