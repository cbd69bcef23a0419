"""Training one model, with or without a search around it."""
