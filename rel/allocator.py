"""Settings of the C libraries beneath torch that keep a CPU run's memory steady."""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")  # read at first use
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # from glibc's malloc.h
_reusing = threading.Lock()


def limit_kernel_caches() -> None:
    """Each packed batch has a new shape, and oneDNN would keep a gigabyte of kernels for them."""
    for name in KERNEL_CACHES:
        os.environ.setdefault(name, "128")


@contextmanager
def reused_memory() -> Iterator[None]:
    """Inside, glibc keeps freed blocks, which saves the page faults of every new large tensor."""
    if platform.libc_ver()[0] != "glibc" or not _reusing.acquire(blocking=False):
        yield  # nothing to set, or an outer call will undo it
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # Setting any option stops glibc's own tuning, so leave the values that it ends up at.
        libc.mallopt(M_MMAP_MAX, 2**16)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)  # cached kernels pin the heap, whose gaps would otherwise add up
        _reusing.release()
