"""Find the topics in a collection of tweets, with the retweet graph as context."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from commtopic.errors import CommtopicError
from commtopic.execution.process import watch_forks

if TYPE_CHECKING:
    from commtopic import datasets
    from commtopic.evaluation.comparison import Comparison, compare
    from commtopic.io.reading import read_posts
    from commtopic.models.community import CommunityTopic
    from commtopic.models.lda import PooledLDA

__all__ = [
    "CommtopicError",
    "CommunityTopic",
    "Comparison",
    "PooledLDA",
    "compare",
    "datasets",
    "read_posts",
]

# Loaded on first use, so that `import commtopic` and `--help` are instant.
_LAZY_MODULES = {
    "CommunityTopic": "commtopic.models.community",
    "Comparison": "commtopic.evaluation.comparison",
    "PooledLDA": "commtopic.models.lda",
    "compare": "commtopic.evaluation.comparison",
    "read_posts": "commtopic.io.reading",
}

watch_forks()


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("commtopic.datasets")
    if name in _LAZY_MODULES:
        return getattr(import_module(_LAZY_MODULES[name]), name)
    raise AttributeError(f"module 'commtopic' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
