"""Each format gives the clean result, and keeps its rows and its types in the output."""

import datetime
import gzip
import io
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import TRUTH, as_text, cells, changed, classify, column, extended, read, run, write

from levelvote._cli.files import open_table
from levelvote._cli.options import Dialect

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

NUMBERS = [[*row[3:5], row[5].replace(" ", "_") or "NA"] for row in cells()]


def frame():
    return pd.read_csv(io.StringIO(as_text(cells())), dtype={"id": str})


def columns_of(content, name="t.csv"):
    return open_table(Path(write(content, name)), Dialect()).read().to_pydict()


def workbook(rows, name="t.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(name)
    return name


def typed(rows):
    return [
        rows[0],
        *([*row[:3], float(row[3]), float(row[4]), row[5] or None] for row in rows[1:]),
    ]


LAYOUTS = {
    "spaces": as_text(NUMBERS, delimiter=" "),
    "aligned": "".join("".join(f"{cell:>12}" for cell in row) + "\n" for row in NUMBERS),
    "numpy's header": "# " + as_text(NUMBERS, delimiter=" "),
    "row names": "width\tmass\tlabel\n"
    + as_text([[f"c{n}", *row] for n, row in enumerate(NUMBERS[1:])], delimiter="\t"),
    "quoted row names": '"width" "mass" "label"\n'
    + "".join(f'"{n}" {x} {y} "{name}"\n' for n, (x, y, name) in enumerate(NUMBERS[1:])),
    "a separator after each row": "width,mass,label\n" + as_text([[*r, ""] for r in NUMBERS[1:]]),
    "comments like rows": '# - {name: "a, unit: mas, type: f8}\n' * 300 + as_text(NUMBERS),
    "a header with a hash": "## notes\n#" + as_text(NUMBERS),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_of_text(content):
    assert "width, mass\n" in classify(content)
    assert column("prediction") == [name.replace(" ", "_") for name in TRUTH]


def test_rows_may_start_with_a_hash():
    assert columns_of("#,x\n#1,2.5\n#2,3.5\n") == {"#": ["#1", "#2"], "x": ["2.5", "3.5"]}


@pytest.mark.parametrize(
    "notes",
    [['"Hi', "none", 'pipe 5"'], ['"Hi', "none", "none"], ['"Hi" she said', '""', 'a "b"']],
)
@pytest.mark.parametrize("last", [True, False])
def test_quotes_in_a_plain_tsv_are_text(notes, last):
    rows = [["x", "note"], *zip("123", notes, strict=True)]
    text = "".join("\t".join(row if last else row[::-1]) + "\n" for row in rows)
    assert columns_of(text, "t.tsv") == {"x": list("123"), "note": notes}


def test_quotes_that_join_rows_of_a_csv_are_pointed_out():
    text = as_text(cells()).replace("Café 20", '"Hi').replace("Café 30", 'pipe 5"')
    assert "Quotes make one row of line 22" in classify(text)


def test_a_tsv_that_pandas_or_r_quoted():
    notes = ['"Hi', "two\nlines", "a\tb", 'pipe 5"']
    text = pd.DataFrame({"x": range(4), "note": notes, "y": 1}).to_csv(sep="\t", index=False)
    assert columns_of(text, "t.tsv")["note"] == notes
    text = '"x"\t"note"\n1\t"pipe 5\\""\n2\t"\\"Hi\\" she said"\n'
    assert columns_of(text, "t.tsv")["note"] == ['pipe 5"', '"Hi" she said']


@pytest.mark.parametrize("mark", ";, ")
def test_one_column_of_messages_is_not_split(mark):
    messages = [f"Hello{mark} card {n} is lost" for n in range(30)]
    assert columns_of("\n".join(["text", *messages])) == {"text": messages}


def test_header_line_counts_lines():
    classify('"Plate 7\nMonday"\n' + as_text(cells()), "--header-line", "3")
    assert column("prediction") == TRUTH


def test_a_second_header_is_named():
    with pytest.raises(ValueError, match=r"line 2.*second header"):
        classify([cells()[0], ["", "", "", "(mm)", "(g)", ""], *cells()[1:]])


def test_a_cell_longer_than_a_block(monkeypatch):
    monkeypatch.setattr("levelvote._cli.delimited._BLOCK", 500)
    rows = changed(40, "name", "w" * 200_000)
    classify(rows)
    assert [row[:-4] for row in read()] == rows


@pytest.mark.skipif(os.name == "nt", reason="there, a backslash parts folders")
def test_a_backslash_is_part_of_a_name():
    Path("a").mkdir()
    write(cells()[:20], "a/t[1].csv")
    run("classify", write(cells(), "a\\t[1].csv"), "-o", "out.csv")
    assert column("prediction") == TRUTH


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"PK\x03\x04\xff", "zip archive"),
        (b"\x89HDF\r\n", "HDF5"),
        (gzip.compress(b"a,b"), "compressed"),
        (b'[{"a": 1}]', "JSON"),
    ],
)
def test_a_file_of_another_kind_is_named(content, kind):
    Path("t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=kind):
        run("suggest", "t.csv")


@pytest.mark.parametrize("name", ["t.xlsx", "t.feather", "t.jsonl", "t.jsonl.gz"])
def test_other_formats(name):
    table = frame().assign(date="2024-02-01")
    if "jsonl" in name:
        table.to_json(name, orient="records", lines=True)
    else:
        table.to_excel(name, index=False) if name == "t.xlsx" else table.to_feather(name)
    run("classify", name, "-o", "out.csv")
    assert (column("prediction"), column("id")) == (TRUTH, list(table.id))
    assert set(column("date")) == {"2024-02-01"}
    Path(name).write_bytes(Path(name).read_bytes()[:-20])
    with pytest.raises(ValueError, match="not a whole"):
        run("suggest", name)


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers():
    odd = ["=1+1", "007", "#N/A", "1e5", "12345678901234567890"]
    rows = extended("note", [*odd, *(f"text {n}" for n in range(55))])
    run("classify", write(rows), "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["G"][1:6]] == [(x, "s") for x in odd]
    assert (sheet["A2"].value, sheet["E2"].value) == ("0000", float(rows[1][4]))
    assert [cell.value for cell in sheet["H"][1:]] == TRUTH


def test_a_workbook_with_a_title_and_dates():
    header, *rows = typed(cells())
    day = datetime.datetime(2024, 2, 1)
    body = [[None, row[0], day, *row[2:]] for row in rows]
    run("classify", workbook([["Report"], [], [None, *header], *body]), "-o", "out.xlsx")
    result = list(openpyxl.load_workbook("out.xlsx").active.values)
    assert [list(row[:6]) for row in result[1:]] == [row[1:] for row in body]
    body[5][5] = "#DIV/0!"
    with pytest.raises(ValueError, match='row 8, column "mass": "#DIV/0!"'):
        run("suggest", workbook([["Report"], [None, *header], *body]))


def test_the_loop_in_workbooks_with_several_sheets():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Notes": ["by the lab"]}).to_excel(book, sheet_name="About", index=False)
        frame().drop(columns="label").to_excel(book, sheet_name="Cells", index=False)
    with pytest.raises(ValueError, match="--sheet chooses from About, Cells"):
        run("classify", "t.xlsx", "-o", "out.csv")
    run("suggest", "t.xlsx", "--sheet", "Cells", "-n", "6", "-o", "batch.xlsx")
    batch = pd.read_excel("batch.xlsx")
    batch.assign(label=np.take(TRUTH, batch.levelvote_row - 1)).to_excel("batch.xlsx", index=False)
    run("classify", "t.xlsx", "--sheet", "Cells", "--labels", "batch.xlsx", "-o", "out.csv")
    assert column("prediction") == TRUTH


def test_parquet_keeps_what_its_fields_say():
    sizes = pl.Series(["small", "large"] * 30, dtype=pl.Enum(["small", "medium", "large"]))
    pl.read_csv(write(cells())).with_columns(size=sizes).write_parquet("t.parquet")
    table = pq.read_table("t.parquet")
    schema = table.schema.set(3, pa.field("width", pa.float64(), False, {"unit": "mm"}))
    pq.write_table(table.cast(schema), "t.parquet")
    run("classify", "t.parquet", "-o", "out.parquet")
    assert pq.read_schema("out.parquet").field(3).equals(schema.field(3), check_metadata=True)
    assert pl.read_parquet("out.parquet")["size"].dtype == sizes.dtype
    pl.read_parquet("t.parquet").write_ipc("t.feather")
    run("classify", "t.feather", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["size"].dtype == sizes.dtype


def test_periods_are_times():
    months = pd.period_range("2024-01", periods=6, freq="M").repeat(10)
    frame().assign(month=months).to_parquet("t.parquet")
    assert "month (time)" in run("classify", "t.parquet", "-o", "out.csv")
    assert column("month") == list(map(str, months))
    run("classify", "t.parquet", "-o", "out.parquet")
    assert list(pd.read_parquet("out.parquet").month) == list(months)


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary(), pa.large_string()], ids=str)
def test_every_type_of_text(kind):
    table = pa.Table.from_pandas(frame(), preserve_index=False)
    for position in (2, 5):
        table = table.set_column(position, table.field(position).name, table[position].cast(kind))
    with pa.ipc.new_file("t.feather", table.schema) as file:
        file.write(table)
    assert "Café" in run("suggest", "t.feather", "-o", "batch.csv")
    run("classify", "t.feather", "-o", "out.csv")
    assert (column("prediction"), column("name")[0]) == (TRUTH, "Café 0")


def test_arrays_of_long_doubles_and_bytes():
    np.save("X.npy", frame()[["width", "mass"]].to_numpy(np.longdouble))
    np.save("y.npy", np.array([row[5].encode() for row in cells()[1:]]))
    run("classify", "X.npy", "--labels", "y.npy", "-o", "out.csv")
    assert column("prediction") == TRUTH


def test_an_output_that_cannot_be_written_stops_the_command_before_the_fit(monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("levelvote._cli.commands.fit", None)
    monkeypatch.setattr("levelvote._cli.workbook._MAX_ROWS", 59)
    with pytest.raises(ValueError, match="at most 59 rows"):
        run("classify", write(cells()), "-o", "out.xlsx")
    monkeypatch.setattr("levelvote._cli.files.TemporaryFile", refuse)  # root may write anywhere
    with pytest.raises(ValueError, match=r"Cannot write out\.csv: Permission denied"):
        classify(cells())
