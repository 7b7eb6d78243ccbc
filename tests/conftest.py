import copy
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep the tests out of the user's embedding cache."""
    os.environ["COMMTOPIC_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real posts beside the checkout. They are never committed."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpora").is_dir():
        pytest.skip("the real posts are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def synthetic_tweets():
    from commtopic.datasets import make_tweets

    return make_tweets(2000)


@pytest.fixture(scope="session")
def _fitted_once(synthetic_tweets):
    from commtopic import CommunityTopic

    return CommunityTopic().fit(synthetic_tweets)


@pytest.fixture
def fitted_model(_fitted_once):
    """A `CommunityTopic` of `synthetic_tweets`, for the test to change as it likes."""
    return copy.copy(_fitted_once)


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
