"""Every option, declared once. A command names the ones it takes, and receives them as keywords."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from ridgecli.options import IndicatorScale, Method, PredictionGaps, TrainingGaps
from ridgecli.phrases import flag
from ridgecli.report.formats import Format

Command = TypeVar("Command", bound=Callable[..., None])
Option = inspect.Parameter


def option(panel: str, name: str, kind: Any, metavar: str | None, text: str, short: str = "") -> Option:
    """An option that is not given arrives as None or False, so that defaults live in one place."""
    info = typer.Option(
        flag(name), *filter(None, [short]), metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
    annotation = Annotated[bool, info] if kind is bool else Annotated[kind | None, info]
    return Option(name, Option.KEYWORD_ONLY, default=False if kind is bool else None, annotation=annotation)


def takes(*groups: Option | list[Option]) -> Callable[[Command], Command]:
    """Show typer these options in place of the command's `**options`."""

    def declare(command: Command) -> Command:
        own = [
            parameter
            for parameter in inspect.signature(command).parameters.values()
            if parameter.kind is not Option.VAR_KEYWORD
        ]
        shared = [parameter for group in groups for parameter in (group if isinstance(group, list) else [group])]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        return command

    return declare


Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...", help="Tables to read as one. None, or -, is standard input.", show_default=False
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model that fit --save wrote.", show_default=False)]

TARGET = option(
    "Columns", "target", list[str], "COLS", "What to predict. Default: y, target, or the last column.", "-t"
)
WEIGHTS = option("Columns", "weights", str, "COL", "Relative weights of the rows.")
COLUMNS = [
    TARGET,
    option("Columns", "features", list[str], "COLS", "Use only these. Lists take commas, repeats and globs.", "-f"),
    option("Columns", "drop", list[str], "COLS", "Leave these out."),
    option("Columns", "categorical", list[str], "COLS", "Read these as text: one term per level."),
    WEIGHTS,
    option("Columns", "by", str, "COL", "One fit for each value of this column."),
]
READING = [
    option("Reading", "sep", str, "CHAR", "The separator: a character, tab or space."),
    option("Reading", "decimal", str, "MARK", "The decimal mark: . or ,"),
    option("Reading", "encoding", str, "NAME", "The text encoding. Default: utf-8."),
    option("Reading", "na", list[str], "VALUE", "Another spelling of a gap. May be repeated."),
    option("Reading", "no_header", bool, None, "The first row is data; columns are 1, 2, …"),
    option("Reading", "skip", int, "N", "The table starts after exactly N lines."),
    option("Reading", "sheet", str, "NAME", "A workbook's sheet, by name or number."),
]
TRAINING_GAPS = option("Reading", "missing", TrainingGaps, "HOW", "Gaps in features: mean (default), drop or error.")
PREDICTION_GAPS = option(
    "Reading", "missing", PredictionGaps, "HOW", "Gaps: refit on the columns present (default), mean or error."
)
METHOD = option("Model", "method", Method, "NAME", "correlation (default), standard or dropout.")
MODEL = [
    option("Model", "no_intercept", bool, None, "Fit through the origin; centre nothing."),
    option("Model", "log_target", bool, None, "Fit the logarithm of the target."),
    option("Model", "nonneg", list[str], "COLS", "Keep these coefficients at 0 or above."),
    option("Model", "penalty_factor", list[str], "COL=F", "Multiply a column's penalty; 0 frees it."),
    option("Model", "p_for", list[str], "COL=P", "Give a column its own dropout rate."),
    option(
        "Model", "indicator_scale", IndicatorScale, "SCALE", "unit (default), or half to shrink rare levels harder."
    ),
]
_PENALTY = "Penalty (at most one; with none, validation chooses)"
PENALTY = [
    option(_PENALTY, "lam", float, "λ", "The penalty on the mean-error scale."),
    option(_PENALTY, "p", float, "P", "The dropout rate: λ = p/(1 − p)."),
    option(_PENALTY, "alpha", float, "α", "The penalty on the summed-error scale: α = nλ."),
    option(_PENALTY, "df", float, "DF", "The effective degrees of freedom."),
    option(_PENALTY, "norm_budget", float, "S", "A bound on the penalised squared norm."),
]
VALIDATION = [
    option("Validation", "cv", str, "SCHEME", "loo, gcv or a number of folds. Default: loo or gcv, by size."),
    option("Validation", "cv_group", str, "COL", "Rows with one value here stay in one fold."),
    option("Validation", "cv_time", str, "COL", "Train on the past, test on what follows."),
    option("Validation", "one_se", bool, None, "The largest λ within one standard error of the best."),
    option("Validation", "seed", int, "N", "Seeds the folds and the dropout masks. Default: 0."),
]
DRAWS = option("Validation", "draws", int, "N", "Random masks to simulate dropout with; 0 skips it.")
FORMAT = option("Output", "format", Format, "FORMAT", "table (default), csv, json or markdown.")
SAVE = option("Output", "save", str, "MODEL", "Save the model as JSON.")
TOP = option("Output", "top", int, "N", "Show the N largest terms in a table; 0 shows all.")
VIF = option("Output", "vif", bool, None, "Add variance inflation factors to the table.")
OUTPUT = [
    option("Output", "output", str, "FILE", "Write the result here.", "-o"),
    option("Output", "quiet", bool, None, "No notes and no progress bar.", "-q"),
    option("Output", "verbatim", bool, None, "In CSV, put no apostrophe before text that looks like a formula."),
]
THREADS = option("Running", "threads", int, "N", "Threads that read the table. Default: the cores, up to 8.")
SCHEDULER = option("Running", "scheduler", str, "ADDRESS", "Read and summarise on this Dask cluster.")
FITTING = [*COLUMNS, *PENALTY, *MODEL, *VALIDATION, *READING, TRAINING_GAPS, FORMAT, TOP, *OUTPUT, THREADS, SCHEDULER]
