"""Where files last: a folder, a shared folder or a bucket."""
