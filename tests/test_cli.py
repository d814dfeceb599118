"""The commands: what they write, what they print, and what they never touch."""

import os
import re
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import (
    TRUTH,
    as_text,
    cells,
    changed,
    classify,
    column,
    extended,
    mapped,
    read,
    run,
    write,
)

import levelvote as lv
from levelvote import _cli

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

ANSWERS = ["prediction", "confidence", "cluster", "reason"]
UNLABELED = [row[:-1] for row in cells()]


def test_demo():
    printed = run("demo", "--table", "shapes.csv", "--plot", "shapes.png")
    assert float(re.search(r"Right: +([\d.]+)%", printed)[1]) > 99
    assert len(read("shapes.csv")) == 20_001
    assert Path("shapes.png").read_bytes().startswith(b"\x89PNG")


def test_bad_input_ends_in_one_line_and_status_1():
    write(changed(7, "mass", "\x1b[2Jé"))
    command = [sys.executable, "-m", "levelvote", "suggest", "t.csv"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 1
    assert ended.stderr.startswith(r'levelvote: t.csv, line 7, column "mass": "\x1b[2J')
    assert ended.stderr.count("\n") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch a termination")
def test_a_stopped_command_leaves_no_file():
    classify(cells(), "--save", "model.lv")
    write("width,mass\n" + "0.5,1000.5\n" * 3_000_000, "long.csv")
    os.mkdir("results")
    arguments = ["predict", "model.lv", "long.csv", "-o", "results/out.csv"]
    command = [sys.executable, "-m", "levelvote", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not os.listdir("results") and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.communicate()[1] == b""
    assert (process.returncode, os.listdir("results")) == (143, [])


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SystemExit, match=r'needs pyarrow.*pip install "\.\[cli\]"'):
        _cli.main()


def test_values_stay_as_they_were():
    odd = ["007", "12345678901234567890123", "1.50", " padded ", 'a "b", c', "x\r\ny", "NULL", "-"]
    rows = extended("note", [*odd, *(f"text {i}" for i in range(52))])
    rows[0][1] = "name"  # a repeated title
    classify(rows)
    assert [row[:-4] for row in read()] == rows
    assert read()[0][-4:] == ANSWERS


def test_parquet_keeps_its_types():
    header, *rows = cells()
    table = pa.table(
        {
            "big": pa.array([2**63 + 5 * (i * 7 % 60) for i in range(60)], pa.uint64()),
            "seen": pa.array(range(60), pa.timestamp("ns", "Asia/Tokyo")),
            "tags": [[i] for i in range(60)],
            "width": pa.array([float(row[3]) for row in rows], pa.float32()),
            "mass": [Decimal(row[4]) for row in rows],
            header[5]: pa.array([row[5] or None for row in rows]).dictionary_encode(),
        }
    )
    pq.write_table(table, "t.parquet")
    assert "Features:  width, mass\n" in run("classify", "t.parquet", "-o", "out.parquet")
    result = pq.read_table("out.parquet")
    assert result.drop_columns(ANSWERS).equals(table)
    assert result["prediction"].to_pylist() == TRUTH
    run("classify", "t.parquet", "-o", "out.tsv")
    assert read("out.tsv", delimiter="\t")[2][:5] == [
        str(2**63 + 35),
        "1970-01-01 09:00:00.000000001+0900",
        "[1]",
        str(float(rows[1][3])),
        rows[1][4],
    ]


def test_parquet_keeps_what_pandas_needs_to_read_it_back():
    frame = pd.read_csv(write(cells()), index_col="name").rename(columns={"width": " width"})
    frame["id"] = pd.array([None, *range(2**60, 2**60 + 59)], "Int64")
    frame.to_parquet("t.parquet")
    run("classify", "t.parquet", "-o", "out.parquet")
    result = pd.read_parquet("out.parquet").drop(columns=ANSWERS)
    pd.testing.assert_frame_equal(result, pd.read_parquet("t.parquet"), check_exact=True)


def test_the_text_options_reach_the_labels_of_a_binary_table():
    pd.read_csv(write(UNLABELED)).to_parquet("t.parquet")
    options = ["--encoding", "cp1252", "--decimal-comma"]
    run("suggest", "t.parquet", "-n", "3", "-o", "batch.csv", *options)
    header, *rows = read("batch.csv", "cp1252")
    assert all(row[4].startswith("Café") and "," in row[5] for row in rows)
    rows = [[row[0], "é" + TRUTH[int(row[0]) - 1], *row[2:]] for row in rows]
    write([header, *rows], "batch.csv", "cp1252")
    run("classify", "t.parquet", "--labels", "batch.csv", "-o", "out.csv", *options)
    assert column("prediction") == ["é" + name for name in TRUTH]


def test_text_to_parquet_types_the_features_alone():
    run("classify", write(cells()), "-o", "out.parquet")
    first = pq.read_table("out.parquet").to_pylist()[0]
    assert (first["id"], first["mass"]) == ("0000", float(cells()[1][4]))


def test_formulas_stay_text_and_read_back_as_they_were():
    rows = mapped(["label"], lambda cell: "=1+1" if cell == "B cell" else cell)
    rows[0][2], rows[1][2], rows[2][2] = "@name", "-2+3", " +SUM(A1)"
    assert "Put ' before 26 cells" in classify(rows)
    assert [row[2] for row in read()[:3]] == ["'@name", "'-2+3", "' +SUM(A1)"]
    assert column("prediction")[0] == column("label")[0] == "'=1+1"
    assert column("width") == [row[3] for row in rows[1:]]
    run("classify", "out.csv", "-o", "again.csv", "--verbatim")
    assert column("prediction_2", "again.csv")[0] == "=1+1"
    classify(rows, "--verbatim")
    assert [row[:-4] for row in read()] == rows


def test_an_earlier_result_is_neither_replaced_nor_a_feature():
    classify(cells())
    assert "Features:  width, mass\n" in run("classify", "out.csv", "-o", "again.csv")
    assert [row[:-4] for row in read("again.csv")] == read()
    classify(extended("Reason", ["none"] * 60))
    assert read()[0][-5:] == ["Reason", *(f"{name}_2" for name in ANSWERS)]


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("t.csv", "classify t.csv -o link.csv"),
        ("t.csv", "classify link.csv -o out.csv --save t.csv"),
        ("y.csv", "classify t.csv --labels y.csv -o link.csv"),
        ("t.csv", "suggest t.csv -o link.csv"),
        ("model", "predict model t.csv -o link.csv"),
    ],
)
def test_no_file_that_is_read_is_replaced(link, source, command):
    for name in ("t.csv", "y.csv", "model"):
        write(cells(), name)
    link(source, "link.csv")
    with pytest.raises(ValueError, match="which this command reads"):
        run(*command.split())
    assert read(source) == cells()


