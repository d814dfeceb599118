"""Files that a released version wrote open whole. Never rewrite them: add a format instead."""

import json
from pathlib import Path

import numpy as np
import pytest

import levelvote as lv
from levelvote._storage import FORMAT

FOLDER = Path(__file__).with_name("saved_models")


def test_each_format_has_files():
    assert {path.parent.name for path in FOLDER.glob("*/*.lv")} == {
        f"format_{number}" for number in range(1, FORMAT + 1)
    }


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.lv")), ids=lambda path: path.stem)
def test_a_saved_model_answers_as_it_did_and_can_still_learn(path):
    recorded = json.loads(path.with_name("answers.json").read_text())[path.stem]
    model = lv.load(path)
    why = model.explain(recorded["queries"])
    assert why.label.tolist() == recorded["label"]
    assert why.reason.tolist() == recorded["reason"]
    np.testing.assert_allclose(why.confidence, recorded["confidence"], atol=1e-6)
    assert model.transduction_[::7].tolist() == recorded["transduction"]

    assert len(set(model.suggest(3))) == 3
    swapped = ["größer", "B cell", "größer"]  # one for each blob of 40 rows
    model.relabel(np.where(np.arange(120) % 8 == 0, np.repeat(swapped, 40), None))
    assert model.predict(recorded["queries"][:3]).tolist() == swapped
