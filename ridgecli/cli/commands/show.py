from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import FORMAT, OUTPUT, TOP, VIF, ModelFile, takes


@takes(FORMAT, TOP, VIF, OUTPUT)
def run(model: ModelFile, **options: Any) -> None:
    """Print a saved model's tables.

    Example: ridgecli show model.json --format csv
    """
    from ridgecli.model.model import load

    Job(options, [model]).show_model(load(model))
