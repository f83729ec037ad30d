"""A report in the format that was asked for."""

import json
from typing import Literal, TypeAlias

from ridgecli.report.document import Report

Format: TypeAlias = Literal["table", "csv", "json", "markdown"]


def render(report: Report, form: Format, verbatim: bool, is_terminal: bool) -> bytes:
    if form == "json":
        return "".join(json.dumps(record, allow_nan=False) + "\n" for record in report.records()).encode()
    if form == "csv":
        from ridgecli.report import delimited

        columns = report.columns()
        return delimited.header(list(columns), verbatim) + delimited.rows(list(columns.values()), verbatim)
    if form == "markdown":
        from ridgecli.report import markdown

        return markdown.render(report.sections()).encode()
    from ridgecli.report import terminal

    return terminal.render(report.sections(), is_terminal).encode()