def test_other_targets_that_are_refused():
    with pytest.raises(ValueError, match="also writes"):
        classify(cells(), "--save", "./out.csv")
    with pytest.raises(ValueError, match="folder does not exist"):
        classify(cells(), "--save", "missing/model.lv")
    with pytest.raises(ValueError, match="Cannot tell the format"):
        run("classify", "t.csv", "-o", "out.ods")
    with pytest.raises(ValueError, match="may hold your labels"):
        run("suggest", "t.csv", "-o", write("filled in", "batch.csv"))
    assert sorted(os.listdir()) == ["batch.csv", "t.csv"]


def test_the_summary_names_unlabeled_clusters_and_suspect_labels():
    rows = mapped(["label"], lambda cell: "" if cell == "NK cell" else cell)
    for row in (9, 12, 15):
        rows[row + 1][5] = "B cell"
    rows[19][5] = "T cell"
    printed = classify("\n" + as_text(rows), "--outside", "reject")
    typical = re.search(r"Unlabeled clusters: 1\n.*\n +\d+ +20 +(\d+)\n", printed)
    assert TRUTH[int(typical[1]) - 3] == "NK cell"
    assert re.search(r"Suspect labels: 1\n.*\n +21 +T cell +B cell\n", printed)
    assert "40 of 60 rows have a class" in printed
    assert read()[3][6] == ""
    assert [row for row, why in enumerate(column("reason")) if why == "suspect label"] == [18]


