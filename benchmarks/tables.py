"""Seeded tables to time on. `python benchmarks/tables.py NAME PATH` writes one."""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

MILLION = 1_000_000


def numbers(rows, columns):
    """Correlated features and a noisy linear target."""
    random = np.random.default_rng(rows + columns)
    values = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    target = values @ random.normal(size=columns) + random.normal(size=rows) * columns**0.5
    return pl.DataFrame(values, schema=[f"x{at}" for at in range(columns)], orient="row").with_columns(y=target)


def with_levels(frame, sizes):
    random = np.random.default_rng(len(sizes))
    for at, size in enumerate(sizes):
        codes = random.integers(size, size=len(frame))
        names = pl.Series([f"level{code}" for code in range(size)])
        frame = frame.with_columns(names.gather(codes).alias(f"t{at}"), y=frame["y"] + random.normal(size=size)[codes])
    return frame


def with_gaps(frame):
    random = np.random.default_rng(5)
    holes = {name: pl.Series(random.random(len(frame)) < 0.05) for name in frame.columns if name.startswith("x")}
    return frame.with_columns(pl.when(~hole).then(pl.col(name)) for name, hole in holes.items())


def with_roles(frame):
    random, rows = np.random.default_rng(6), len(frame)
    extra = {"w": random.uniform(0.5, 2, rows), "g": random.integers(1000, size=rows), "day": np.arange(rows) // 500}
    return frame.with_columns(**extra, z=np.exp(frame["y"] / 20))


def with_long_text(frame):
    sentence = "a remark, of the kind that people type into the last field of a form, which goes on and on " * 3
    return frame.with_columns(remark=pl.format("{} {}", pl.int_range(len(frame)), pl.lit(sentence)))


def bent(rows, columns=20):
    """Curves in half of the columns, lines in a quarter, and three pairs."""
    random = np.random.default_rng(7)
    x = random.normal(size=(columns, rows))
    curves = [np.sin(2 * x[at]) if at % 2 else np.abs(x[at] - 0.5) for at in range(columns // 2)]
    pairs = x[0] * x[1] + np.tanh(x[2]) * (x[3] > 0) + 0.5 * x[4] * x[12]
    target = sum(curves) + x[columns // 2 : 3 * columns // 4].sum(axis=0) / 2 + pairs + random.normal(size=rows)
    return pl.DataFrame({f"x{at}": values for at, values in enumerate(x)}).with_columns(y=target)


def ratings(rows, users, items):
    random = np.random.default_rng(8)
    user, item = random.integers(users, size=rows), (items * random.random(rows) ** 2).astype(int)
    target = 3.5 + random.normal(0, 0.4, users)[user] + random.normal(0, 0.5, items)[item] + random.normal(0, 0.9, rows)
    return pl.DataFrame({"t_user": user, "t_item": item, "y": target}).with_columns(
        t_user=pl.format("u{}", "t_user"), t_item=pl.format("i{}", "t_item")
    )


def real(name):
    from real_tables import named_tables

    return pl.from_pandas(next(table for own, table in named_tables() if own.endswith(name)))


def tall():
    return numbers(MILLION, 50)


def mixed():
    return with_levels(numbers(MILLION, 10), [5, 10, 50, 200, 700])


SIX_DECIMALS = {"float_precision": 6}
TABLES = {
    "small.csv": (lambda: numbers(500, 10), SIX_DECIMALS),
    "small-mixed.csv": (lambda: with_gaps(with_levels(numbers(3000, 30), [4, 8, 12, 25] * 5)), SIX_DECIMALS),
    "under-loo.csv": (lambda: numbers(50_000, 40), SIX_DECIMALS),
    "over-loo.csv": (lambda: numbers(51_000, 40), SIX_DECIMALS),
    "tall.csv": (tall, SIX_DECIMALS),
    "broad.csv": (lambda: numbers(50_000, 1000), SIX_DECIMALS),
    "wide.csv": (lambda: numbers(500, 20_000), SIX_DECIMALS),
    "square.csv": (lambda: numbers(5000, 5000), SIX_DECIMALS),
    "narrow.csv": (lambda: numbers(20 * MILLION, 2), SIX_DECIMALS),
    "digits.csv": (lambda: numbers(MILLION, 25), {}),
    "integers.csv": (lambda: (tall() * 100).cast(pl.Int32), {}),
    "mixed.csv": (mixed, SIX_DECIMALS),
    "levels.csv": (lambda: with_levels(numbers(MILLION, 10), [5000]), SIX_DECIMALS),
    "remarks.csv": (lambda: with_long_text(numbers(MILLION, 10)), SIX_DECIMALS),
    "quoted.csv": (tall, SIX_DECIMALS | {"quote_style": "always"}),
    "commas.csv": (tall, SIX_DECIMALS | {"separator": ";", "decimal_comma": True}),
    "gaps.csv": (lambda: with_gaps(tall()), SIX_DECIMALS),
    "mixed-quoted.csv": (mixed, SIX_DECIMALS | {"quote_style": "always"}),
    "mixed-commas.csv": (mixed, SIX_DECIMALS | {"separator": ";", "decimal_comma": True}),
    "mixed-gaps.csv": (lambda: with_gaps(mixed()), SIX_DECIMALS | {"null_value": "NA"}),
    "bent.csv": (lambda: bent(MILLION), SIX_DECIMALS),
    "ratings.csv": (lambda: ratings(5 * MILLION, 200_000, 50_000), {"float_precision": 2}),
    "ratings-x10.csv": (lambda: ratings(15 * MILLION, 2_000_000, 100_000), {"float_precision": 2}),
    "concrete.csv": (lambda: real("concrete"), {}),
    "ames.csv": (lambda: real("ames"), {}),
    "diamonds.csv": (lambda: real("diamonds"), {}),
    "roles.csv": (lambda: with_roles(tall()), SIX_DECIMALS),
}


def write(name, path):
    if name in TABLES:
        make, settings = TABLES[name]
        make().write_csv(path, **settings)
    elif name == "tall.parquet":
        tall().write_parquet(path)
    elif name == "tall.csv.gz":
        with gzip.open(path, "wb", compresslevel=1) as file:
            file.write(tall().write_csv(**SIX_DECIMALS).encode())
    elif name == "tall-parts":
        path.mkdir()
        for number, part in enumerate(tall().iter_slices(1000)):
            part.write_csv(path / f"{number:04d}.csv", **SIX_DECIMALS)
    elif name == "tall-x10.csv":
        frame = tall()
        with path.open("wb") as file:
            for copy in range(10):
                frame.write_csv(file, include_header=not copy, **SIX_DECIMALS)
    else:
        raise SystemExit(f"no table called {name}")


if __name__ == "__main__":
    final = Path(sys.argv[2])
    draft = final.with_name(f"unfinished-{final.name}")
    shutil.rmtree(draft, ignore_errors=True)
    write(sys.argv[1], draft)
    draft.rename(final)
