"""LDA: training and inference."""
