"""A report as a rich table, CSV, JSON or Markdown."""
