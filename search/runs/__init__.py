"""A run's plan and its trial records, and the folder that holds them."""
