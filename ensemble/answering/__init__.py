"""A chosen ensemble as a model: saving it, opening it, and averaging its members."""
