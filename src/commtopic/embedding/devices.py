"""Choosing the torch device, and a batch size that fits in its memory."""

import sys
from collections.abc import Callable
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from typing import TypeVar

from commtopic.errors import CommtopicError
from commtopic.progress import log

Result = TypeVar("Result")

MIN_GPU_BYTES = 500_000_000
_DRIVER_FILES = ("nvidiactl", "kfd", "dxg")  # NVIDIA's, AMD's, and that of Linux under Windows.


def resolve_device(device: str | None) -> str:
    """Check the device that was asked for. With None, choose a working CUDA GPU or the CPU."""
    if device == "cpu" or (device is None and not _may_have_cuda()):
        return "cpu"
    import torch

    gpu = torch.accelerator.current_accelerator(check_available=True)
    if device is None:
        if gpu is None or gpu.type != "cuda":
            return "cpu"
        if reason := _kernel_error("cuda") or _memory_error():
            warn_of_unusable_gpu(reason)
            return "cpu"
        return "cuda"
    device = str(device)
    gpus = [f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count())] if gpu else []
    if device not in gpus and f"{device}:0" not in gpus:
        raise CommtopicError(
            f"device {device!r} is not available to PyTorch here; "
            f"use {' or '.join(map(repr, ['cpu', *gpus]))}, or leave it unset"
        )
    if reason := _kernel_error(device):
        raise CommtopicError(f"PyTorch cannot use device {device!r} ({reason}); use device='cpu'")
    return device


def cpu_if_few(device: str | None, n_texts: int, min_gpu_texts: int) -> str | None:
    """Unless a device is asked for, a job that is done before a GPU could start stays off it."""
    return "cpu" if device is None and n_texts < min_gpu_texts else device


def in_batches_that_fit(work: Callable[[int], Result], size: int) -> Result:
    """Call `work(size)`, halving the batch size each time that the GPU runs out of memory."""
    import torch

    while size:
        try:
            return work(size)
        except torch.OutOfMemoryError:
            size //= 2
            log.info("The GPU's memory is full; trying batches of half the size")
    raise CommtopicError("the GPU has no room for even one text; free it, or use device='cpu'")


@cache  # Warn once, though every stage and every `transform` asks for its device.
def warn_of_unusable_gpu(reason: str) -> None:
    log.warning(f"Using the CPU, as the GPU cannot be used ({reason})")


def _may_have_cuda() -> bool:
    """Whether a GPU driver is running. Asking torch costs seconds and hundreds of megabytes."""
    if "torch" in sys.modules:
        return True
    if sys.platform == "win32":
        return find_library("nvcuda") is not None
    return any(Path("/dev", driver).exists() for driver in _DRIVER_FILES)


def _kernel_error(device: str) -> str | None:
    """Try a small product: a GPU that is busy, or too old for torch, fails only when used."""
    import torch

    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def _memory_error() -> str | None:
    import torch

    # Memory held by this process counts as free, or loading the encoder could change the answer.
    if torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() < MIN_GPU_BYTES:
        return f"it has less than {MIN_GPU_BYTES // 1_000_000} MB free"
    return None
