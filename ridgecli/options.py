"""Each option once, with its default, check, help and commands. The command line and Python both read it."""

import codecs
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from ridgecli import checks
from ridgecli.checks import POSITIVE, RATE, SIZE, SWITCH, TEXT, TEXTS, Value, choice, per_column, require, whole
from ridgecli.errors import UsageError
from ridgecli.phrases import flag, quoted

Method: TypeAlias = Literal["correlation", "standard", "dropout"]
Format: TypeAlias = Literal["table", "csv", "json", "markdown", "parquet"]
Texts: TypeAlias = tuple[str, ...]
PerColumn: TypeAlias = tuple[tuple[str, float], ...]
# Called with the bytes read so far and, where it is known, their total.
Progress: TypeAlias = Callable[[int, int | None], None]
# Called with what is being done after the reading and, where it is known, the share of that which is done.
Status: TypeAlias = Callable[[str, float | None], None]

COMMANDS = (
    "fit",
    "dropout",
    "compare",
    "path",
    "diagnose",
    "predict",
    "score",
    "explain",
    "show",
    "sql",
    "convert",
    "columns",
)
FITTING = ("fit", "dropout", "compare", "path", "diagnose")
APPLYING = ("predict", "score", "explain")
READING = (*FITTING, *APPLYING, "convert", "columns")
ROW_BY_ROW = ("predict", "explain", "diagnose")
WITH_FEATURES = (*FITTING, "columns")
WITH_TARGET = (*WITH_FEATURES, "convert")
FORMATTED = tuple(command for command in COMMANDS if command != "sql")

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
PENALTY_OPTIONS = ("lam", "p", "alpha", "df", "norm_budget")
MOST_STREAMED_FOLDS = 1_000


class Panel(NamedTuple):
    """A group of options in the help, and the commands that take them unless an option names its own."""

    title: str
    commands: Texts

    def option(self, default: Any, value: Value, metavar: str | None, help: str, **details: Any) -> Any:
        """`details` may give its `commands`, a `short` flag, and its `keyword` where that is not the field's name."""
        declared = {"value": value, "metavar": metavar, "help": help, "panel": self.title, "commands": self.commands}
        return field(default=default, metadata=declared | details)


columns = Panel("Columns", WITH_FEATURES).option
terms = Panel("Terms", FITTING).option
penalty = Panel("Penalty, in place of --lam or --p", FITTING).option
values = Panel("Values", ("convert",)).option
model = Panel("Model", FITTING).option
validation = Panel("Validation", FITTING).option
reading = Panel("Reading", READING).option
running = Panel("Running", READING).option
showing = Panel("Output", FORMATTED).option


