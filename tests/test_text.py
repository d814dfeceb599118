"""Texts become vectors: rightly, once, and with clear errors."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command import run
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from text_model import need_text_model

import levelvote as lv

text = pytest.importorskip("levelvote.text", exc_type=ImportError)

from levelvote.text._files import ModelFiles  # noqa: E402
from levelvote.text._network import Network  # noqa: E402

TEXTS = ["My card has not arrived", "Where is my new card?", "It will rain", "Stormy weather ahead"]


@pytest.fixture
def embedder(tmp_path, monkeypatch):
    need_text_model()
    monkeypatch.setattr("levelvote.text._embedder.cached_assets_path", lambda _: tmp_path)
    return text.TextEmbedder(cache=tmp_path / "cache", n_jobs=1).fit()


@pytest.fixture
def folder(tmp_path, embedder):
    """The default model, as a user's own folder."""
    files = ModelFiles.find(text.DEFAULT_MODEL)
    for path in (files.network, files.tokenizer):
        (tmp_path / path.name).symlink_to(path)
    return tmp_path


def test_texts_of_like_meaning_get_close_unit_vectors(embedder):
    vectors = embedder.transform(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert (vectors @ vectors.T - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


def test_a_vector_depends_on_neither_the_other_texts_nor_the_threads(embedder):
    together = embedder.set_params(cache=False).transform(["It will snow", *TEXTS])
    alone = embedder.set_params(n_jobs=2).transform(TEXTS[2:3])
    np.testing.assert_allclose(alone[0], together[3], atol=1e-6)


def test_a_later_round_embeds_only_new_texts(embedder, monkeypatch):
    first, seen, embed = embedder.transform(TEXTS), [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda self, new: seen.extend(new) or embed(self, new))
    second = clone(embedder).fit_transform(["new", *TEXTS[::-1], "new"])
    assert seen == ["new"]
    np.testing.assert_array_equal(second[1:-1], first[::-1])
    assert all(b"card" not in path.read_bytes() for path in embedder.cache.iterdir())


def test_columns_of_any_library_are_read_and_a_missing_text_is_empty(embedder):
    expected = embedder.transform(["a cat", "", "12"])
    cells = ["a cat", None, "12"]
    for X in (
        ["a cat", np.nan, 12],
        pd.Series(cells, dtype="string"),
        pd.DataFrame({"text": cells}),
        pl.Series(cells),
        pl.DataFrame({"text": cells}),
        [["a", "cat"], [None, None], [None, "12"]],
    ):
        np.testing.assert_allclose(embedder.transform(X), expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"Pass a single text as \[text\]"):
        embedder.transform("a cat")


def test_a_long_text_is_read_up_to_max_tokens(embedder):
    assert np.isfinite(embedder.transform(["word " * 5000])).all()
    long, short = embedder.set_params(max_tokens=5).fit_transform(["word " * 5000, "word " * 3])
    np.testing.assert_allclose(long, short, atol=1e-6)


def test_it_works_in_a_column_transformer_and_after_pickling(embedder):
    frame = pd.DataFrame({"text": TEXTS})
    steps = make_column_transformer((embedder, "text")).set_output(transform="pandas").fit(frame)
    found = pickle.loads(pickle.dumps(steps)).transform(frame)
    np.testing.assert_array_equal(found, embedder.transform(TEXTS))


def test_a_folder_serves_as_the_model_and_may_not_change(embedder, folder):
    own = text.TextEmbedder(folder, cache=False).fit()
    by_mean = own.transform(TEXTS)
    np.testing.assert_allclose(by_mean, embedder.transform(TEXTS), atol=1e-6)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    with pytest.raises(ValueError, match="have changed since the fit"):
        own.transform(TEXTS)
    assert np.abs(own.fit_transform(TEXTS) - by_mean).max() > 0.01


def test_a_saved_pipeline_names_its_text_model_and_takes_texts(embedder, tmp_path):
    steps = make_pipeline(embedder, lv.ClusterTreeClassifier(metric="cosine"))
    lv.save(steps.fit(TEXTS, ["card", "card", "weather", "weather"]), tmp_path / "model.lv")
    assert text.DEFAULT_MODEL.encode() in (tmp_path / "model.lv").read_bytes()
    model, new = lv.load(tmp_path / "model.lv"), ["Has my card been sent?", "Rain is on its way"]
    assert model.predict(new).tolist() == ["card", "weather"]
    assert model.predict(embedder.transform(new)).tolist() == ["card", "weather"]
    assert len(model.add(new).transduction_) == 6


@pytest.mark.usefixtures("in_scratch_folder", "embedder")
@pytest.mark.parametrize("more", [[], ["--features", "size"]])
def test_the_command_s_text_model_takes_its_own_table(more):
    table = pd.DataFrame({"size": [1, 2, 3, 4], "text": TEXTS, "label": list("aabb")})
    table.to_csv("texts.csv", index=False)
    run(
        "classify",
        "texts.csv",
        "--label",
        "label",
        "--text",
        "text",
        *more,
        "--save",
        "model.lv",
        "-o",
        "out.csv",
    )
    assert lv.load("model.lv").predict(table).tolist() == list("aabb")


def test_a_damaged_cache_is_named(embedder):
    embedder.transform(TEXTS[:1])
    (path,) = embedder.cache.iterdir()
    path.write_text("not a database" * 100)
    with pytest.raises(OSError, match=f"{path.name}.*Delete that file"):
        embedder.transform(TEXTS)


def test_a_wrong_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"needs tokenizer\.json and onnx/model\.onnx"):
        text.TextEmbedder(tmp_path).fit()
    with pytest.raises(ValueError, match="neither a folder nor a name"):
        text.TextEmbedder(tmp_path / "absent").fit()


def test_with_no_network_the_download_is_announced_and_the_error_names_the_way_out(tmp_path):
    program = [sys.executable, "-c", "import levelvote as lv; lv.text.TextEmbedder().fit()"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    said = subprocess.run(program, env=offline, capture_output=True, text=True).stderr
    assert said.startswith(f"Downloading the text model {text.DEFAULT_MODEL}")
    assert "name that folder as the model" in said.splitlines()[-1]
