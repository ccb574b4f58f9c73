"""What `tfrace convert` does, apart from its options. A plain convert starts its workers without waiting for Typer."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path


def run(
    paths: Sequence[str],
    output: str,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    timezone: str | None = None,
    rules: Sequence[Path] = (),
    use_mtime: bool = False,
) -> None:
    from tfrace.dataset.process import dedicate
    from tfrace.dataset.workers import pool_for, seems_large

    with closing(pool_for(workers, scheduler)) as pool:
        if seems_large(paths):  # the workers then do their imports while this process does its own
            pool.start()
        dedicate()
        from tfrace.dataset.conversion import convert_on

        summary = convert_on(pool, paths, output, timezone=timezone, rules=rules, use_mtime=use_mtime)
    encoding = sys.stdout.encoding or "utf-8"  # which may lack a letter of a file's name
    print(str(summary).encode(encoding, "backslashreplace").decode(encoding), flush=True)
    if summary.failed:
        raise SystemExit(1)


def plain_form(words: Sequence[str]) -> tuple[list[str], str] | None:
    """The paths and the dataset of `convert PATH... -o DATASET`, if the paths exist and nothing else is said.

    A path that does not exist may be a pattern, which Typer expands on Windows.
    """
    match words:
        case ["convert", *paths, "-o" | "--output", output] if paths:
            return (paths, output) if all(path[:1] != "-" and os.access(path, os.F_OK) for path in paths) else None
    return None
