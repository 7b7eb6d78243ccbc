"""The stages from embeddings to named topics, as functions over arrays."""
