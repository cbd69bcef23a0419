"""From questions to a corpus: splitting, tokenising and encoding them."""
