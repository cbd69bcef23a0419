"""What `qa-ensemble` and `qa-export` call, as the Python API does."""
