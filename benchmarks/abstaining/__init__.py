"""Ideas for telling when to abstain, which is where word models lose most of their points."""
