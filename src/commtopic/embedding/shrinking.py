"""Batches of a size that the graphics card has room for."""

from collections.abc import Callable
from typing import TypeVar

import torch

from commtopic.errors import CommtopicError
from commtopic.progress import log

Result = TypeVar("Result")


def in_batches_that_fit(work: Callable[[int], Result], size: int) -> Result:
    """Do the work with this size of batch, or with half as much, and so on until it fits."""
    while size:
        try:
            return work(size)
        except torch.OutOfMemoryError:
            size //= 2
            log.info("The GPU's memory is full; trying batches of half the size")
    raise CommtopicError("the GPU has no room for even one text; free it, or use device='cpu'")
