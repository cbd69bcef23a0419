"""The parts that every model is built from. Masks are True on real tokens."""
