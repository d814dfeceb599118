"""Each label in a file reaches its own row, or the command says why it cannot."""

import numpy as np
import pandas as pd
import pytest
from command import TRUTH, cells, changed, classify, column, extended, read, run, write

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

ORDER = np.random.default_rng(0).permutation(60)


@pytest.fixture
def table():
    """A table with ids of several kinds. It is saved as t.csv, without its column of labels."""
    header, *rows = cells()
    frame = pd.DataFrame(rows, columns=header)[["id", "width", "mass", "label"]]
    frame["barcode"] = [f"AC{row * 7}-1" for row in range(60)]
    frame["ImageNumber"], frame["ObjectNumber"] = np.divmod(np.arange(60), 7)
    frame.drop(columns="label").to_csv("t.csv", index=False)
    return frame


def predicted(*options, table="t.csv"):
    run("classify", table, "-o", "out.csv", *options)
    return column("prediction")


@pytest.mark.parametrize("rows", [ORDER, np.arange(9)[::-1]], ids=["shuffled", "short"])
@pytest.mark.parametrize("keys", ["barcode", "id", "id barcode", "ImageNumber ObjectNumber"])
def test_a_file_is_joined_on_the_ids_that_it_shares(table, keys, rows):
    table.loc[rows, [*keys.split(), "label"]].to_csv("y.csv", index=False)
    assert predicted("--labels", "y.csv") == TRUTH


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame[["id", "label"]].astype({"id": float}).to_csv("y.csv", index=False),
        lambda frame: frame.set_index("barcode").rename_axis(None).label.to_csv("y.csv"),
        lambda frame: frame[["barcode", "label"]].to_csv("y.csv", index=False, header=False),
        lambda frame: frame[["barcode", "label"]].reset_index(drop=True).to_csv("y.csv"),
        lambda frame: frame[["id", "label"]].to_csv("y.csv", index=False, header=["I.D.", "label"]),
        lambda frame: frame[["barcode", "label"]].rename_axis("index").to_csv("y.csv"),
    ],
    ids=[
        "ids as floats",
        "ids under another title",
        "no header",
        "a new index",
        "respelt",
        "an old index",
    ],
)
def test_ids_are_found_however_they_were_saved(table, save):
    table.drop(columns="label").to_csv("t.csv")
    save(table.loc[ORDER])
    assert predicted("--labels", "y.csv") == TRUTH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("barcode,label\nAC0-1,a\nAC7-1,b\nGG-1,b\n", 'line 4.*"barcode".*no "GG-1"'),
        ("barcode,label\nAC0,a\nAC7,b\n", 'no "AC0", "AC7"'),
        ("barcode,label\nAC0-1,a\nAC7-1,b\nAC0-1,b\n", "lines 2 and 4 give different labels"),
        ("id,barcode,label\n0000,AC7-1,a\n0001,AC0-1,b\n", "point to different rows.*--id"),
        ("ImageNumber,label\n0,a\n1,b\n", "2 labels for 60 rows"),
    ],
)
def test_doubtful_ids_are_refused(table, text, message):
    with pytest.raises(ValueError, match=message):
        predicted("--labels", write(text, "y.csv"))


def test_a_column_with_repeats_must_agree_row_by_row(table):
    table[["ImageNumber", "label"]].to_csv("y.csv", index=False)
    assert predicted("--labels", "y.csv") == TRUTH
    table.loc[ORDER, ["ImageNumber", "label"]].to_csv("y.csv", index=False)
    with pytest.raises(ValueError, match=r'column "ImageNumber".*back in its order'):
        predicted("--labels", "y.csv")


def test_a_shuffled_index_that_the_table_lacks_is_refused(table):
    table.drop(columns=["id", "label"]).to_csv("t.csv", index=False)
    table.label[ORDER].to_csv("y.csv")
    with pytest.raises(ValueError, match="suggests another order"):
        predicted("--labels", "y.csv")


@pytest.mark.parametrize("header", [True, False])
def test_a_blank_line_among_labels_is_an_unlabeled_row(table, header):
    table.label.to_csv("y.csv", index=False, header=header)
    assert predicted("--labels", "y.csv") == TRUTH


def test_row_numbers_overrule_ids(table):
    text = "levelvote_row,barcode,label\n1,AC7-1,B cell\n2,AC0-1,T cell\n3,new,NK cell\n"
    assert predicted("--labels", write(text, "y.csv")) == TRUTH


