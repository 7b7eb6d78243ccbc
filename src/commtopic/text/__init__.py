"""Cleaning, distinct texts, words and languages."""
