"""Data, models, training and scoring for extractive question answering."""
