import pytest

from commtopic.execution import threads


@pytest.mark.parametrize("n_threads", [1, 2, 4])
@pytest.mark.parametrize("n_batches", [0, 1, 2, 9])
def test_results_come_in_order_and_few_batches_are_taken_ahead(n_threads, n_batches, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: n_threads)
    taken, results = [], []
    for result in threads.map_in_threads(str, (taken.append(n) or n for n in range(n_batches))):
        assert len(taken) <= len(results) + n_threads
        results.append(result)
    assert results == list(map(str, range(n_batches)))
