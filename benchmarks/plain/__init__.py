"""Three recipes written the obvious way, as the CS224N starter code works, to measure ours against.

Shuffled batches padded to their longest text, an embedding for every position, packed LSTMs,
torch's own layers, and float32. Weights come in the order of ours, so a test can copy them across.
"""
