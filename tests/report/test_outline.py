import numpy as np
import pytest
from scipy.spatial.distance import pdist

from commtopic.report.outline import spread_posts, topic_circles


@pytest.mark.parametrize("n_themes", [1, 12, 150])
def test_topics_on_the_map_do_not_overlap(n_themes):
    rng = np.random.default_rng(0)
    sizes = (20 * rng.pareto(1, 150)).astype(int) + 10
    circles = topic_circles(rng.normal(size=(150, 8)), sizes, np.arange(150) % n_themes)
    assert (pdist(circles[:, :2]) >= pdist(circles[:, 2:], lambda a, b: a[0] + b[0])).all()
    assert np.allclose(circles[:, 2] ** 2 / sizes, circles[0, 2] ** 2 / sizes[0])


def test_similar_posts_are_neighbours_on_the_map():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 2)) @ np.eye(2, 20) + rng.normal(0, 0.05, (300, 20))
    points = spread_posts(vectors, np.zeros(300, dtype=int), np.array([[0.0, 0.0, 1.0]]))
    assert np.corrcoef(pdist(vectors), pdist(points))[0, 1] > 0.8
