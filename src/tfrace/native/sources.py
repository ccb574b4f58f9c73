"""The C files, for the build and for telling a stale one. The build runs this, so it imports no tfrace."""

from __future__ import annotations

import zlib
from pathlib import Path

FILES = sorted(Path(__file__).parent.glob("*.[ch]"))


def digest() -> str:
    return f"crc{zlib.crc32(b''.join(file.read_bytes() for file in FILES)):08x}"
