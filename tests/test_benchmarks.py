import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

GPU_BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "gpu.py"


@pytest.mark.integration
@pytest.mark.usefixtures("fitted_model")  # It has downloaded the encoder.
def test_the_gpu_benchmark_has_a_trial_on_a_cpu_and_offline():
    options = ["--device", "cpu", "--posts", "300", "--checks", "scale", "--weights", HF_HUB_CACHE]
    run = subprocess.run([sys.executable, GPU_BENCHMARK, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "| Embedding |" in run.stdout
    assert "| Seconds for the synthetic posts |" in run.stdout
