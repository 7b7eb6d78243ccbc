"""Giving back memory that a stage has freed."""

import ctypes
import sys


def trim_heap() -> None:
    """glibc keeps what small batches freed, though the next stage's large arrays cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
