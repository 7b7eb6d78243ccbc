"""The retweet graph, its communities, and the six ways to pool posts."""
