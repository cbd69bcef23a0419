"""Command lines. Heavy imports wait until the arguments have been checked."""
