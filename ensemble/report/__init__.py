"""The ensemble's part of a run's report."""
