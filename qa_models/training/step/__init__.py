"""One step of training: its batches, its loss and its update."""
