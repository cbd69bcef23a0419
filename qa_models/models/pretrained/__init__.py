"""Pretrained encoders, fine-tuned through `transformers`."""
