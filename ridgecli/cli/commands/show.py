from typing import Any

from ridgecli.cli.options import ModelFile
from ridgecli.cli.output import Output


def run(model: ModelFile, **given: Any) -> None:
    """Print a saved model's tables.

    Example: ridgecli show model.json --format csv
    """
    from ridgecli.model.model import load

    Output("show", given, [model]).show_model(load(model))
