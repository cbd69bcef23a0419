"""What `qa-search` and `spansearch.search` both call: checked options in, a run out."""
