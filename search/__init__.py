"""Search spaces, the run folder, and the wiring of Ray Tune and Optuna."""
