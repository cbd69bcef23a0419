"""Which questions, and which parts of their contexts, a model reads together."""
