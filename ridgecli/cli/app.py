"""The typer application."""

import inspect
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from ridgecli.cli.options import parameters
from ridgecli.options import COMMANDS
from ridgecli.version import __version__

HELP = """Ridge and dropout regression on CSV files.

Examples:
  ridgecli fit data.csv --target y --lam 0.5
  ridgecli fit data.csv --target y --auto --save model.json
  ridgecli predict model.json new.csv --interval 0.9
  ridgecli dropout --p 0.3
"""


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """With only the command that `arguments` name, if they name one, since each takes time to set up."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="rich",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help=HELP)(_root)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        run = import_module(f"ridgecli.cli.commands.{name}").run
        # Typer is shown the command's options in place of its `**given`.
        own = [each for each in inspect.signature(run).parameters.values() if each.kind < each.KEYWORD_ONLY]
        run.__signature__ = inspect.Signature([*own, *parameters(name)])
        app.command(name)(run)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ridgecli {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
