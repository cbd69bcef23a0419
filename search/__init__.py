"""Hyperparameter search: Optuna proposes trials, successive halving stops some, Ray runs them."""
