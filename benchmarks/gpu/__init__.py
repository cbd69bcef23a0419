"""All that a borrowed GPU should be asked, the most valuable first. See docs/speed.md."""
