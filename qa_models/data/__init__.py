"""From files of questions and word vectors to a corpus, and from that to batches."""
