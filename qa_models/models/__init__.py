"""The two families of models, behind the one interface in `family`."""
