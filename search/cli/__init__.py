"""The `qa-search` command: its options, and what it prints."""
