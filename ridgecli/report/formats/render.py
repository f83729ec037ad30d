"""A report in the format that was asked for."""

import json

from ridgecli.options import Format
from ridgecli.report.document import Report


def render(report: Report, form: Format, verbatim: bool, is_terminal: bool) -> bytes:
    if form == "json":
        return "".join(json.dumps(record, allow_nan=False) + "\n" for record in report.records()).encode()
    if form == "csv":
        from ridgecli.report.formats import csv

        columns = report.columns()
        return csv.header(list(columns), verbatim) + csv.rows(list(columns.values()), verbatim)
    if form == "markdown":
        from ridgecli.report.formats import markdown

        return markdown.render(report.sections()).encode()
    from ridgecli.report.formats import terminal

    return terminal.render(report.sections(), is_terminal).encode()