def test_the_labelling_loop():
    printed = run("suggest", write(UNLABELED), "-n", "4", "-o", "batch.csv")
    header, *rows = read("batch.csv")
    assert header == ["levelvote_row", "label", *UNLABELED[0]]
    assert [row[2:] for row in rows] == [UNLABELED[int(row[0])] for row in rows]
    assert all(re.search(rf"\n +{int(row[0]) + 1} +{row[2]} ", printed) for row in rows)
    for row in rows[:3]:
        row[1] = TRUTH[int(row[0]) - 1]
    write([header, *rows], "batch.csv")
    run("classify", "t.csv", "--labels", "batch.csv", "-o", "out.csv")
    assert column("prediction") == TRUTH

    run("suggest", "t.csv", "--labels", "batch.csv", "-n", "60", "-o", "rest.csv")
    asked = column("levelvote_row", "batch.csv") + column("levelvote_row", "rest.csv")
    assert sorted(map(int, asked)) == list(range(1, 61))
    with pytest.raises(ValueError, match="back in its order"):
        classify([UNLABELED[0], *UNLABELED[:0:-1]], "--labels", "batch.csv")


def test_files_of_labels_overrule_the_table_and_must_fit_it():
    classify(cells(), "--labels", write("levelvote_row,label\n1,other\n2,\n", "y.csv"))
    assert column("prediction")[:2] == ["other", "T cell"]
    for text, message in (("levelvote_row,label\n0,a\n", "line 2"), ("label\na\n", "1 labels")):
        with pytest.raises(ValueError, match=message):
            classify(cells(), "--labels", write(text, "y.csv"))
    with pytest.raises(ValueError, match="levelvote suggest"):
        classify(UNLABELED)


def test_the_command_has_the_estimator_s_defaults():
    classify(cells(), "--save", "model.lv")
    saved, usual = lv.load("model.lv").get_params(), lv.ClusterTreeClassifier().get_params()
    assert {name for name in usual if saved[name] != usual[name]} <= {"scale", "unlabeled"}


def test_the_method_s_options_reach_the_model():
    prior = [f"--class-prior={share}" for share in ("b cell=50%", "T cell=.3", "NK cell=0.2")]
    more = ["--background", "nk cell", "--min-confidence", "0.1", "--metric", "cosine"]
    classify(cells(), *prior, *more, "--scale", "standard", "--save", "model.lv")
    model = lv.load("model.lv")
    assert model.class_prior == {"B cell": 0.5, "T cell": 0.3, "NK cell": 0.2}
    assert (model.background, model.min_confidence, model.metric) == ("NK cell", 0.1, "cosine")
    assert model.scale_.shape == (2,)
    with pytest.raises(ValueError, match='--background names "debris"'):
        classify(cells(), "--background", "debris")


@pytest.mark.parametrize(
    ("names", "spans", "units"),
    [
        ("X Y Z intensity", [100, 30, 5, 60_000], [0, 0, 0, 1]),
        ("CentroidX CentroidY area mass", [900, 300, 50_000, 1], [0, 0, 1, 2]),
        ("easting northing", [90_000, 200], [0, 0]),
        ("easting northing depth load", [90_000, 200, 5, 1], [0, 0, 1, 2]),
        ("lon lat elevation", [2, 1, 3000], [0, 0, 1]),
        ("lon lat age", [2, 1, 90], [0, 0, 1]),
        ("from_lon from_lat to_lon to_lat fare", [2, 1, 3, 1, 900], [0, 0, 1, 1, 2]),
        ("x y", [90_000, 1], [0, 1]),
        ("x_km y_m n_genes e_value", [10, 300, 5000, 100], [0, 1, 2, 3]),
    ],
)
def test_the_axes_of_a_map_share_their_scale(names, spans, units):
    points = np.random.default_rng(0).random((200, len(spans))) * spans
    rows = [[*point, label] for point, label in zip(points, ["a", "b"] + [""] * 198, strict=True)]
    classify([[*names.split(), "label"], *rows], "--save", "model.lv")
    scale = lv.load("model.lv").scale_
    assert pd.factorize(np.ones(len(spans)) if scale is None else scale)[0].tolist() == units


