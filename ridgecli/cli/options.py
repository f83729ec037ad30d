"""The options that `ridgecli.options` declares, as typer wants them."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated

import typer

from ridgecli.options import Options, View, declared
from ridgecli.phrases import flag

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...", help="Tables to read as one. None, or -, is standard input.", show_default=False
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model that fit --save wrote.", show_default=False)]

# The few options that most people need, which each help shows first.
COMMON = ("target", "auto", "lam", "p", "table", "interval", "keep", "save", "plot", "format", "output")


def parameters(command: str) -> Iterator[Parameter]:
    """An option that is not given arrives as None, so that defaults live in one place."""
    options = {**declared(Options, command), **declared(View, command)}
    for keyword in sorted(options, key=lambda name: (*COMMON, name).index(name)):
        about = options[keyword].metadata
        panel = "Common options" if keyword in COMMON else about["panel"]
        if (kind := about["value"].typed_as) is not None:
            flags = [flag(keyword), about["short"]] if "short" in about else [flag(keyword)]
            info = typer.Option(
                *flags, metavar=about["metavar"], help=about["help"], rich_help_panel=panel, show_default=False
            )
            yield Parameter(keyword, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info])
