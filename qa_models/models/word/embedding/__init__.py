"""From tokens to vectors, with what each side can be told of the other."""
