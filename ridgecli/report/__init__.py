"""Results as rich tables, CSV, JSON, Markdown and plots."""
