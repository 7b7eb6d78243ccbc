"""Replacing files so that a failure, a kill or a second process loses nothing."""
