"""Every option, by group. A new one is a field here, and the code that reads it."""
