"""Sentence encoders and their cache."""
