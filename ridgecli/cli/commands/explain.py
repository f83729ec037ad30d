from typing import Annotated, Any

import typer

from ridgecli.checks import require
from ridgecli.cli.options import ModelFile
from ridgecli.cli.output import Output

Rows = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FILE]...", help="Rows to explain; - is standard input.", show_default=False),
]


def run(model: ModelFile, files: Rows = None, **given: Any) -> None:
    """Show what each column does or, given rows, why each gets its prediction.

    Example: ridgecli explain model.json --plot effects.png
    """
    from ridgecli.api.explain import Explanation
    from ridgecli.model.model import load
    from ridgecli.report.document import Report
    from ridgecli.report.explain import contributions_sections, explanation_report
    from ridgecli.report.explain_plots import save_effects

    output = Output("explain", given, [model, *(files or ())])
    require(bool(files) or not output.others, "those options need rows to explain", "name a FILE, or - for a pipe")
    require(bool(files) or output.format != "parquet", "explain writes Parquet only for rows", "use csv or json")
    loaded = load(model)
    if output.view.plot:
        save_effects(Explanation(loaded), output.view.top, output.view.plot)
    if not files:
        output.show(explanation_report(Explanation(loaded), output.view))
        return
    prediction = loaded.apply("explain", files, output.keywords)
    if output.is_for_people:
        sections = contributions_sections(prediction, output.view.top)
        output.show(Report(lambda: sections, list, dict))
    else:
        output.write_rows(prediction.parts())
    output.note(prediction.notes)
