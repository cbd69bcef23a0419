"""What a model takes to train: memory and disk are worked out, and time is measured."""
