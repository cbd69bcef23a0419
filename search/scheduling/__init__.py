"""What to train next, and how far. It reads a run's records, and knows no Ray, file or torch."""
