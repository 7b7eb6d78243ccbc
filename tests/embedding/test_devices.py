"""With a mock GPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from commtopic import CommtopicError, CommunityTopic
from commtopic.cluster import reduction
from commtopic.datasets import make_tweets
from commtopic.embedding import embedder, hub
from commtopic.embedding.devices import resolve_device, warn_of_unusable_gpu
from commtopic.embedding.encoders import load_encoder
from commtopic.embedding.hub import ENGLISH_MODEL

TOO_OLD = RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")


@pytest.fixture
def gpu(monkeypatch):
    state, ones = SimpleNamespace(kind="cuda", error=None, free=8e9, held=0), torch.ones

    def ones_on(*shape, device=None, **options):
        if state.error and str(device).startswith(state.kind):
            raise state.error
        return ones(*shape, **options)

    class Model(torch.nn.Linear):
        place = "cpu"

        def to(self, device):
            if state.free < 1e9:
                raise torch.OutOfMemoryError
            self.place = device
            return self

    monkeypatch.setattr(hub, "_load_on_cpu", lambda *_: Model(2, 2))
    monkeypatch.setattr(torch, "ones", ones_on)
    accelerator = torch.accelerator
    monkeypatch.setattr(accelerator, "current_accelerator", lambda **_: torch.device(state.kind))
    monkeypatch.setattr(accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (state.free, 8e9))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: state.held)
    warn_of_unusable_gpu.cache_clear()
    return state


def test_a_working_gpu_is_chosen_even_if_we_have_filled_it(gpu):
    assert resolve_device(None) == "cuda"
    gpu.free, gpu.held = 0, 8e9
    assert resolve_device(None) == "cuda"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"error": TOO_OLD}, "no kernel image"),
        ({"error": torch.OutOfMemoryError("CUDA out of memory")}, "out of memory"),
        ({"free": 1e8}, "less than 500 MB free"),
    ],
)
def test_an_unusable_gpu_is_named_once_and_the_cpu_is_used(fault, said, gpu, caplog):
    vars(gpu).update(fault)
    assert resolve_device(None) == "cpu"
    assert load_encoder(ENGLISH_MODEL, None, is_default=True).description.endswith("(int8) on cpu")
    assert caplog.text.count(said) == 1


def test_an_unusable_gpu_that_was_asked_for_is_an_error(gpu):
    gpu.error = TOO_OLD
    with pytest.raises(CommtopicError, match=r"no kernel image.*device='cpu'"):
        resolve_device("cuda:0")


def test_apples_gpu_is_used_only_when_asked_for(gpu):
    gpu.kind = "mps"
    assert (resolve_device(None), resolve_device("mps")) == ("cpu", "mps")


@pytest.mark.parametrize(
    ("name", "precision"), [(ENGLISH_MODEL, torch.float16), ("publisher/t5", torch.float32)]
)
def test_only_the_default_models_are_put_in_half_precision(name, precision, gpu):
    model = hub.load_model(name, None, is_default=False)
    assert (model.place, model.weight.dtype) == ("cuda", precision)


def test_a_model_too_large_for_the_gpu_runs_on_the_cpu_unless_the_gpu_was_asked_for(gpu, caplog):
    gpu.free = 6e8
    model = hub.load_model(ENGLISH_MODEL, None, is_default=False)
    assert (model.place, model.weight.dtype) == ("cpu", torch.float32)
    assert "no room for" in caplog.text
    with pytest.raises(CommtopicError, match="no room for"):
        hub.load_model(ENGLISH_MODEL, "cuda", is_default=False)


@pytest.fixture
def devices_asked(gpu, monkeypatch):
    """The device of each encoder that is loaded. All then run on the CPU."""
    asked = []

    def load(model, device, **options):
        asked.append(resolve_device(device))
        return load_encoder(ENGLISH_MODEL, "cpu", **options | {"is_default": True})

    monkeypatch.setattr(embedder, "load_encoder", load)
    monkeypatch.setattr(embedder, "MIN_GPU_TEXTS", 400)
    return asked


@pytest.mark.parametrize(
    ("n_fitted", "n_new", "settings", "device"),
    [
        (300, 1000, {}, "cpu"),
        (1000, 20, {}, "cuda"),
        (300, 20, {"device": "cuda"}, "cuda"),
        (300, 20, {"embedding_model": "publisher/large"}, "cuda"),
    ],
)
def test_the_size_of_a_model_chooses_its_device_for_every_batch(
    n_fitted, n_new, settings, device, devices_asked, monkeypatch
):
    monkeypatch.setattr(reduction, "resolve_device", lambda _: "cpu")
    model = CommunityTopic(**settings).fit(make_tweets(n_fitted))
    assert devices_asked == [device]
    model.transform(make_tweets(n_new, seed=1))
    assert devices_asked == [device, device]


@pytest.mark.parametrize(
    ("n", "device", "on_gpu"), [(99, None, False), (100, None, True), (99, "cuda", True)]
)
def test_few_neighbours_are_found_on_the_cpu_unless_the_gpu_was_asked_for(
    n, device, on_gpu, gpu, monkeypatch
):
    monkeypatch.setattr(reduction, "MIN_GPU_VECTORS", 100)
    monkeypatch.setattr(reduction, "exact_neighbours", lambda *_: (None, None))
    graph = reduction.knn_graph(np.eye(n, dtype=np.float32), device)
    assert (graph.neighbours is None) == on_gpu
