"""The outside world: what a table is, and where its metadata and cells come from."""
