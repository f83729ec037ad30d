from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Fit a model, and print its coefficients, penalty and errors.

    Example: ridgecli fit data.csv --target y --lam 0.5

    Example: ridgecli fit data.csv --target y --auto --save model.json
    """
    from ridgecli.api.fit import fit

    output = Output("fit", given, files := files or ["-"])
    output.show_model(fit(files, **output.model_keywords))
