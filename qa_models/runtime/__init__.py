"""The machine: its device, its memory, and keeping both busy."""
