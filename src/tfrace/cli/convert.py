"""`tfrace convert`."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated

import typer

from tfrace.cli.options import RuleFiles, Timezone, UseMtime


def convert(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...", help="Logs, console output, state, CloudTrail and snapshots: files, folders or s3://."
        ),
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="DATASET", help="A folder or an s3:// prefix.")],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="How many processes to use. By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    timezone: Timezone = None,
    rules: RuleFiles = None,
    use_mtime: UseMtime = False,
) -> None:
    """Analyse many incidents into Parquet tables. Run it again to add what is new or changed."""
    from tfrace.dataset.process import dedicate
    from tfrace.dataset.workers import pool_for, seems_large

    with closing(pool_for(workers, scheduler)) as pool:
        if seems_large(paths):  # the workers then do their imports while this process does its own
            pool.start()
        dedicate()
        from tfrace.dataset.conversion import convert_on

        summary = convert_on(pool, paths, output, timezone=timezone, rules=rules or (), use_mtime=use_mtime)
    typer.echo(summary)
    if summary.failed:
        raise SystemExit(1)


def plain_form(words: Sequence[str]) -> tuple[list[str], str] | None:
    """The paths and the dataset of `convert PATH... -o DATASET`, if the paths exist and nothing else is said.

    Typer takes over a tenth of a second to load what checks arguments, and the workers would wait for it.
    A path that does not exist may be a pattern, which Typer expands on Windows.
    """
    match words:
        case ["convert", *paths, "-o" | "--output", output] if paths:
            return (paths, output) if all(path[:1] != "-" and os.access(path, os.F_OK) for path in paths) else None
    return None
