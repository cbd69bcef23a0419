"""The building blocks that embeddings, encoders and heads share."""
