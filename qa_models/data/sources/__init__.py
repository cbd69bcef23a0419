"""Where data comes from: a user's files, a download, the demo, or the cache."""
