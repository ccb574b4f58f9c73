"""Settings for a process that does nothing but convert. A notebook's own process is left as it is."""

from __future__ import annotations

import ctypes
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 256 << 20
_LARGEST_KEPT_BLOCK = 32 << 20


def dedicate() -> None:
    """It must come before numpy and Arrow are imported."""
    # Each process has one core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # A thread that hands a worker its next task would otherwise wait 5 ms at each step, while this process works.
    sys.setswitchinterval(0.0005)
    if _keep_freed_memory():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

    from tfrace.arrays import do_without_pandas

    do_without_pandas()


def _keep_freed_memory() -> bool:
    """glibc hands each batch's buffers back to the kernel, which then has to zero them for the next."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    return bool(mallopt and mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK) and mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES))
