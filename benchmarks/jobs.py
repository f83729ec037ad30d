"""The jobs that are timed: each command and major option, on each kind of table."""

from typing import NamedTuple


class Job(NamedTuple):
    name: str
    table: str
    options: dict
    peer: str = "ridge"
    command: str = "fit"
    glmnet: bool = False


FIXED = {"lam": 0.5}
ROLES = FIXED | {"features": "x*"}

JOBS = [
    Job("500 × 10", "small.csv", FIXED, glmnet=True),
    Job("1,000,000 × 50", "tall.csv", FIXED, glmnet=True),
    Job("50,000 × 1,000", "broad.csv", FIXED, glmnet=True),
    Job("500 × 20,000", "wide.csv", FIXED, glmnet=True),
    Job("5,000 × 5,000", "square.csv", FIXED),
    Job("20,000,000 × 3", "narrow.csv", FIXED),
    Job("17-digit floats", "digits.csv", FIXED),
    Job("integers only", "integers.csv", FIXED),
    Job("965 levels", "mixed.csv", FIXED),
    Job("5,000 levels", "levels.csv", FIXED),
    Job("long text left out", "remarks.csv", FIXED),
    Job("all quoted", "quoted.csv", FIXED),
    Job("decimal commas", "commas.csv", FIXED),
    Job("5% gaps", "gaps.csv", FIXED),
    Job("965 levels, quoted", "mixed-quoted.csv", FIXED),
    Job("965 levels, decimal commas", "mixed-commas.csv", FIXED),
    Job("965 levels, 5% NA", "mixed-gaps.csv", FIXED),
    Job("gzip", "tall.csv.gz", FIXED),
    Job("Parquet", "tall.parquet", FIXED),
    Job("1,000 files", "tall-parts", FIXED),
    Job("choose λ, 500 × 10", "small.csv", {}, "ridge_cv", glmnet=True),
    Job("choose λ, 3,000 × 275 terms", "small-mixed.csv", {}, "ridge_cv"),
    Job("choose λ, 50,000 × 40 (loo)", "under-loo.csv", {}, "ridge_cv"),
    Job("choose λ, 51,000 × 40 (gcv)", "over-loo.csv", {}, "ridge_cv"),
    Job("choose λ, 1,000,000 × 50", "tall.csv", {}, "ridge_cv", glmnet=True),
    Job("choose λ, 50,000 × 1,000", "broad.csv", {}, "ridge_cv"),
    Job("choose λ, 500 × 20,000", "wide.csv", {}, "ridge_cv"),
    Job("--auto, concrete", "concrete.csv", {"auto": True}, "boosting"),
    Job("--auto, Ames", "ames.csv", {"auto": True}, "boosting"),
    Job("--auto, diamonds", "diamonds.csv", {"auto": True}, "boosting"),
    Job("--auto, 1,000,000 × 20", "bent.csv", {"auto": True}, "boosting"),
    Job("250,000 levels", "ratings.csv", FIXED, "ridge_of_ids"),
    Job("250,000 levels, --auto", "ratings.csv", {"auto": True}, "ridge_of_ids"),
    Job("2,100,000 levels", "ratings-x10.csv", FIXED, "ridge_of_ids"),
    Job("--cv 10", "tall.csv", {"cv": 10}, "folds"),
    Job("--cv-group", "roles.csv", {"features": "x*", "cv_group": "g"}, "group_folds"),
    Job("--cv-time", "roles.csv", {"features": "x*", "cv_time": "day"}, "time_folds"),
    Job("--lam 0", "tall.csv", {"lam": 0}),
    Job("--method standard", "tall.csv", FIXED | {"method": "standard"}),
    Job("--df", "tall.csv", {"df": 20}),
    Job("--weights", "roles.csv", ROLES | {"weights": "w"}, "weighted"),
    Job("two targets", "roles.csv", ROLES | {"target": "y,z"}, "targets"),
    Job("--log-target", "roles.csv", ROLES | {"target": "z", "log_target": True}),
    Job("--by, 1,000 groups", "roles.csv", ROLES | {"by": "g"}, "by"),
    Job("--nonneg", "tall.csv", FIXED | {"nonneg": "x*"}, "nonneg"),
    Job("dropout", "tall.csv", {"p": 0.3}, command="dropout"),
    Job("compare", "tall.csv", {}, "folds", "compare"),
    Job("path", "tall.csv", {}, "folds", "path"),
    Job("convert", "tall.csv", FIXED, "describe", "convert"),
    Job("columns", "tall.csv", {}, "describe", "columns"),
    Job("predict", "tall.csv", {}, "write_predictions", "predict"),
    Job("predict, 5% gaps", "gaps.csv", {}, "write_predictions", "predict"),
    Job("score", "tall.csv", {}, "predict", "score"),
    Job("10,000,000 × 50 (5 GB)", "tall-x10.csv", FIXED, "none"),
]
