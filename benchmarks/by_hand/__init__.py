"""Fine-tuning and answering with `transformers` alone, as a careful practitioner would.

This is the peer that our encoders are measured against. It shares nothing with them but the
reading of the files and the scoring.
"""
