"""A search on several machines: their Ray cluster, and the storage that they share."""
