from typing import Any

from ridgecli.cli.options import ModelFile
from ridgecli.cli.output import Output


def run(model: ModelFile, **given: Any) -> None:
    """Print a saved model as one SQL query.

    Example: ridgecli sql model.json --table houses
    """
    from ridgecli.api.saved import sql

    output = Output("sql", given, [model])
    output.write([sql(model, **output.others).encode(errors="replace")], is_raw=True)
