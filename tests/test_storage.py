import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import KINDS, assert_same_answers, both, touching
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import levelvote as lv
from levelvote._storage.files import replacing
from levelvote._storage.schema import SECTIONS

X, Y, RNG = touching(0)
QUERIES = np.r_[X, X + RNG.normal(size=X.shape)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lv"


@pytest.mark.parametrize(
    "model",
    [
        *(kind() for kind in KINDS),
        *(kind(outside=RandomForestClassifier(3), metric="cosine", scale=[1, 2]) for kind in KINDS),
        lv.LevelSetClassifier(outside="spread", density="neighbors", path_points=100),
        lv.LevelSetClassifier(density=GaussianMixture(2), pooled=False, background=0),
        lv.LevelSetClassifier(density=KernelDensity(), outside=LogisticRegression(C=3)),
        lv.ClusterTreeClassifier(n_landmarks=50, min_confidence=0.6),
        lv.LevelSetClassifier(density="histogram", schedule="paper", mass=np.float32(0.8)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("y", [Y, None], ids=["labels", "none"])
def test_a_loaded_model_is_the_same_model(model, y, path):
    model = clone(model).fit(X, y, np.arange(len(X)) % 3)
    lv.save(model, path)
    loaded = lv.load(path)
    assert repr(loaded.get_params().keys()) == repr(model.get_params().keys())
    for name in (name for name in dir(model) if name.endswith("_") and name[0] != "_"):
        if name != "model_":
            assert repr(getattr(loaded, name, None)) == repr(getattr(model, name, None))
    np.testing.assert_array_equal(loaded.left_out_proba()[1], model.left_out_proba()[1])
    assert_same_answers(loaded, model, QUERIES)
    np.testing.assert_array_equal(loaded.suggest(4), model.suggest(4))
    assert_same_answers(loaded.relabel(Y[::-1]), model.relabel(Y[::-1]), QUERIES)


@both
def test_names_survive_and_a_new_process_agrees(kind, path):
    table = pd.DataFrame(X, columns=["größe", "b"])
    model = kind().fit(table, np.array(["=1+1", "naïve", "x\ny", None])[Y])
    lv.save(model, path)
    assert lv.load(path).feature_names_in_.tolist() == ["größe", "b"]
    script = "import sys, levelvote as lv; print(ascii([*lv.load(sys.argv[1]).explain().label]))"
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert printed.stdout.decode().strip() == ascii(model.predict(table).tolist())


@pytest.mark.parametrize(
    ("outside", "message"),
    [
        (make_pipeline(KNeighborsClassifier(1)), "outside is a Pipeline"),
        (KNeighborsClassifier(1, weights=np.ones_like), r"outside\.weights is a"),
    ],
)
def test_what_needs_code_is_refused_and_the_old_file_stays(outside, message, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        lv.save(lv.LevelSetClassifier(outside=outside).fit(X, Y), path)
    assert path.read_text() == "old"


def test_a_failed_write_leaves_nothing_behind(path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        lv.save(lv.LevelSetClassifier().fit(X, Y), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@both
def test_damage_is_noticed_or_harmless(kind, path):
    model = kind().fit(X, Y)
    lv.save(model, path)
    whole = path.read_bytes()
    for size in (0, 3, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged or cut short"):
            lv.load(path)
    noticed = 0
    for position in np.random.default_rng(0).integers(len(whole), size=40):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            loaded = lv.load(path)
        except ValueError:
            noticed += 1
        else:  # a zip has bytes that nothing reads
            assert_same_answers(loaded, model, QUERIES)
    assert noticed > 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_saving_over_a_link_keeps_the_link_and_the_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("latest.lv")
    link.symlink_to(path)
    lv.save(lv.LevelSetClassifier().fit(X, Y), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert lv.load(path).n_features_in_ == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_draft_has_the_suffix_that_was_asked_for_and_not_its_links_target(path):
    link = path.with_name("out.csv")
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text(draft.suffix)
    assert path.read_text() == ".csv"


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("value", [-(2**30), 2**30])
@pytest.mark.parametrize(
    "field",
    [
        "labels.rows",
        "labels.codes",
        "answers.point_codes",
        "answers.clusters.of_point",
        "answers.clusters.winner",
        "answers.membership.branch_of_point",
        "answers.outside.landmarks.points",
    ],
)
def test_a_number_out_of_range_is_refused_although_the_checksums_hold(field, value, path):
    lv.save(lv.ClusterTreeClassifier().fit(X, Y), path)
    contents, spoilt = entries(path), io.BytesIO()
    np.save(spoilt, np.full(np.load(io.BytesIO(contents[f"{field}.npy"])).shape, value))
    pack(path, contents | {f"{field}.npy": spoilt.getvalue()})
    with pytest.raises(ValueError, match="damaged"):
        lv.load(path)


@both
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_a_file_grows_by_its_rows_and_thirty_bytes_for_each(kind, dtype, path):
    def size(n_rows):
        rows = (255 * np.random.default_rng(0).random((n_rows, 4))).astype(dtype)
        options = {"mass": 0.9} if kind is lv.LevelSetClassifier else {"n_landmarks": 200}
        # One cut parts the classes, as a forest is bounded only at far more labels than these.
        lv.save(kind(scale="standard", **options).fit(rows, rows[:, 0] > 128), path)
        return path.stat().st_size - rows.nbytes

    assert size(4000) - size(1000) < 30 * 3000


@both
def test_a_file_holds_nothing_in_the_order_of_the_index(kind, path):
    """Mirroring a file's rows gives its index another order, and nothing else."""
    model = kind(outside=KNeighborsClassifier(1)).fit(X, Y)
    lv.save(model, path)
    np.save(mirrored := io.BytesIO(), -X)
    pack(path, entries(path) | {"data.table.numbers.npy": mirrored.getvalue()})
    loaded = lv.load(path)
    assert np.any(loaded.model_.data.sample.point_of_row != model.model_.data.sample.point_of_row)
    np.testing.assert_array_equal(loaded.cluster_labels_, model.cluster_labels_)
    assert_same_answers(loaded, model, (-QUERIES, QUERIES))


def test_the_docs_name_each_section_and_field():
    page = (Path(__file__).parents[1] / "docs" / "file-format.md").read_text(encoding="utf-8")
    for kind, section in SECTIONS.items():
        line = next(line for line in page.splitlines() if line.startswith(f"| `{kind}` |"))
        stored = [name for name, codec in section.codecs().items() if codec.write]
        assert [name for name in stored if f"`{name}`" not in line] == []


def rewrite(path, change):
    contents = entries(path)
    change(manifest := json.loads(contents["manifest.json"]))
    pack(path, contents | {"manifest.json": json.dumps(manifest)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update(format=3), "format 3.*Upgrade"),
        (lambda it: it.update(estimator="Path"), "not a levelvote model"),
        (
            lambda it: it["parameters"].update(
                outside={"kind": "scikit-learn", "name": "Pipeline"}
            ),
            "Pipeline",
        ),
        (lambda it: it["labels"]["classes"].update(names=[]), "damaged"),
        (lambda it: it["parameters"].update(colour=1), "damaged"),
        (lambda it: it["answers"].pop("clusters"), "damaged"),
    ],
)
def test_a_newer_or_foreign_manifest_is_refused(change, message, path):
    lv.save(lv.LevelSetClassifier().fit(X, Y), path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        lv.load(path)


def test_a_small_file_cannot_unpack_to_a_large_one(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", " " * 10**6)
    with pytest.raises(ValueError, match="compressed"):
        lv.load(path)


def test_an_unfitted_model_or_a_missing_place_is_named(path):
    with pytest.raises(ValueError, match="not fitted"):
        lv.save(lv.LevelSetClassifier(), path)
    with pytest.raises(ValueError, match="got KNeighborsClassifier"):
        lv.save(KNeighborsClassifier(), path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        lv.save(lv.LevelSetClassifier().fit(X), path / "model.lv")
    with pytest.raises(FileNotFoundError):
        lv.load(path)
