"""No file may make `load`, or a model that it accepts, panic or hang: `python fuzz/load.py`.

Random bytes would die at the archive's checksums, so each case edits one entry of a real model
and packs it again.
"""

import contextlib
import io
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["levelvote"]):
    from levelvote import ClusterTreeClassifier, LevelSetClassifier, datasets, load, save

SAVED = Path(__file__).parents[1] / "tests" / "saved_models"
X, y, _ = datasets.shapes().sample(300, labels_per_class=3, random_state=0)


def entries_of(model, path):
    save(model, path)
    return entries_in(path)


def entries_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(content, source):
    content = bytearray(content)
    for _ in range(source.ConsumeIntInRange(1, 4)):
        at, patch = source.ConsumeIntInRange(0, len(content)), source.ConsumeBytes(8)
        patch = patch[: source.ConsumeIntInRange(1, 8)]
        content[at : at + len(patch)] = patch
    return bytes(content)


def try_one(data, models, path):
    source = atheris.FuzzedDataProvider(data)
    entries = dict(source.PickValueInList(models))
    name = source.PickValueInList(list(entries))
    swapped = entries[source.PickValueInList(list(entries))]
    entries[name] = edited(entries[name], source) if source.ConsumeBool() else swapped
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    whole = packed.getvalue()
    path.write_bytes(edited(whole, source) if source.ConsumeIntInRange(0, 7) == 7 else whole)
    try:
        model = load(path)
    except ValueError:
        return
    # Wrong numbers with right checksums may fail later. A panic is no Exception, so it escapes.
    for use in (lambda: model.explain(X + 0.01), lambda: model.relabel(y), model.suggest):
        with contextlib.suppress(Exception):
            use()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.lv")
        kinds = (ClusterTreeClassifier(n_jobs=1), LevelSetClassifier(outside="spread", n_jobs=1))
        models = [entries_of(model.fit(X, y), path) for model in kinds]
        models += [entries_in(path) for path in sorted(SAVED.glob("*/*.lv"))]
        atheris.Setup(sys.argv, lambda data: try_one(data, models, path))
        atheris.Fuzz()
