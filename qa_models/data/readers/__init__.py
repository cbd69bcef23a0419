"""A small reader for each shape that files of questions come in. All give the same `Row`."""
