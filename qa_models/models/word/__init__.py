"""Models over word vectors, trained from random weights: BiDAF, QANet and their relatives."""
