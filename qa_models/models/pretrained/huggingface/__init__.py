"""An encoder's files, layers and tokenizer, as Hugging Face's libraries give them."""
