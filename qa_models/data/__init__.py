"""From SQuAD files and word vectors to batches."""
