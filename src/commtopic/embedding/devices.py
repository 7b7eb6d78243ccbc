"""Choosing the torch device."""

import sys
from ctypes.util import find_library
from functools import cache
from pathlib import Path

from commtopic.errors import CommtopicError
from commtopic.progress import log

MIN_GPU_BYTES = 500_000_000
_DRIVERS = ("nvidiactl", "kfd", "dxg")  # NVIDIA's, AMD's, and that of Linux under Windows.


def resolve_device(device: str | None) -> str:
    """The device asked for, which must work; or else a CUDA GPU that works; or else the CPU."""
    if device == "cpu" or (device is None and not _may_have_cuda()):
        return "cpu"
    import torch

    gpu = torch.accelerator.current_accelerator(check_available=True)
    if device is None:
        if gpu is None or gpu.type != "cuda":
            return "cpu"
        if fault := _kernel_fault("cuda") or _memory_fault():
            warn_of_unusable_gpu(fault)
            return "cpu"
        return "cuda"
    device = str(device)
    gpus = [f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count())] if gpu else []
    if device not in gpus and f"{device}:0" not in gpus:
        raise CommtopicError(
            f"device {device!r} is not available to PyTorch here; "
            f"use {' or '.join(map(repr, ['cpu', *gpus]))}, or leave it unset"
        )
    if fault := _kernel_fault(device):
        raise CommtopicError(f"PyTorch cannot use device {device!r} ({fault}); use device='cpu'")
    return device


@cache  # Every stage and every `transform` asks for its device.
def warn_of_unusable_gpu(fault: str) -> None:
    log.warning(f"Using the CPU, as the GPU cannot be used ({fault})")


def _may_have_cuda() -> bool:
    """Whether a GPU driver is running. Asking torch costs seconds and hundreds of megabytes."""
    if "torch" in sys.modules:
        return True
    if sys.platform == "win32":
        return find_library("nvcuda") is not None
    return any(Path("/dev", driver).exists() for driver in _DRIVERS)


def _kernel_fault(device: str) -> str | None:
    """A GPU that is too old for this build of torch, or taken, fails only at its first work."""
    import torch

    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def _memory_fault() -> str | None:
    import torch

    # What this process holds counts as room, or loading the encoder could change the answer.
    if torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() < MIN_GPU_BYTES:
        return f"it has less than {MIN_GPU_BYTES // 1_000_000} MB free"
    return None
