"""The error of a model with no topics. It is apart so that only raising it imports scikit-learn."""

from sklearn.exceptions import NotFittedError

from commtopic.errors import CommtopicError


class NotFitted(CommtopicError, NotFittedError):
    """A model was asked for topics before `fit`."""
