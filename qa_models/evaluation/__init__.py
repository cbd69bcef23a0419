"""From a model to probabilities, from those to answers, and from answers to scores."""
