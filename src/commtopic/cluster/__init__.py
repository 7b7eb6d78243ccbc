"""From embeddings to clusters and subclusters, and the rule that assigns a text to one."""
