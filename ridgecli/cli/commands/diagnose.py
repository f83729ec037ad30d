from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Fit a model, and find the rows that it predicts worst or leans on most.

    Example: ridgecli diagnose houses.csv --target price --keep id
    """
    from ridgecli.api.diagnose import diagnose
    from ridgecli.report.diagnose import diagnosis_report, find_outliers, save_residuals

    output = Output("diagnose", given, files := files or ["-"])
    diagnosis, view = diagnose(files, **output.keywords), output.view
    found = find_outliers(diagnosis, view.top) if view.plot or output.is_for_people else []
    if view.plot:
        save_residuals(found, view.plot)
    if output.is_for_people:
        output.show(diagnosis_report(found, draw=output.format == "table" and not view.plot))
    else:
        output.note(diagnosis.notes)
        output.write_rows(diagnosis.parts())
