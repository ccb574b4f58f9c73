"""`tfrace stats`."""

import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

_NARROWEST = 150


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


def stats(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="What `tfrace convert` wrote.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every row and column as one JSON object.")] = False,
    chart: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the chart, as .png or .svg.")] = None,
    action: Annotated[Action | None, typer.Option(help="Count only this action.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only incidents from then on, such as 2026-01-05.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only incidents before then.")] = None,
) -> None:
    """Say which resource types race and how long they take to settle, by provider version."""
    import orjson

    from tfrace.dataset.reading import open_dataset
    from tfrace.show import fleet
    from tfrace.show.chart import format_of
    from tfrace.show.frames import JSON_FORMAT

    if chart:
        format_of(chart)  # refuses a bad name before the work
    table = open_dataset(dataset, since=since, until=until)._stats(action)
    if as_json:
        document = {"format": JSON_FORMAT, "stats": table.to_pylist()}
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
    else:
        typer.echo(fleet.as_text(table, max(shutil.get_terminal_size().columns, _NARROWEST)))
    if chart:
        fleet.save(table, chart)
        typer.echo(f"Chart: {chart}", err=as_json)
