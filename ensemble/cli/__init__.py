"""The `qa-ensemble` and `qa-predict` commands: their options, and what they print."""
