import json
import os

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli.files import replacing
from tests.helpers import ROOT, SAMPLES, mixed_frame, run
from tests.oracles import fit_and_predict

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")
# Written by: ridgecli fit sample_data/houses.csv --target price --lam 0.1 --save. It is never written again.
VERSION_1 = ROOT / "tests" / "fixtures" / "model-v1.json"


@pytest.mark.parametrize(
    "options", [{}, {"by": "size", "method": "standard"}, {"method": "dropout", "draws": 5, "nonneg": "x0"}]
)
def test_a_saved_model_comes_back_whole(options, tmp_path):
    model, new = ridgecli.fit(mixed_frame(0, 120)[:-1], **options), mixed_frame(1).assign(x1=None)
    model.save(first := tmp_path / "first.json")
    (loaded := ridgecli.load(first)).save(second := tmp_path / "second.json")
    assert first.read_bytes() == second.read_bytes()
    assert loaded.coefficients.equals(model.coefficients)
    assert_allclose(loaded.predict(new), model.predict(new), rtol=1e-12)


def test_a_version_1_model_still_opens_and_predicts():
    training = pd.read_csv(SAMPLES / "houses.csv").drop(columns=["id", "sold"]).rename(columns={"price": "y"})
    new = pd.read_csv(SAMPLES / "new_houses.csv").drop(columns="sold")
    expected = [
        fit_and_predict(training[[*row.columns[1:], "y"]], row, 0.1)[0]
        for row in (new[at : at + 1].dropna(axis=1) for at in range(6))
    ]
    assert_allclose(ridgecli.load(VERSION_1).predict(new), expected)
    assert "district=Old Town" in run("show", VERSION_1).stdout


def damaged_documents(value, rebuild=lambda changed: changed):
    """The document with each field in turn removed, and replaced by something of another type."""
    for key in value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []:

        def with_field(changed, key=key):
            return rebuild(value | {key: changed} if isinstance(value, dict) else [changed, *value[1:]])

        if isinstance(value, dict):
            yield rebuild({name: item for name, item in value.items() if name != key})
        yield with_field({"wrong": []})
        yield from damaged_documents(value[key], with_field)


@pytest.mark.parametrize("migrated", [False, True])
def test_any_damaged_field_gets_a_message(migrated, write, tmp_path):
    ridgecli.load(VERSION_1).save(current := tmp_path / "current.json")
    for document in damaged_documents(json.loads((current if migrated else VERSION_1).read_text())):
        with pytest.raises(ridgecli.DataError, match=r"damaged|not a ridgecli model"):
            ridgecli.load(write(json.dumps(document), "model.json"))


def test_a_cut_newer_or_foreign_file_gets_a_message(write):
    text = VERSION_1.read_text()
    for content, message in (
        (text[:500], "damaged"),
        (text.replace('"version": 1', '"version": 99'), "newer"),
        ("a,b\n1,2", "not a"),
    ):
        with pytest.raises(ridgecli.DataError, match=message):
            ridgecli.load(write(content))


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(failure, write):
    def fail_midway():
        with replacing(path) as file:
            file.write(b"half")
            raise failure

    path = write("earlier")
    with pytest.raises((KeyboardInterrupt, ridgecli.DataError)):
        fail_midway()
    assert (path.read_text(), os.listdir(path.parent)) == ("earlier", [path.name])


def test_a_version_2_model_predicts_what_it_did_when_it_was_saved():
    # Written by fit sample_data/houses.csv --target price --log-target --auto --interact area:district --save,
    # and then predict --interval 0.9. Neither file is written again.
    found = ridgecli.predict(VERSION_1.with_name("model-v2.json"), SAMPLES / "new_houses.csv", interval=0.9)
    assert_allclose(found, pd.read_csv(VERSION_1.with_name("model-v2-predictions.csv")), rtol=1e-10)
