"""What a user would run in place of ridgecli. `python benchmarks/peers.py TASK READER FILE...`

Each task imports only what it needs, as a script of its own would.
"""

import sys


def read(reader, paths):
    commas = "commas" in paths[0]
    if reader == "polars":
        import polars as pl

        if paths[0].endswith(".parquet"):
            return pl.read_parquet(paths[0])
        settings = {"separator": ";", "decimal_comma": True} if commas else {}
        settings |= {"null_values": "NA"} if "mixed-gaps" in paths[0] else {}
        return pl.concat(
            [pl.read_csv(path, infer_schema_length=3000 if "ames" in path else 100, **settings) for path in paths]
        )
    import pandas as pd

    if paths[0].endswith(".parquet"):
        return pd.read_parquet(paths[0])
    settings = {"sep": ";", "decimal": ","} if commas else {}
    return pd.concat([pd.read_csv(path, **settings) for path in paths])


def design(frame):
    """The features as scikit-learn wants them, and the target."""
    import numpy as np
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    if not any(name[0] == "x" for name in frame.columns):
        return OneHotEncoder().fit_transform(frame[["t_user", "t_item"]]), frame["y"].to_numpy()
    X = frame[[name for name in frame.columns if name[0] == "x"]].to_numpy()
    if np.isnan(X[:1000]).any():
        X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    X = StandardScaler().fit_transform(X)
    if texts := [name for name in frame.columns if name[0] == "t"]:
        from scipy import sparse

        X = sparse.hstack([X, OneHotEncoder().fit_transform(frame[texts])], format="csr")
    return X, frame["y"].to_numpy()


def ridge(frame, alpha=1000.0, **fitting):
    from sklearn.linear_model import Ridge

    return Ridge(alpha).fit(*design(frame), **fitting)


def ridge_of_ids(frame):
    return ridge(frame, alpha=5.0)


def weighted(frame):
    return ridge(frame, sample_weight=frame["w"].to_numpy())


def nonneg(frame):
    from sklearn.linear_model import Ridge

    return Ridge(1000.0, positive=True).fit(*design(frame))


def targets(frame):
    from sklearn.linear_model import Ridge

    return Ridge(1000.0).fit(design(frame)[0], frame[["y", "z"]].to_numpy())


def ridge_cv(frame):
    import numpy as np
    from sklearn.linear_model import RidgeCV

    return RidgeCV(np.logspace(-3, 6, 100)).fit(*design(frame))


def folds(frame, splitter=10, groups=None):
    """Ten folds at one penalty, and the final fit. Choosing the penalty would multiply this by the grid."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_score

    X, y = design(frame)
    return cross_val_score(Ridge(1000.0), X, y, cv=splitter, groups=groups), Ridge(1000.0).fit(X, y)


def group_folds(frame):
    from sklearn.model_selection import GroupKFold

    return folds(frame, GroupKFold(10), frame["g"].to_numpy())


def time_folds(frame):
    from sklearn.model_selection import TimeSeriesSplit

    return folds(frame, TimeSeriesSplit(10))


def by(frame):
    groups = frame.group_by("g") if hasattr(frame, "group_by") else frame.groupby("g")
    return [ridge(part) for _, part in groups]


def boosting(frame):
    from sklearn.ensemble import HistGradientBoostingRegressor

    if hasattr(frame, "group_by"):
        import polars as pl

        features = frame.drop("y").with_columns(pl.col(pl.String).cast(pl.Categorical))
    else:
        features = frame.drop(columns="y")
        features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    return HistGradientBoostingRegressor().fit(features, frame["y"].to_numpy())


def predict(frame):
    """Fitting a few rows stands in for loading a pickled pipeline."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y = frame[[name for name in frame.columns if name[0] == "x"]].to_numpy(), frame["y"].to_numpy()
    fill = [SimpleImputer()] if (X[:1000] != X[:1000]).any() else []
    return make_pipeline(*fill, StandardScaler(), Ridge()).fit(X[:200], y[:200]).predict(X)


def write_predictions(frame):
    result = type(frame)({"prediction": predict(frame)})
    result.write_csv(sys.stdout.buffer) if hasattr(result, "write_csv") else result.to_csv(sys.stdout, index=False)


def describe(frame):
    return frame.describe()


def parse_alone(path):
    """The yardstick for reading: pyarrow.csv on 2 MB blocks, a thread per core, with nothing done to the result."""
    import os
    from collections import deque
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    from pyarrow import csv

    with open(path, "rb") as file, ThreadPoolExecutor(cores := os.cpu_count()) as pool:
        separator = ";" if "commas" in path else ","
        names = file.readline().decode().strip().replace('"', "").split(separator)
        types = {name: pa.string() if name[0] in "tr" else pa.float64() for name in names}
        converting = csv.ConvertOptions(column_types=types, decimal_point="," if separator == ";" else ".")
        waiting = deque()
        while block := file.read(2 << 20 if len(names) < 500 else 16 << 20) + file.readline():
            reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1)
            waiting.append(
                pool.submit(
                    csv.read_csv, pa.BufferReader(block), reading, csv.ParseOptions(delimiter=separator), converting
                )
            )
            if len(waiting) > cores:
                waiting.popleft().result()


if __name__ == "__main__":
    task, reader, *paths = sys.argv[1:]
    parse_alone(*paths) if task == "parse" else globals()[task](read(reader, paths))
