"""Scoring topic models, and comparing them on the user's posts."""
