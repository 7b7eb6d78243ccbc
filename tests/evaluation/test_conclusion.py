import pandas as pd
import pytest

from commtopic.evaluation.conclusion import conclude

TABLE = pd.DataFrame(
    {
        "name": ["plain", "pooled", "bert", "bert+"],
        "family": ["LDA", "LDA", "embedding model", "embedding model"],
        "nmi": [0.3, 0.5, 0.58, 0.6],
        "classification": [0.2, 0.7, 0.695, 0.6],
        "seconds": [2.0, 1.0, 30.0, 31.0],
        "seeds": 1,
    }
)


def test_the_best_model_is_set_against_the_best_of_the_other_family():
    assert conclude(TABLE).split("). ") == [
        "In matching the labels, the embedding model bert+ scores highest, and is ahead of the LDA "
        "pooled (NMI 0.600 against 0.500",
        "In predicting them, the LDA pooled and the embedding model bert are too close to call "
        "(F1 0.700 against 0.695",
        "pooled was quickest, at 1.0 s against 31.0 s for the slowest. This is one seed, so a "
        "small lead may be chance.",
    ]


@pytest.mark.parametrize(("spread", "is_ahead"), [(0.01, True), (0.06, False)])
def test_a_lead_within_the_spread_of_the_seeds_is_none(spread, is_ahead):
    assert ("is ahead" in conclude(TABLE.assign(seeds=3, nmi_sd=spread))) == is_ahead
