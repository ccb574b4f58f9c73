"""The command line, one module a command. Each imports its work only when it runs, so that `--help` is quick."""

from __future__ import annotations

import gc
import os
import sys
from typing import Annotated

import typer

from tfrace.cli import analyze, collect, convert, notebook, record, report, stats
from tfrace.errors import TfraceError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""Nearly all that imports and an analysis make lives to the end, and Python's default of 700 searches it in vain."""
_INTERRUPTED = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (analyze.analyze, report.report, notebook.notebook, convert.convert, stats.stats, collect.collect):
    app.command()(_command)
app.command(context_settings=record.CONTEXT)(record.record)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from tfrace import native

        typer.echo(f"tfrace {version('tfrace')}{'' if native.ENABLED else ', without its C kernels'}")
        raise typer.Exit


@app.callback()
def _tfrace(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """When did Terraform move on, when was AWS really done, and what broke in between?"""


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        if plain := convert.plain_form(sys.argv[1:]):
            convert.convert(*plain)
        else:
            app(prog_name="tfrace")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except TfraceError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if os.environ.get("TFRACE_DEBUG"):
            raise
        # The exception's own text may quote a log, and so a secret.
        _refuse(
            f"a fault in tfrace itself ({type(error).__name__}). Set TFRACE_DEBUG=1 to see where, and please report it."
        )
    finally:
        # Python would otherwise search every object for cycles, several times over, as it exits.
        gc.freeze()


def _refuse(message: str) -> None:
    printable = "".join(letter if letter.isprintable() else "?" for letter in message)
    print(f"tfrace: {printable}", file=sys.stderr)
    sys.exit(2)
