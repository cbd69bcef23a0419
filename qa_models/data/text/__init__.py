"""Plain text: its tokens, its passages, and when two texts count as the same."""
