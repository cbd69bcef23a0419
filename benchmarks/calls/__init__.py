"""The time and memory of everything that a user calls, on small inputs and on large."""
