"""What is said of an ensemble: `ensemble.json`, and its part of the run's page."""