def test_batches_keyed_by_id_survive_a_sort(table):
    run("suggest", "t.csv", "--id", "barcode", "-n", "6", "-o", "all.csv")
    header, *rows = read("all.csv")
    assert header[:3] == ["barcode", "label", "id"]
    rows = [[row[0], TRUTH[int(row[2])], *row[2:]] for row in rows]
    files = [write([header, *rows[:3]], "a.csv"), write([header, *rows[3:]], "b.csv")]
    table.drop(columns="label").loc[ORDER].to_csv("t.csv", index=False)
    assert predicted("--labels", *files, "--id", "barcode") == [TRUTH[row] for row in ORDER]
    with pytest.raises(ValueError, match='repeats the id "'):
        predicted("--labels", *files, "--id", "ImageNumber")


def test_the_table_may_follow_a_file_of_labels(table):
    table[["barcode", "label"]].to_csv("y.csv", index=False)
    run("classify", "--labels", "y.csv", "t.csv", "-o", "out.csv")
    assert column("prediction") == TRUTH


def test_one_label_on_each_line_needs_no_header(table):
    lines = "".join(f"{name or -1}\n" for name in table.label)
    assert predicted("--labels", write(lines, "y.txt")) == TRUTH
    with pytest.raises(ValueError, match="59 labels for 60 rows"):
        predicted("--labels", write("type\n" + lines.partition("\n")[2], "y.txt"))


@pytest.mark.parametrize("title", ["label", "Label"])
def test_a_column_that_is_only_called_label(table, title):
    images = [f"well{row // 20}.tif" for row in range(60)]
    table.drop(columns="label").assign(**{title: images}).to_csv("t.csv", index=False)
    table[["barcode", "label"]].to_csv("y.csv", index=False)
    with pytest.raises(ValueError, match=f'--ignore "{title}"'):
        predicted("--labels", "y.csv")
    assert predicted("--labels", "y.csv", "--ignore", title) == TRUTH
    assert predicted("--labels", "y.csv", "--label", "type") == TRUTH
    run("suggest", "t.csv", "--ignore", title, "-o", "batch.csv")
    assert set(column("label", "batch.csv")) == {""}


def test_a_batch_shows_the_current_guess():
    run("suggest", write(cells()), "-n", "5", "-o", "batch.csv")
    truth = [TRUTH[int(row) - 1] for row in column("levelvote_row", "batch.csv")]
    assert column("levelvote_guess", "batch.csv") == truth


def test_skipped_rows_and_their_labels_are_named():
    write(changed(3, "mass", "x"))
    for command in (["suggest"], ["classify", "-o", "out.csv"]):
        printed = run(*command, "t.csv", "--skip-bad-rows")
        assert "Skipped:   1 bad row (line 3), and with them 1 label: T cell\n" in printed


def test_a_measurement_is_no_label():
    with pytest.raises(ValueError, match=r"measurement.*--label"):
        classify(extended("dose", np.linspace(0, 9, 60).round(2)), "--label", "dose")
    with pytest.raises(ValueError, match=r"looks like an id.*--label"):
        classify([["x", "label"], *([row / 7, f"cell{row}"] for row in range(300))])


@pytest.mark.parametrize("rows", [ORDER, np.arange(9)[::-1]], ids=["shuffled", "short"])
@pytest.mark.parametrize(
    "keys",
    [np.arange(60) / 8, pd.date_range("2024", periods=60, freq="12h")],
    ids=["fractions", "times"],
)
def test_keys_that_parquet_and_text_spell_differently_are_joined(table, keys, rows):
    table.assign(key=keys)[["key", "width", "mass"]].to_parquet("t.parquet")
    table.assign(key=keys).loc[rows, ["key", "label"]].to_csv("y.csv", index=False)
    assert predicted("--labels", "y.csv", "--ignore", "key", table="t.parquet") == TRUTH


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_sorted_index_beside_the_table_s_shuffled_one_is_refused(table, kind):
    getattr(table.loc[ORDER, ["width", "mass"]], f"to_{kind}")(f"t.{kind}")
    table.label.to_csv("y.csv")
    with pytest.raises(ValueError, match="another order"):
        predicted("--labels", "y.csv", table=f"t.{kind}")


def test_the_ids_of_a_small_table_are_no_classes():
    with pytest.raises(ValueError, match="looks like an id"):
        classify(cells(), "--label", "id")
