"""Telling encoders apart by their vectors of a few fixed texts.

A name says nothing of an object, and a hash of the weights would differ between precisions.
"""

import numpy as np

from commtopic.arrays import Floats
from commtopic.embedding.embed import unit_vectors
from commtopic.embedding.encoders import Encoder

# Part of the saved format: a saved model holds their vectors.
PROBES = (
    "The government will vote on a new tax law next week",
    "What a great game last night, our team won again",
    "Doctors say that the health study needs more data",
    "I love this song and the film is good too",
    "My flight is late and nobody can help me",
    "Prices are up and people need work and money",
    "Heavy rain and wind closed the school today",
    "Hoy es un buen día para comer con la familia",
)
# Measured on five small models: int8 and float16 copies are within 0.3, other models past 0.8.
MAX_DISTANCE = 0.45


def fingerprint_of(encoder: Encoder) -> Floats | str:
    """The vectors of the probes, or else why the encoder gives none."""
    try:
        return unit_vectors(list(PROBES), encoder).astype(np.float16)
    except Exception as error:  # The user's object may be a table of the texts that it knows.
        return repr(error)


def same_encoder(one: Floats, other: Floats) -> bool:
    """Whether two fingerprints differ by no more than rounding can explain.

    The yardstick is how far the probes lie apart, as some models put all texts close together.
    """
    one, other = one.astype(np.float32), other.astype(np.float32)
    spread = np.linalg.norm(one - one.mean(axis=0))
    return bool(np.linalg.norm(one - other) <= MAX_DISTANCE * spread)
