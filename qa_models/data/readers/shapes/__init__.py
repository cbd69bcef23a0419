"""A small reader for each way in which tools lay questions out. All give the same `Row`."""
