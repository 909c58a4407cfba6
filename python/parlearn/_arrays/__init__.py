"""Arrays of ids, Arrow arrays, sparse entries, and rows of (user, item) pairs."""
