"""What the pools around a post say about it, and how far to trust that."""
