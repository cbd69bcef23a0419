"""Our own CPU kernels, for the few operations in which torch's lose most of a step.

Each has a plain twin in `layers`, which runs on a GPU or without a compiler, and tests it.
"""