@pytest.mark.parametrize(
    ("names", "scaled"), [("x_m y_m z_m", False), ("E N H", False), ("count price share", True)]
)
def test_a_narrow_third_column_is_scaled_unless_it_is_a_height(names, scaled):
    points = np.random.default_rng(0).random((50, 3)) * [5000, 3000, 1]
    printed = run("suggest", write([names.split(), *points]))
    assert ("Scaling:   none" not in printed) == scaled


def test_latitude_is_found_by_its_name():
    rows = [["lon", "lat", "label"], [179.5, 1.5, "a"], [-179.5, 1.5, ""], [120.5, 2.5, "b"]]
    assert "Features:  lat, lon\n" in classify(rows, "--metric", "haversine")


def test_predict_reads_as_the_fit_did():
    rows = mapped(["width", "mass"], lambda cell: cell.replace(".", ","))
    write(as_text(rows, delimiter=";"), encoding="cp1252")
    options = ["--encoding", "cp1252", "--decimal-comma", "--save", "model.lv"]
    run("classify", "t.csv", "-o", "out.csv", *options)
    write(as_text([row[-2::-1] for row in rows], delimiter=";"), "new.csv", "cp1252")
    run("predict", "model.lv", "new.csv", "-o", "new_out.csv")
    fitted, new = (read(name, "cp1252", delimiter=";") for name in ("out.csv", "new_out.csv"))
    assert [row[-4:] for row in new] == [row[-4:] for row in fitted]
    with pytest.raises(ValueError, match="--no-decimal-comma"):
        run("predict", "model.lv", write(cells()), "-o", "out.csv")
    run("predict", "model.lv", "t.csv", "-o", "out.csv", "--skip-bad-rows")
    assert column("reason", encoding="cp1252") == ["bad row"] * 60
    with pytest.raises(ValueError, match='no column "mass"'):
        run("predict", "model.lv", write([row[:4] for row in rows]), "-o", "out.csv")


@pytest.mark.parametrize("named", [True, False])
def test_predict_in_batches_equals_the_library(named, monkeypatch):
    monkeypatch.setattr("levelvote._cli.table._BATCH_CELLS", 1)
    X, y, _ = lv.datasets.moons().sample(1000, n_labels=10, random_state=0)
    new = pd.DataFrame(lv.datasets.moons().sample(9000, random_state=1).X, columns=["a", "b"])
    model = lv.LevelSetClassifier().fit(pd.DataFrame(X, columns=["a", "b"]) if named else X, y)
    lv.save(model, "model.lv")
    new.to_csv("new.csv")
    run("predict", "model.lv", "new.csv", "-o", "out.csv")
    why = model.explain(new if named else new.to_numpy())
    assert column("prediction") == ["" if label < 0 else str(label) for label in why.label]
    assert column("reason") == why.reason.tolist()

    before = read()
    write(Path("new.csv").read_text() + "9000,0.5,oops\n", "new.csv")
    with pytest.raises(ValueError, match="line 9002"):
        run("predict", "model.lv", "new.csv", "-o", "out.csv")
    assert read() == before
    assert sorted(os.listdir()) == ["model.lv", "new.csv", "out.csv"]


def test_a_small_job_imports_neither_scikit_learn_nor_pandas():
    write(extended("colour", ["red", "green"] * 30))
    arguments = ["classify", "t.csv", "-o", "out.csv", "--save", "model.lv"]
    command = [sys.executable, "-X", "importtime", "-m", "levelvote", *arguments]
    imported = subprocess.run(command, capture_output=True, check=True).stderr
    assert b"typer" in imported
    assert not re.findall(rb" (?:sklearn|pandas|scipy\.stats)\.\S+", imported)
