"""From encoded text to a distribution over answers."""
