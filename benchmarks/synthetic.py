"""Large synthetic collections, with one rare topic planted in each, and a stand-in encoder."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import HashingVectorizer

from commtopic.datasets import make_tweets

RARE, RARE_SHARE = "volcano", 0.001
_PHRASES = [
    "Geologists say|Seismologists warn|The observatory reports|Drone footage shows|Islanders fear",
    "the volcano|the crater|the northern vent|the caldera|a new fissure|the lava dome",
    "is spewing|has erupted with|keeps ejecting|is venting|may soon release|is leaking",
    "molten lava|an ash plume|sulphur gas|glowing magma|pumice and cinders|volcanic rock",
    "over the island|near the coast|down the slope|beside the glacier|towards the airport",
    "after tremors|since the eruption|despite the evacuation|as quakes go on|for a third night",
]


class StandIn:
    """Hashed words, mixed into as many dimensions as the default encoder has."""

    words = HashingVectorizer(n_features=4096, stop_words="english", dtype=np.float32)
    mixing = np.random.default_rng(0).normal(size=(4096, 384)).astype(np.float32)

    def encode(self, texts):
        return self.words.transform(texts) @ self.mixing


def write_tweets(n, file):
    """The rare topic's posts come from every community, so only their words set them apart."""
    posts, rng = pl.from_pandas(make_tweets(n)), np.random.default_rng(0)
    originals = posts["retweet_of_id"].is_null() & posts["reply_to_id"].is_null()
    rows = np.sort(rng.choice(originals.arg_true(), round(RARE_SHARE * n), replace=False))
    parts = [rng.choice(phrases.split("|"), len(rows)) for phrases in _PHRASES]
    posts.with_columns(
        posts["text"].scatter(rows, [" ".join(words) for words in zip(*parts, strict=True)]),
        posts["label"].scatter(rows, RARE),
    ).write_parquet(file)
    return {}
