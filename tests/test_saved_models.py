"""Files that a released version wrote open whole. Never rewrite them: add a format instead."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import levelvote as lv
from levelvote._storage.model_file import FORMAT

FOLDER = Path(__file__).with_name("saved_models")
ANSWERS = json.loads((FOLDER / "format_1" / "answers.json").read_text())


def test_each_format_has_files():
    assert {path.parent.name for path in FOLDER.glob("*/*.lv")} == {
        f"format_{number}" for number in range(1, FORMAT + 1)
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.npz")), ids=lambda path: path.stem)
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_saved_model_opens_whole(path, saved_again, tmp_path):
    recorded, model = dict(np.load(path)), lv.load(path.with_suffix(".lv"))
    if saved_again:
        lv.save(model, tmp_path / "again.lv")
        model = lv.load(tmp_path / "again.lv")
    names = getattr(model, "feature_names_in_", None)
    rows, queries = (pd.DataFrame(recorded[key], columns=names) for key in ("rows", "queries"))
    why, labeled = model.explain(queries), recorded["labeled"]
    np.testing.assert_array_equal(why.label.astype(str), recorded["label"])
    np.testing.assert_array_equal(why.reason, recorded["reason"])
    np.testing.assert_allclose(why.confidence, recorded["confidence"], atol=1e-6)
    np.testing.assert_array_equal(model.transduction_.astype(str), recorded["transduction"])
    np.testing.assert_array_equal(model.cluster_labels_, recorded["cluster_labels"])
    np.testing.assert_array_equal(model.left_out_proba()[0], labeled)
    again = np.delete(model.predict(rows), labeled)
    np.testing.assert_array_equal(again, np.delete(model.transduction_, labeled))


def test_a_saved_model_keeps_its_encoding_and_its_batches():
    table = pd.read_csv(FOLDER / "format_2" / "frame_batches.csv")
    model = lv.load(FOLDER / "format_2" / "frame_batches.lv")
    why = model.explain(table[model.feature_names_in_], batch=table.donor)
    np.testing.assert_array_equal(why.label, table.label)
    np.testing.assert_allclose(why.confidence, table.confidence, atol=1e-6)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_answers_as_it_did_and_can_still_learn(name):
    recorded, model = ANSWERS[name], lv.load(FOLDER / "format_1" / f"{name}.lv")
    why = model.explain(recorded["queries"])
    assert why.label.tolist() == recorded["label"]
    assert why.reason.tolist() == recorded["reason"]
    np.testing.assert_allclose(why.confidence, recorded["confidence"], atol=1e-6)
    assert model.transduction_[::7].tolist() == recorded["transduction"]

    assert len(set(model.suggest(3))) == 3
    swapped = ["größer", "B cell", "größer"]  # one for each blob of 40 rows
    model.relabel(np.where(np.arange(120) % 8 == 0, np.repeat(swapped, 40), None))
    assert model.predict(recorded["queries"][:3]).tolist() == swapped
