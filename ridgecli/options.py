"""What a caller asks for, as small frozen groups. A field's name is the keyword and the command-line option."""

import codecs
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypeAlias, get_args

from ridgecli.errors import UsageError
from ridgecli.phrases import flag, quoted

Method: TypeAlias = Literal["correlation", "standard", "dropout"]
TrainingGaps: TypeAlias = Literal["mean", "drop", "error"]
PredictionGaps: TypeAlias = Literal["refit", "mean", "error"]
IndicatorScale: TypeAlias = Literal["unit", "half"]
Assignments: TypeAlias = tuple[tuple[str, float], ...]
# Called with the bytes read so far and, where it is known, their total.
Progress: TypeAlias = Callable[[int, int | None], None]

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
LARGEST_PENALTY = 1e100
MOST_STREAMED_FOLDS = 1_000


def require(holds: bool, message: str, hint: str = "") -> None:
    if not holds:
        raise UsageError(message, hint)


def check_choice(keyword: str, value: str, choices: Any) -> None:
    require(value in get_args(choices), f"{flag(keyword)} is one of {', '.join(get_args(choices))}, not {value!r}")


def check_rate(keyword: str, p: float) -> None:
    require(0 <= p < 1, f"{flag(keyword)} must be at least 0 and below 1, not {p:g}", "p is the share of cells dropped")


def check_size(keyword: str, size: float) -> None:
    require(0 <= size <= LARGEST_PENALTY, f"{flag(keyword)} must be from 0 to {LARGEST_PENALTY:g}, not {size:g}")


@dataclass(frozen=True)
class Reading:
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    na: tuple[str, ...] = ()
    no_header: bool = False
    skip: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if (sep := self.separator) is not None:
            usable = len(sep) == 1 and sep.isascii() and not sep.isalnum() and sep not in '"\r\n'
            require(usable, f"--sep takes one ASCII character, tab or space, not {quoted(sep)}")
        require(self.decimal in (None, ".", ","), f"--decimal is '.' or ',', not {self.decimal!r}")
        require((self.skip or 0) >= 0, "--skip cannot be negative")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(f"--encoding {self.encoding} is unknown", "try utf-8, cp1252 or utf-16") from None

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else SEPARATOR_NAMES.get(self.sep, self.sep)

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8"


@dataclass(frozen=True)
class Roles:
    target: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    by: str | None = None
    cv_group: str | None = None
    cv_time: str | None = None
    missing: TrainingGaps = "mean"
    log_target: bool = False

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, TrainingGaps)
        require(None in (self.cv_group, self.cv_time), "--cv-group and --cv-time cannot be combined", "choose one")


@dataclass(frozen=True)
class Modelling:
    method: Method = "correlation"
    no_intercept: bool = False
    nonneg: tuple[str, ...] = ()
    penalty_factor: Assignments = ()
    p_for: Assignments = ()
    indicator_scale: IndicatorScale = "unit"

    def __post_init__(self) -> None:
        check_choice("method", self.method, Method)
        check_choice("indicator_scale", self.indicator_scale, IndicatorScale)
        for _, factor in self.penalty_factor:
            check_size("penalty_factor", factor)
        for _, rate in self.p_for:
            check_rate("p_for", rate)
        scaled = self.method != "standard" or self.indicator_scale == "unit"
        require(scaled, "--indicator-scale has no meaning with --method standard, which scales nothing")


@dataclass(frozen=True)
class Penalty:
    lam: float | None = None
    p: float | None = None
    alpha: float | None = None
    df: float | None = None
    norm_budget: float | None = None

    def __post_init__(self) -> None:
        given = self.given
        require(len(given) <= 1, f"{' and '.join(map(flag, given))} each set the penalty", "give only one")
        for keyword, value in given.items():
            (check_rate if keyword == "p" else check_size)(keyword, value)
            require(value > 0 or keyword in ("lam", "p", "alpha"), f"{flag(keyword)} must be above 0")

    @property
    def given(self) -> dict[str, float]:
        return {keyword: value for keyword, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Checking:
    cv: str | int | None = None
    one_se: bool = False
    draws: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        known = self.cv in (None, "loo", "gcv") or 2 <= (self.folds or 0) < 10**9
        require(known, f"--cv is loo, gcv or a number of folds from 2 up, not {self.cv!r}")
        require(not (self.one_se and self.cv == "gcv"), "--one-se needs errors per row or fold, and --cv gcv has none")
        require((self.draws or 0) >= 0, "--draws cannot be negative")
        require(0 <= self.seed < 2**63, "--seed must be from 0 to 2^63 − 1")

    @property
    def folds(self) -> int | None:
        return int(self.cv) if self.cv is not None and str(self.cv).isdecimal() else None


@dataclass(frozen=True)
class Running:
    threads: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        require(self.threads is None or 1 <= self.threads <= 256, "--threads must be from 1 to 256")
        require(None in (self.threads, self.scheduler), "--threads has no effect on the workers of a --scheduler")


@dataclass(frozen=True)
class Applying:
    keep: tuple[str, ...] = ()
    missing: PredictionGaps = "refit"

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, PredictionGaps)


