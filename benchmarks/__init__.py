"""Speed and memory, measured. See docs/results.md."""
