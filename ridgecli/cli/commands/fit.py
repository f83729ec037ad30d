from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import DRAWS, FITTING, METHOD, SAVE, VIF, Files, takes


@takes(FITTING, METHOD, DRAWS, SAVE, VIF)
def run(files: Files = None, **options: Any) -> None:
    """Fit a model, and print its coefficients, penalty and errors.

    Example: ridgecli fit data.csv --target y --lam 0.5
    """
    from ridgecli.api.fitting import fit

    job = Job(options, files := files or ["-"])
    job.show_model(fit(files, **job.keywords))
