"""Greedy ensemble selection, after Caruana and others, and what keeps it from fitting noise."""