@dataclass(frozen=True, eq=False)
class Options:
    """What a job is asked to do."""

    target: Texts = columns(
        (), TEXTS, "COLS", "What to predict. Default: y, target, or the last column.", short="-t", commands=WITH_TARGET
    )
    features: Texts = columns((), TEXTS, "COLS", "Use only these. Lists take commas, repeats and globs.", short="-f")
    drop: Texts = columns((), TEXTS, "COLS", "Leave these out.")
    categorical: Texts = columns((), TEXTS, "COLS", "Read these as text: one term per level.")
    numeric: Texts = columns((), TEXTS, "COLS", "Read these as numbers, even if they look like ids or codes.")
    weights: str | None = columns(None, TEXT, "COL", "Relative weights of the rows.", commands=WITH_TARGET)
    by: str | None = columns(None, TEXT, "COL", "One fit for each value of this column.")
    segment: str | None = columns(
        None, TEXT, "COL", "The error for each value of this column.", keyword="by", commands=("score",)
    )
    keep: Texts = columns((), TEXTS, "COLS", "Copy these columns to the output, as typed.", commands=ROW_BY_ROW)
    name: str = columns(
        "prediction", TEXT, "NAME", "The name of the prediction column.", keyword="as_", commands=("predict", "sql")
    )
    table: str | None = columns(None, TEXT, "NAME", "The table that the query reads.", commands=("sql",))
    interval: float | None = columns(
        None, checks.SHARE, "LEVEL", "An interval that covers this share of the targets.", commands=("predict", "score")
    )

    auto: bool = terms(False, SWITCH, None, "Choose curves, calendars and pairs, and learn a dropout rate for each.")
    log: Texts = terms((), TEXTS, "COLS", "Use the logarithm in place of the column.")
    curve: Texts = terms((), TEXTS, "COLS", "Add a smooth curve beside the column's line.")
    interact: Texts = terms((), checks.PAIRS, "A:B", "Let one column's effect depend on another. May be repeated.")
    calendar: Texts = terms((), TEXTS, "COLS", "From dates: a trend, the season, the weekday and the hour.")

    lam: float | None = penalty(None, SIZE, "λ", "The penalty on the mean-error scale. Default: validation chooses.")
    p: float | None = penalty(None, RATE, "P", "The dropout rate: λ = p/(1 − p).")
    alpha: float | None = penalty(None, SIZE, "α", "The penalty on the summed-error scale: α = nλ.")
    df: float | None = penalty(None, POSITIVE, "DF", "The effective degrees of freedom.")
    norm_budget: float | None = penalty(None, POSITIVE, "S", "A bound on the penalised squared norm.")

    rates: tuple[float, ...] = values((), checks.several(RATE), "P", "Dropout rates, with commas.", keyword="p")
    lams: tuple[float, ...] = values((), checks.several(SIZE), "λ", "Penalties, with commas.", keyword="lam")
    rows: int | None = values(None, whole(2), "N", "The number of rows, in place of a FILE.")

    method: Method = model(
        "correlation",
        choice(Method),
        "NAME",
        "correlation (default), standard or dropout.",
        commands=("fit", "path", "diagnose", "convert"),
    )
    no_intercept: bool = model(False, SWITCH, None, "Fit through the origin; centre nothing.")
    log_target: bool = model(False, SWITCH, None, "Fit the logarithm of the target.")
    nonneg: Texts = model((), TEXTS, "COLS", "Keep these coefficients at 0 or above.")
    penalty_factor: PerColumn = model((), per_column(SIZE), "COL=F", "Multiply a column's penalty; 0 frees it.")
    p_for: PerColumn = model((), per_column(RATE), "COL=P", "Give a column its own dropout rate.")
    indicator_scale: str = model(
        "unit", choice(Literal["unit", "half"]), "SCALE", "unit (default), or half to shrink rare levels harder."
    )

    cv: str | None = validation(None, TEXT, "SCHEME", "loo, gcv or a number of folds. Default: loo or gcv, by size.")
    cv_group: str | None = validation(None, TEXT, "COL", "Rows with one value here stay in one fold.")
    cv_time: str | None = validation(None, TEXT, "COL", "Train on the past, test on what follows.")
    one_se: bool = validation(False, SWITCH, None, "The largest λ within one standard error of the best.")
    seed: int = validation(0, whole(0), "N", "Seeds the folds and the dropout masks. Default: 0.")
    draws: int | None = validation(
        None, whole(0), "N", "Random masks to simulate dropout with; 0 skips it.", commands=("fit", "dropout")
    )

    sep: str | None = reading(None, TEXT, "CHAR", "The separator: a character, tab or space.")
    decimal: str | None = reading(None, choice(Literal[".", ","]), "MARK", "The decimal mark: . or ,")
    encoding: str = reading("utf-8", TEXT, "NAME", "The text encoding. Default: utf-8.")
    na: Texts = reading((), TEXTS, "VALUE", "Another spelling of a gap. May be repeated.")
    no_header: bool = reading(False, SWITCH, None, "The first row is data; columns are 1, 2, …")
    skip: int | None = reading(None, whole(0), "N", "The table starts after exactly N lines.")
    sheet: str | None = reading(None, TEXT, "NAME", "A workbook's sheet, by name or number.")
    missing: str = reading(
        "mean",
        choice(Literal["mean", "drop", "error"]),
        "HOW",
        "Gaps in features: mean (default), drop or error.",
        commands=WITH_FEATURES,
    )
    missing_in_prediction: str = reading(
        "refit",
        choice(Literal["refit", "mean", "error"]),
        "HOW",
        "Gaps: refit on the columns present (default), mean or error.",
        keyword="missing",
        commands=APPLYING,
    )

    threads: int | None = running(None, whole(1, 256), "N", "Threads that read the table. Default: the cores, up to 8.")
    scheduler: str | None = running(
        None, TEXT, "ADDRESS", "Read and summarise on this Dask cluster.", commands=FITTING[:-1]
    )
    progress: Progress | None = running(None, checks.FUNCTION, None, "For Python alone.")
    intervals: bool = running(
        True, SWITCH._replace(typed_as=None), None, "For Python alone.", commands=("fit", "dropout")
    )
    std_errors: int | None = running(
        None, whole(1)._replace(typed_as=None), None, "For Python alone.", commands=("fit", "dropout")
    )
    status: Status | None = running(None, checks.FUNCTION, None, "For Python alone.")

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else SEPARATOR_NAMES.get(self.sep, self.sep)

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8"

    @property
    def folds(self) -> int:
        """The K of `--cv K`, or 0."""
        return int(self.cv) if self.cv is not None and self.cv.isdecimal() else 0

    @property
    def penalty_options(self) -> list[str]:
        """Those that are given."""
        return [name for name in PENALTY_OPTIONS if getattr(self, name) is not None]

    @property
    def derives_terms(self) -> bool:
        return bool(self.auto or self.curve or self.interact or self.calendar)

    @property
    def learns_rates(self) -> bool:
        return self.derives_terms and not self.penalty_options

    @property
    def is_all_auto(self) -> bool:
        """Whether the terms and their penalties are left wholly to --auto."""
        return self.auto and not (self.curve or self.interact or self.calendar or self.penalty_options)

    def report(self, stage: str, share: float | None = None) -> None:
        if self.status:
            self.status(stage, share)

    def __post_init__(self) -> None:
        """Refuse what no option's own check can see."""
        if (sep := self.separator) is not None:
            usable = len(sep) == 1 and sep.isascii() and not sep.isalnum() and sep not in '"\r\n'
            require(usable, f"--sep takes one ASCII character, tab or space, not {quoted(sep)}")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(f"--encoding {self.encoding} is unknown", "try utf-8, cp1252 or utf-16") from None

        given = " and ".join(map(flag, self.penalty_options))
        require(len(self.penalty_options) <= 1, f"{given} each set the penalty", "give only one")
        require(not (self.one_se and given), f"--one-se chooses the penalty, but {given} already sets it")
        require(not (self.df and self.nonneg), "--df does not fix one penalty under --nonneg", "give --lam")
        require(not (self.norm_budget and self.p_for), "--norm-budget and --p-for both set the penalty")
        require(self.draws is None or self.method == "dropout", "--draws needs --method dropout")
        if self.method == "standard":
            message = "--method standard has no single --p: each term has its own rate"
            require(self.p is None and not self.rates, message, "give --lam or --alpha")
            message = "--indicator-scale has no meaning with --method standard, which scales nothing"
            require(self.indicator_scale == "unit", message)

        known = self.cv in (None, "loo", "gcv") or 2 <= self.folds < 10**9
        require(known, f"--cv is loo, gcv or a number of folds from 2 up, not {self.cv!r}")
        require(not (self.one_se and self.cv == "gcv"), "--one-se needs errors per row or fold, and --cv gcv has none")
        require(None in (self.cv_group, self.cv_time), "--cv-group and --cv-time cannot be combined", "choose one")
        require(self.by is None or self.by != self.cv_group, "--by and --cv-group name the same column")
        if self.cv in ("loo", "gcv"):
            for name in ("cv_group", "cv_time", "nonneg"):
                require(not getattr(self, name), f"--cv {self.cv} cannot serve {flag(name)}", "give a number of folds")

        if self.scheduler:
            require(self.threads is None, "--threads has no effect on the workers of a --scheduler")
            in_one_place = self.cv == "loo" or self.cv_time
            require(not in_one_place, "--scheduler serves --cv gcv, --cv K and --cv-group, not loo or --cv-time")
            require(self.folds <= MOST_STREAMED_FOLDS, f"--scheduler serves up to {MOST_STREAMED_FOLDS:,} folds")


