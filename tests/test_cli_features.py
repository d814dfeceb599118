"""Columns of every kind, text and vectors reach the model, also a saved one."""

import numpy as np
import pandas as pd
import pytest
from command import TRUTH, cells, changed, classify, column, extended, read, run, write
from text_model import need_text_model

import levelvote as lv

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

CODES = np.arange(60) % 3
LABELS = [row[5] for row in cells()[1:]]


def vectors(width):
    rng = np.random.default_rng(0)
    return (rng.normal(size=(3, width))[CODES] + rng.normal(0, 0.1, (60, width))).astype("f4")


@pytest.mark.parametrize("word", ["", " ", "NaN", "NA", "n/a", "#N/A"])
def test_a_blank_is_a_missing_value(word):
    assert "Missing:   mass (1 row)\n" in classify(changed(31, "mass", word))
    assert column("prediction") == TRUTH
    assert column("mass")[29] == word


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["red", "green", ""], "category"),
        (["1", "2", "3+"], "category"),
        (["TRUE", "False", ""], "boolean"),
    ],
)
def test_words_that_repeat_are_features(values, kind):
    rows = [[row[0], *row[5:]] for row in extended("sign", np.take(values, CODES))]
    assert f"Features:  sign ({kind})\n" in classify(rows, "--save", "model.lv")
    assert column("prediction") == TRUTH
    run("predict", "model.lv", write(rows[:3], "new.csv"), "-o", "out.csv")
    assert column("prediction") == TRUTH[:2]


def test_a_saved_model_takes_its_own_table_in_python():
    rows = extended("colour", np.take(["red", "green", ""], CODES))
    rows[20][4] = ""
    classify(rows, "--save", "model.lv")
    assert lv.load("model.lv").predict(pd.read_csv("t.csv")).tolist() == column("prediction")


def test_a_model_that_needs_numbers_names_a_blank():
    frame = pd.read_csv(write(cells()))
    lv.save(lv.LevelSetClassifier().fit(frame[["width", "mass"]], frame.label), "model.lv")
    with pytest.raises(ValueError, match='line 31, column "mass": the cell is empty'):
        run("predict", "model.lv", write(changed(31, "mass", "")), "-o", "out.csv")


@pytest.mark.parametrize(("width", "metric"), [(8, "euclidean"), (128, "cosine")])
def test_a_column_of_vectors(width, metric):
    pd.DataFrame({"seen": list(vectors(width)), "label": LABELS}).to_parquet("t.parquet")
    printed = run("classify", "t.parquet", "-o", "out.csv", "--save", "model.lv")
    assert "seen (vector)" in printed
    assert f"{metric} distance" in printed
    run("predict", "model.lv", "t.parquet", "-o", "out.csv")
    assert column("prediction") == TRUTH


@pytest.mark.parametrize("more", [[], ["--features", "width"]])
def test_vectors_from_another_file(more):
    np.save("v.npy", vectors(128))
    printed = classify(cells(), "--vectors", "v.npy", "--save", "model.lv", *more)
    assert ("the vectors are wide, so cosine distance" in printed) == (not more)
    assert [row[:-4] for row in read()] == cells()
    run("predict", "model.lv", "t.csv", "--vectors", "v.npy", "-o", "out.csv")
    assert column("prediction") == TRUTH
    with pytest.raises(ValueError, match="fitted with --vectors"):
        run("predict", "model.lv", "t.csv", "-o", "out.csv")
    with pytest.raises(ValueError, match=r"60 vectors, and t\.csv has 59 rows"):
        classify(cells()[:-1], "--vectors", "v.npy")


def test_vectors_in_a_table_are_joined_on_its_ids():
    frame = pd.DataFrame({"id": [row[0] for row in cells()[1:]], "seen": list(vectors(8))})
    frame.sample(frac=1, random_state=0).to_parquet("v.parquet")
    classify(cells(), "--vectors", "v.parquet")
    assert column("prediction") == TRUTH


def messages():
    topics = ["my bank card was stolen", "how do I bake bread", "the football match ended"]
    texts = [f"{topics[code]}, on day {row}" for row, code in enumerate(CODES)]
    return [["text", "label"], *zip(texts, LABELS, strict=True)]


def test_text(monkeypatch, tmp_path):
    with pytest.raises(ValueError, match="--text"):
        classify(messages())
    need_text_model()
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    assert "cosine distance" in classify(messages(), "--text", "text", "--save", "model.lv")
    assert column("prediction") == TRUTH
    run("predict", "model.lv", write("text\nI lost my card; help\n", "new.csv"), "-o", "out.csv")
    assert column("prediction") == TRUTH[:1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "B cell: a stolen bank card\n\nT cell\tbaking\nNK cell: football\n"),
        (
            "names.csv",
            'name,description\nB cell,"theft, of a card"\nT cell,baking\nNK cell,sport\n',
        ),
    ],
)
def test_class_names_need_no_labeled_row(name, content, monkeypatch, tmp_path):
    need_text_model()
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    texts = [row[:1] for row in messages()]
    classify(texts, "--text", "text", "--classes", write(content, name), "--save", "model.lv")
    assert column("prediction") == TRUTH
    run("predict", "model.lv", "t.csv", "-o", "out.csv")
    assert column("prediction") == TRUTH
    with pytest.raises(ValueError, match="Pass --text"):
        classify(cells(), "--classes", name)


@pytest.mark.parametrize("levels", [["NA", "EU", None], [" x", "y ", "z"], [1.0, 2.0, None]])
def test_categories_that_were_fitted_in_python_are_recognised_in_text(levels):
    frame = pd.DataFrame({"x": np.arange(60.0) % 7, "kind": pd.Categorical(levels * 20)})
    lv.save(model := lv.ClusterTreeClassifier().fit(frame, LABELS), "model.lv")
    frame.to_csv("t.csv", index=False)
    run("predict", "model.lv", "t.csv", "-o", "out.csv")
    expected = model.explain(frame).confidence
    np.testing.assert_allclose(np.array(column("confidence"), float), expected, atol=1e-4)
