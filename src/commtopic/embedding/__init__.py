"""Sentence encoders, their cache, and estimated embeddings."""
