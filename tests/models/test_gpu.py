import pytest
import torch
from sklearn.metrics import normalized_mutual_info_score

from commtopic import CommunityTopic
from commtopic.datasets import make_tweets

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(("fitted_on", "used_on"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_model_fitted_on_one_device_works_on_the_other(
    fitted_on, used_on, synthetic_tweets, tmp_path
):
    model, later = CommunityTopic(device=fitted_on, nr_topics=10), make_tweets(500, seed=1)
    model.fit(synthetic_tweets).save(tmp_path)
    assert normalized_mutual_info_score(synthetic_tweets["label"], model.topics_) > 0.9
    moved = CommunityTopic.load(tmp_path, device=used_on)
    assert moved.transform(synthetic_tweets)[0] == model.topics_
    assert normalized_mutual_info_score(moved.transform(later)[0], model.transform(later)[0]) > 0.95


def test_half_a_gigabyte_is_enough():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(5e8 / torch.cuda.mem_get_info()[1])
    try:
        tweets = make_tweets(60_000)
        model = CommunityTopic(device="cuda", nr_topics=10).fit(tweets)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert normalized_mutual_info_score(tweets["label"], model.topics_) > 0.9
