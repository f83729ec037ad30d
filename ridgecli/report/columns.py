"""The report of `columns`."""

from collections.abc import Iterator

from ridgecli.api.columns import Description
from ridgecli.report.document import Column, Heading, Listing, Remark, Report, Section

COLUMNS_SHOWN = 200


def columns_report(description: Description) -> Report:
    def sections() -> Iterator[Section]:
        first, later = description.reports[:COLUMNS_SHOWN], description.reports[COLUMNS_SHOWN:]
        shown = first + [report for report in later if report.role != "feature"][:COLUMNS_SHOWN]
        yield Heading(description.headline)
        yield Listing(
            [
                Column("column", [report.column for report in shown], "text"),
                Column("kind", [report.kind for report in shown], "text"),
                Column("role", [report.role for report in shown], "text"),
                Column("terms", [f"{report.terms:,}" if report.terms else "" for report in shown]),
                Column("gaps", [f"{report.gaps:,}" if report.gaps else "" for report in shown]),
                Column("detail", [report.detail for report in shown], "text"),
            ]
        )
        if hidden := len(description.reports) - len(shown):
            yield Remark(f"{hidden:,} more columns are in --format csv.")

    return Report(sections, lambda: map(vars, description.reports), description.columns, description.notes)
