"""Small files for the pages that read some.

Each function writes a page's inputs, yields while the page runs, and then checks what it made.
It may yield a function, to play the reader who fills in what `levelvote suggest` wrote.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from text_model import need_text_model

import levelvote as lv


def few_labels(truth, per_class):
    """A series that is missing on all but the first rows of each class."""
    labels = pd.Series(truth)
    return labels.where(labels.groupby(labels).cumcount() < per_class)


def cytometry(page):
    flowio = pytest.importorskip("flowio")
    rng = np.random.default_rng(0)
    names = np.array(["CD4 T", "CD8 T", "B", "ungated"])
    stains = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])
    mixes = {1: [0.4, 0.3, 0.2, 0.1], 2: [0.1, 0.3, 0.2, 0.4], 3: [0.6, 0.1, 0.25, 0.05]}
    truths = {donor: rng.choice(4, 2000, p=mix) for donor, mix in mixes.items()}
    for donor, truth in truths.items():
        counts = 5 * np.sinh(rng.normal(0.5 + 3.5 * stains[truth], 0.4) + donor - 1)
        events = np.column_stack([np.arange(len(truth)), counts])
        with open(f"donor{donor}.fcs", "wb") as file:
            channels = ["Time", "Er170Di", "Nd145Di", "Nd146Di", "CD19"]
            flowio.create_fcs(file, events.ravel(), channels, ["", "CD3", "CD4", "CD8", " "])
    gates = few_labels(names[truths[1]], 10).dropna()
    gates.rename("population").to_csv("gates.csv", index_label="event")
    yield
    for donor in (2, 3):
        found = page["shares"].loc[f"donor{donor}.fcs"].loc[names, "share"]
        np.testing.assert_allclose(found, np.bincount(truths[donor]) / 2000, atol=0.01)


def single_cells(page):
    anndata = pytest.importorskip("anndata")
    rng = np.random.default_rng(0)
    kind = rng.integers(4, size=1200)
    truth = np.array(["B", "NK", "T", "unnamed"])[kind]
    labels = few_labels(truth, 3).mask(truth == "unnamed")
    adata = anndata.AnnData(
        obs={"cell_type": pd.Categorical(labels), "donor": pd.Categorical(["p", "q"] * 600)},
        obsm={"X_pca": (8 * np.eye(20)[kind] + rng.normal(size=(1200, 20))).astype(np.float32)},
    )
    adata.obsm["X_pca"][1::2] += 3  # the second donor's
    adata.write_h5ad("cells.h5ad")
    yield
    result, named = anndata.read_h5ad("annotated.h5ad").obs, truth != "unnamed"
    assert np.mean(result["predicted_type"][named] == truth[named]) > 0.99
    assert np.mean(result["reason"][~named] == "unlabeled cluster") > 0.8
    assert truth[int(page["next_cells"][0])] == "unnamed"


def point_cloud(page):
    """A slope with three houses and four trees, and labels on one of each."""
    laspy = pytest.importorskip("laspy")
    ground, vegetation, building = 2, 5, 6
    rng = np.random.default_rng(0)
    place = rng.random((12_000, 2)) * 80
    height, truth = rng.normal(0, 0.03, len(place)), np.full(len(place), ground)
    for centre, roof in (((15, 15), 6), ((60, 20), 9), ((35, 60), 7)):
        inside = np.abs(place - centre).max(axis=1) < 7
        height[inside] += roof
        truth[inside] = building
    for centre in ((15, 40), (45, 38), (68, 50), (65, 70)):
        inside = np.hypot(*(place - centre).T) < 5
        height[inside] += rng.uniform(4, 10, inside.sum())
        truth[inside] = vegetation
    cloud = laspy.create(point_format=6, file_version="1.4")
    cloud.header.offsets = [500_000, 5_000_000, 0]
    cloud.xyz = np.column_stack([place + cloud.header.offsets[:2], height + 0.03 * place[:, 0]])
    west = np.flatnonzero(place[:, 0] < 25)
    codes = np.zeros(len(place), dtype=np.uint8)
    codes[west] = few_labels(truth[west], 8).fillna(1)
    cloud.classification = codes
    cloud.vlrs.append(laspy.VLR("copc", 1, record_data=bytes(160)))  # the records of a COPC tile
    cloud.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("copc", 1000, record_data=bytes(32))])
    cloud.write("tile.las")
    yield
    result = np.asarray(laspy.read("classified.las").classification)
    for code in (ground, vegetation, building):
        assert np.mean(result[truth == code] == code) > 0.8


def text(page):
    need_text_model()
    topics = {
        "billing": ["I was charged twice for {}", "The invoice for {} is too high"],
        "delivery": ["When will {} be delivered?", "The courier has not brought {} yet"],
        "returns": ["I want to send {} back", "How do I return {}?"],
    }
    things = ["my order", "the item", "it", "this", "my purchase", "the product", "the goods"]
    rows = [(form.format(it), topic) for it in things for topic in topics for form in topics[topic]]
    texts, truth = np.array(rows).T
    pd.DataFrame({"text": texts, "topic": few_labels(truth, 2)}).to_csv("messages.csv", index=False)
    yield
    assert np.mean(page["messages"]["predicted"] == truth) > 0.99
    assert np.mean(pd.read_csv("topics.csv")["prediction"] == truth) > 0.99
    assert np.mean(page["named"].transduction_ == truth) > 0.9
    assert page["answers"].tolist() == ["delivery"]


def image(page):
    """Three fields that no single pixel tells apart. Two differ only in their texture."""
    rng = np.random.default_rng(0)
    row, column = np.indices((72, 90))
    kind = np.where(np.hypot(row - 36, column - 25) < 20, 0, np.where(column < 58, 1, 2))
    spectra, noise = np.array([[1.0] * 12, [0.4] * 12, [0.4] * 12]), np.array([0.7, 0.7, 2.0])
    np.save("scene.npy", rng.normal(spectra[kind], noise[kind, None]))
    truth = np.array(["water", "meadow", "forest"])[kind]
    clicks = pd.DataFrame({"row": row.ravel(), "column": column.ravel(), "class": truth.ravel()})
    inside = ndimage.minimum_filter(kind, 7) == ndimage.maximum_filter(kind, 7)
    clicks[inside.ravel()].groupby("class").sample(6, random_state=0).to_csv(
        "clicks.csv", index=False
    )
    yield
    assert np.mean(page["model"].classes_[np.load("map.npy")] == truth) > 0.9


def tables(page):
    X, y, truth = lv.datasets.moons().sample(500, labels_per_class=3, random_state=0)
    table = pd.DataFrame(X, columns=["CD4", "CD8"])
    table.to_csv("cells.csv")
    table.to_parquet("more.parquet")
    table.assign(type=y).to_csv("typed.csv")

    def fill_in(path):
        batch = pd.read_csv(path)
        batch.assign(label=truth[batch["levelvote_row"] - 1]).to_csv(path, index=False)

    yield fill_in
    for result in (pd.read_parquet("more_result.parquet"), pd.read_csv("typed_result.csv")):
        assert np.mean(result["prediction"] == truth) > 0.9


def partitions(page):
    X, y, truth = lv.datasets.shapes().sample(6000, labels_per_class=3, random_state=0)
    table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "label": y, "id": range(len(X))})
    table.assign(part=np.arange(len(X)) // 2000).to_parquet("points", partition_cols=["part"])
    yield
    assert np.mean(pd.read_parquet("answers")["label"] == truth) > 0.97


BY_PAGE = {
    "recipe-cytometry.md": cytometry,
    "recipe-anndata.md": single_cells,
    "recipe-point-cloud.md": point_cloud,
    "recipe-text.md": text,
    "recipe-image.md": image,
    "command-line.md": tables,
    "distributed.md": partitions,
}
