"""What a person reads of a run: tables, the Optuna study and the web page."""
