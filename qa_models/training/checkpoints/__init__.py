"""Trained weights on disk: keeping them, finding them, and starting from them."""
