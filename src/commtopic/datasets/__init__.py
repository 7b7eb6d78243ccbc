"""Synthetic tweets, for the demo, the tests and the benchmarks."""

from commtopic.datasets.synthetic import make_tweets

__all__ = ["make_tweets"]
