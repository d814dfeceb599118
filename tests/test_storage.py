import json
import subprocess
import sys
import zipfile
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from estimators import KINDS, assert_same_answers, both, touching
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import levelvote as lv
from levelvote._storage import replacing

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
    for name in filter(lambda name: name.endswith("_"), vars(model)):
        assert repr(getattr(loaded, name)) == repr(getattr(model, name))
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


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("_terrain.broad.neighbors", -5),
        ("_branches.of_point", 2**30),
        ("_labels.codes", 2**30),
        ("_terrain.landmarks.anchors", 2**30),
    ],
)
def test_a_number_out_of_range_is_refused_although_the_checksums_hold(
    field, value, path, monkeypatch
):
    def spoil(file, array, **options):
        plain_save(file, np.full_like(array, value) if array is target else array, **options)

    model, plain_save = lv.ClusterTreeClassifier().fit(X, Y), np.save
    target = attrgetter(field)(model)
    monkeypatch.setattr(np, "save", spoil)
    lv.save(model, path)
    with pytest.raises(ValueError, match="damaged"):
        lv.load(path)


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["manifest.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update(format=2), "format 2.*Upgrade"),
        (lambda it: it.update(estimator="Path"), "not a levelvote model"),
        (lambda it: it["parameters"].update(outside={"type": "Pipeline", "of": {}}), "Pipeline"),
        (lambda it: it["state"]["_labels"]["of"].update(n_classes=10**9), "n_classes is out of"),
        (lambda it: it["state"].pop("_clusters"), "damaged"),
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
