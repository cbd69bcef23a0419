"""The layers that read a sequence. Each is `(x, mask) -> x`."""
