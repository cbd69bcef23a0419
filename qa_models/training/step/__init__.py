"""One step of training: its batches, its loss, its update, and the memory that it takes."""