@dataclass(frozen=True)
class Request:
    reading: Reading = field(default_factory=Reading)
    roles: Roles = field(default_factory=Roles)
    modelling: Modelling = field(default_factory=Modelling)
    penalty: Penalty = field(default_factory=Penalty)
    checking: Checking = field(default_factory=Checking)
    running: Running = field(default_factory=Running)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(*fill_groups(keywords, Reading, Roles, Modelling, Penalty, Checking, Running))

    def __post_init__(self) -> None:
        roles, model, penalty, checking = self.roles, self.modelling, self.penalty, self.checking
        if checking.cv in ("loo", "gcv"):
            for keyword, given in (("cv_group", roles.cv_group), ("cv_time", roles.cv_time), ("nonneg", model.nonneg)):
                require(not given, f"--cv {checking.cv} cannot serve {flag(keyword)}", "give a number of folds")
        if checking.one_se and penalty.given:
            raise UsageError(f"--one-se chooses the penalty, but {flag(*penalty.given)} already sets it")
        one_rate = penalty.p is None or model.method != "standard"
        require(one_rate, "--method standard has no single --p: each term has its own rate", "give --lam or --alpha")
        require(checking.draws is None or model.method == "dropout", "--draws needs --method dropout")
        require(penalty.df is None or not model.nonneg, "--df does not fix one penalty under --nonneg", "give --lam")
        require(penalty.norm_budget is None or not model.p_for, "--norm-budget and --p-for both set the penalty")
        require(roles.by is None or roles.by != roles.cv_group, "--by and --cv-group name the same column")
        if self.running.scheduler:
            in_one_place = checking.cv == "loo" or roles.cv_time
            require(not in_one_place, "--scheduler serves --cv gcv, --cv K and --cv-group, not loo or --cv-time")
            require(
                (checking.folds or 0) <= MOST_STREAMED_FOLDS, f"--scheduler serves up to {MOST_STREAMED_FOLDS:,} folds"
            )


def as_texts(value: Any) -> tuple[str, ...]:
    """One value or several, as text."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if several else () if value is None else [value]))


def fill_groups(keywords: Mapping[str, Any], *groups: Any) -> list[Any]:
    """An instance of each group, from the keywords that are its fields."""
    unknown = set(keywords) - {option.name for group in groups for option in fields(group)}
    require(not unknown, f"unknown option: {', '.join(sorted(unknown))}")
    return [_fill(group, keywords) for group in groups]


def _fill(group: Any, keywords: Mapping[str, Any]) -> Any:
    values = {}
    for option in fields(group):
        if (value := keywords.get(option.name)) is None:
            continue
        if option.type == Assignments:
            value = _assignments(option.name, value)
        elif option.type == tuple[str, ...]:
            value = as_texts(value)
        elif option.type == str | None:
            value = str(value)
        elif option.type == float | None:
            value = as_number(option.name, value)
        values[option.name] = value
    return group(**values)


def _assignments(keyword: str, value: Any) -> Assignments:
    pairs = value.items() if isinstance(value, Mapping) else [text.rpartition("=")[::2] for text in as_texts(value)]
    require(all(name != "" for name, _ in pairs), f"{flag(keyword)} takes COLUMN=NUMBER")
    return tuple((str(name), as_number(keyword, number)) for name, number in pairs)


def as_number(keyword: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    require(math.isfinite(number), f"{flag(keyword)} needs a finite number, not {quoted(str(value))}")
    return number + 0.0
