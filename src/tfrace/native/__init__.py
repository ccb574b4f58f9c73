"""Optional kernels in C, for the loops that pass over every byte or every line of a log.

Each has a twin in Python beside its caller, which gives the same result more slowly. The twins run unless `ENABLED`:
tfrace was installed without a C compiler, the C files have changed since, or `TFRACE_NO_KERNELS` is set.
"""

from __future__ import annotations

import os

from tfrace.native import sources

__all__ = ["ENABLED", "kernels"]

try:
    import tfrace.native._kernels as kernels
except ImportError:
    ENABLED = False
else:
    ENABLED = sources.digest() == kernels.BUILT_FROM and not os.environ.get("TFRACE_NO_KERNELS")
