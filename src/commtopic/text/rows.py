"""Some cleaned posts, for steps that need too few to clean them all."""

import polars as pl

from commtopic.arrays import Ints
from commtopic.execution.memory import gathered
from commtopic.text.cleaning import clean_posts
from commtopic.text.corpus import Corpus


def cleaned_rows(corpus: Corpus, rows: Ints) -> pl.DataFrame:
    """`corpus.cleaned[rows]`. If the corpus has not been cleaned yet, only these rows are."""
    if "cleaned" in vars(corpus):
        return gathered(corpus.cleaned, rows)
    return clean_posts(gathered(corpus.posts, rows))