@dataclass(frozen=True, eq=False)
class View:
    """How and where the command line gives a result."""

    format: Format | None = showing(
        None, choice(Format), "FORMAT", "table, csv, json, markdown or parquet. Default: by the suffix of --output."
    )
    output: str = showing("-", TEXT, "FILE", "Write the result here.", short="-o", commands=COMMANDS)
    save: str | None = showing(None, TEXT, "MODEL", "Save the model as JSON.", commands=("fit", "dropout"))
    plot: str | None = showing(
        None, TEXT, "FILE", "Draw into a .png or .svg file.", commands=("path", "explain", "diagnose")
    )
    top: int | None = showing(
        None,
        whole(0),
        "N",
        "Show the N largest terms, effects or rows; 0 shows all.",
        commands=(*FITTING, "explain", "show"),
    )
    vif: bool = showing(False, SWITCH, None, "Add variance inflation factors.", commands=("fit", "dropout", "show"))
    quiet: bool = showing(False, SWITCH, None, "No notes and no progress bar.", short="-q")
    verbatim: bool = showing(False, SWITCH, None, "In CSV, put no apostrophe before text that looks like a formula.")


@cache
def declared(group: type, command: str) -> Mapping[str, Any]:
    """The fields of the options that a command takes, by keyword."""
    return {
        option.metadata.get("keyword", option.name): option
        for option in fields(group)
        if command in option.metadata["commands"]
    }


def checked(group: type, command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords as values for the group's fields. None stands for an option that is not given."""
    options = declared(group, command)
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    require(given.keys() <= options.keys(), f"{command} has no option {', '.join(sorted(given.keys() - options))}")
    return {
        options[keyword].name: options[keyword].metadata["value"].check(flag(keyword), value)
        for keyword, value in given.items()
    }


def options_for(command: str, keywords: Mapping[str, Any], **fixed: Any) -> Options:
    return Options(**checked(Options, command, keywords), **fixed)
