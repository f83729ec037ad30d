"""Every fit goes through the three solver functions, and Python has what the command has."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

import ridgecli
from ridgecli import solvers
from ridgecli.cli.app import build_app
from ridgecli.options import COMMANDS
from tests.helpers import ENVIRONMENT, SAMPLES, SIX_ROWS, line, mixed_frame, numbers_frame, run


@pytest.mark.parametrize(
    ("command", "solver"),
    [
        ("fit", "correlation_ridge"),
        ("fit --method standard", "standard_ridge"),
        ("fit --method dropout", "dropout_regression"),
        ("dropout --draws 0", "dropout_regression"),
        ("compare", "standard_ridge"),
        ("compare", "correlation_ridge"),
        ("path", "correlation_ridge"),
        ("path --method standard", "standard_ridge"),
    ],
)
def test_a_command_prints_what_its_solver_function_returns(command, solver, route, write, tmp_path, monkeypatch):
    """A solver that is made to triple λ turns the fit at 0.1 into the fit at 0.3."""
    path, real = write(mixed_frame(0)), getattr(solvers, solver)

    def estimates_at(lam):
        arguments = [*command.split(), str(path), "--lam", lam, "--format", "csv", "-o", str(tmp_path / "out.csv")]
        build_app(arguments)(arguments, standalone_mode=False)
        table = pd.read_csv(tmp_path / "out.csv")
        rows = table["chosen"] if "chosen" in table else table.get("method", solver) == solver.removesuffix("_ridge")
        return table["estimate"][rows] if isinstance(rows, pd.Series) else table["estimate"]

    usual, tripled = estimates_at("0.1"), estimates_at("0.3")
    monkeypatch.setattr(solvers, solver, lambda problem, lam: real(problem, 3 * lam))
    assert_allclose(estimates_at("0.1"), tripled)
    assert not np.allclose(usual, tripled)


def test_the_simulation_goes_through_the_dropout_solver(monkeypatch):
    real = solvers.dropout_regression
    monkeypatch.setattr(solvers, "dropout_regression", lambda problem, lam, masks=None: real(problem, lam))
    assert ridgecli.dropout(numbers_frame(0), p=0.3, draws=2).fits[0].simulation.gap < 1e-14


@pytest.mark.parametrize("scheme", [{"cv": 5}, {"cv_group": "who", "cv": 4}, {"cv_time": "t", "cv": 3}])
def test_a_dataset_gets_the_folds_that_it_would_get_alone_on_either_route(scheme, stream):
    rows = np.arange(240)
    frame = mixed_frame(1, 240).assign(shop=rows % 3, who=rows % 21, t=rows % 3 * 100 + rows // 7)
    frame["z"] = (frame["y"] ** 2).mask(rows % 5 == 2)
    options = {"features": "x*,city", **scheme}
    kept = ridgecli.fit(frame, target="y,z", by="shop", **options)
    for fit in kept.fits:
        own = frame[frame["shop"] == int(fit.group)].dropna(subset=fit.target)
        alone = ridgecli.fit(own, target=fit.target, lam=fit.penalty.lam, **options)
        assert fit.validation.rmse == pytest.approx(alone.validation.rmse, rel=1e-10)
    stream()
    for ours, theirs in zip(ridgecli.fit(frame, target="y,z", by="shop", **options).fits, kept.fits, strict=True):
        assert (ours.penalty.lam, ours.validation.folds) == (theirs.penalty.lam, theirs.validation.folds)
        assert ours.validation.rmse == pytest.approx(theirs.validation.rmse, rel=1e-10)


@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "sql"])
def test_each_command_is_a_function_whose_result_is_the_table_that_it_prints(command, tmp_path):
    data, model = SAMPLES / "data.csv", tmp_path / "model.json"
    ridgecli.fit(data).save(model)
    arguments = [model, data] if command in ("predict", "score", "explain") else [model if command == "show" else data]
    result = getattr(ridgecli, command)(*arguments)
    frame = result if isinstance(result, pd.DataFrame) else result.to_frame()
    run(command, *arguments, "-o", tmp_path / "out.csv")
    # pandas' own parser may round the last digits.
    printed = pd.read_csv(tmp_path / "out.csv", engine="pyarrow")
    assert (list(frame), len(frame)) == (list(printed), len(printed))
    numbers = list(printed.select_dtypes("number").dropna(axis=1))
    assert_allclose(frame[numbers], printed[numbers], rtol=1e-12)
    if command != "predict":
        assert all(name in repr(result) and name in result._repr_html_() for name in printed)


def test_a_comparison_has_coefficients_but_neither_predicts_nor_saves(tmp_path):
    compared = ridgecli.compare(frame := numbers_frame(0), lam=1)
    assert set(compared.coefficients["method"]) == {"least_squares", "standard", "correlation", "dropout"}
    for use in (lambda: compared.predict(frame), lambda: compared.save(tmp_path / "model.json")):
        with pytest.raises(ridgecli.UsageError, match="comparison"):
            use()


@pytest.mark.parametrize(
    "options",
    [
        {"no_intercept": "no"},
        {"threads": "two"},
        {"threads": 1.5},
        {"lam": True},
        {"seed": -1},
        {"by": ["x0", "x1"]},
        {"method": ["standard"]},
        {"progress": True},
        {"keep": "x0"},
        {"missing": "refit"},
    ],
)
def test_a_keyword_of_the_wrong_kind_is_refused(options):
    with pytest.raises(ridgecli.UsageError):
        ridgecli.fit(numbers_frame(0), **options)


def test_a_keyword_may_be_typed_as_on_the_command_line():
    frame = numbers_frame(0)
    as_text = ridgecli.fit(frame, lam="0.5", threads="2", cv="4", seed="3", no_intercept=np.False_)
    assert as_text.validation == ridgecli.fit(frame, lam=0.5, threads=2, cv=4, seed=3).validation
    assert_allclose(line(as_text), line(ridgecli.fit(frame, lam=0.5)))


def test_predict_keeps_columns_from_a_frame_or_a_file(write):
    model = ridgecli.fit(frame := numbers_frame(0))
    new = frame.assign(key=range(30)).set_index(frame.index[::-1])
    assert model.predict(new, keep="key").equals(new[["key"]].assign(prediction=model.predict(new)))
    assert list(model.predict(write(new), keep="key")["key"]) == list(map(str, range(30)))


def test_overlapping_calls_give_blas_its_threads_back(write):
    path, reading, done = write(SIX_ROWS + "7,60,15\n" * 300_000), [Event(), Event()], Event()

    def job(turn):
        """The second starts while the first reads, and ends after it."""

        def pause(read, total):
            if read > 0.9 * total and not reading[turn].is_set():
                reading[turn].set()
                (done if turn else reading[1]).wait(20)

        if turn:
            reading[0].wait(20)
        ridgecli.fit(path, lam=0.5, threads=1, progress=pause)
        done.set()

    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(job, range(2)))
        assert [library for library in before if library not in threadpool_info()] == []


def test_a_call_leaves_the_loggers_alone():
    logging.getLogger("distributed").setLevel(logging.INFO)
    with pytest.raises(ridgecli.DataError):
        ridgecli.fit(SAMPLES / "data.csv", scheduler="nonsense://")
    assert (logging.getLogger("distributed").level, logging.root.manager.disable) == (logging.INFO, 0)


def test_a_call_leaves_malloc_alone():
    script = f"""if True:
        import sys, ridgecli
        sys.addaudithook(lambda event, details: event == "ctypes.dlsym" and print(details[1]))
        ridgecli.fit({str(SAMPLES / "data.csv")!r})
    """
    looked_up = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, check=True).stdout
    assert b"mallopt" not in looked_up
