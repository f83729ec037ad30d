import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from tests.helpers import SAMPLES, mixed_frame, numbers_frame, run

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def test_least_squares_has_the_textbook_measures(route):
    frame = numbers_frame(0, 40, 3).assign(w=np.arange(40) % 3 + 1.0)
    found = ridgecli.diagnose(frame, target="y", weights="w", lam=0).to_frame()
    X, y, root = (
        np.column_stack([np.ones(40), frame.iloc[:, :3]]),
        frame["y"].to_numpy(),
        np.sqrt(frame["w"].to_numpy()),
    )

    def fitted(rows):
        return X @ np.linalg.lstsq((X * root[:, None])[rows], (y * root)[rows])[0]

    whole, without = fitted(np.s_[:]), np.array([fitted(np.arange(40) != row) for row in range(40)])
    assert_allclose(found[["actual", "fitted", "residual"]].T, [y, whole, y - whole])
    assert_allclose(found["leverage"], np.square(np.linalg.qr(X * root[:, None])[0]).sum(axis=1))
    assert_allclose(found["held_out_residual"], y - without.diagonal())
    assert_allclose(
        found["influence"],
        np.square((without - whole) * root).sum(axis=1) / (4 * np.square((y - whole) * root).sum() / 36),
    )


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4},
        {"cv_group": "t"},
        {"cv_time": "t", "cv": 3},
        {"cv": "loo"},
        {"cv": 3, "by": "city", "target": "y,x1"},
        {"cv": 3, "nonneg": "x*"},
    ],
    ids=str,
)
@pytest.mark.parametrize("copies", [1, 2])
def test_held_out_residuals_give_the_validation_error(options, copies, route):
    frame = mixed_frame(1, 90).assign(t=np.arange(90) // 6)
    diagnosis = ridgecli.diagnose(frame := pd.concat([frame] * copies), **{"target": "y"} | options)
    found = diagnosis.to_frame()
    for fit in diagnosis.model.fits:
        rows = found if fit.group is None else found[frame["city"].to_numpy() == fit.group]
        suffix = f"_{fit.target}" if "target" in options else ""
        assert np.sqrt(np.mean(rows[f"held_out_residual{suffix}"] ** 2)) == pytest.approx(fit.validation.rmse)
        assert rows[f"leverage{suffix}"].sum() == pytest.approx(fit.quality.df + 1)


@pytest.mark.parametrize("options", [{"auto": True}, {"lam": 0.5}])
def test_wide_and_derived_fits_have_their_leverages(options):
    for frame in (
        numbers_frame(0, 12, 30),
        numbers_frame(0, 200, 2).assign(y=lambda frame: frame["y"] + frame["x0"] ** 2),
    ):
        diagnosis = ridgecli.diagnose(frame, **options)
        assert diagnosis.to_frame()["leverage"].sum() == pytest.approx(diagnosis.model.quality.df + 1)


def test_lines_are_the_files_own(route, write):
    path = write('A title\nid,x,y\n"a\nb",1,2\n\nc,2,\nd,3,5\r\ne,4,9\n007,6,11\n')
    found = ridgecli.diagnose(path, target="y", features="x", keep="id", lam=1).to_frame()
    assert found[["id", "line"]].to_numpy().tolist() == [["a\nb", 3], ["d", 7], ["e", 8], ["007", 9]]


def test_the_command_shows_the_worst_rows_and_writes_them_all(tmp_path):
    houses = SAMPLES / "houses.csv"
    rows = pd.read_csv(
        io.StringIO(run("diagnose", "--keep", "id", "--format", "csv", stdin=houses.read_bytes()).stdout)
    )
    assert list(rows) == ["id", "line", "actual", "fitted", "residual", "held_out_residual", "leverage", "influence"]
    shown = run("diagnose", houses).stdout.splitlines()
    assert int(shown[4].split()[0]) == rows["line"][rows["held_out_residual"].abs().idxmax()]
    assert max(map(len, shown)) <= 80
    run("diagnose", houses, houses, "--plot", tmp_path / "rows.svg", "-o", tmp_path / "rows.parquet")
    assert "line 122" in (tmp_path / "rows.svg").read_text()
    assert list(pd.read_parquet(tmp_path / "rows.parquet"))[:2] == ["file", "line"]
