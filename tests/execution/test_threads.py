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


def test_work_may_itself_be_spread_over_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 4)

    def total(n):
        return sum(threads.map_in_threads(abs, range(n)))

    assert list(threads.map_in_threads(total, [3, 4, 5, 6, 7])) == [3, 6, 10, 15, 21]
