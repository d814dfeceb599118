"""Tables as people save and type them give the clean result, or an error that names the place."""

import gzip
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import (
    CLASSES,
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

from levelvote._cli.cells import numbers

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

CLEAN = as_text(cells())
FEATURES = "Features:  width, mass\n"
WITH_COMMAS = mapped(["width", "mass"], lambda cell: cell.replace(".", ","))

SAME = {
    "windows": as_text(cells(), lineterminator="\r\n"),
    "old mac": as_text(cells(), lineterminator="\r"),
    "mixed line ends": CLEAN.replace(",\n", ",\r\n"),
    "quoted": as_text(cells(), quoting=1),
    "tabs": as_text(cells(), delimiter="\t"),
    "title": "Report,,,,,\n,,,,,\n" + CLEAN,
    "comments": "# Exported today\n# by the lab\n" + CLEAN,
    "long preamble": "# a note\n" * 60 + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "blank lines": CLEAN.replace("\n0004", "\n\n   \n0004") + ",,,,,\n\n",
    "short lines": CLEAN.replace(",\n", "\n"),
    "spaces": CLEAN.replace(",", ", "),
    "header case": CLEAN.replace("label", " Label"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "thousands": mapped(["mass"], lambda cell: f"{float(cell):,.2f}"),
    "hash in a cell": changed(20, "id", "#18"),
    "line break": changed(3, "name", "two\nlines"),
    "label spelling": changed(2, "label", "b  Cell "),
    "minus one": mapped(["label"], lambda cell: cell or "-1"),
    "NA": mapped(["label"], lambda cell: cell or "NA"),
    "the word unlabeled": mapped(["label"], lambda cell: cell or "Unlabelled"),
    "customer numbers": extended("Customer No.", [i * 7919 % 1009 for i in range(60)]),
    "joined id": extended("orderid", [i * 7919 % 1009 for i in range(60)]),
    "repeated ids": extended("SUBJECTID", [i % 7 * 13 for i in range(60)]),
    "counter": extended("n", range(7, 67)),
    "shuffled counter": extended("n", np.random.default_rng(0).permutation(60)),
    "long ids": extended("n", [10**18 + i * 7 % 60 * 3 for i in range(60)]),
    "postcodes": extended("area", [f"0{i % 7}123" for i in range(60)]),
    "dates with points": extended("seen", [f"{i % 28 + 1}.02.2024" for i in range(60)]),
    "batch": extended("batch", [i % 2 for i in range(60)]),
    "image number": extended("ImageNumber", [i // 9 for i in range(60)]),
    "earlier clusters": extended("seurat_clusters", [i % 4 for i in range(60)]),
    "named clusters": extended("leiden_0.5", [f"c{i % 4}" for i in range(60)]),
    "the truth": extended("truth", TRUTH),
    "repeated dates": extended("seen", [f"{i % 3 + 1} Jan 2024" for i in range(60)]),
    "sentences": extended("seen", [f"we saw it on day {i % 3} of the trial" for i in range(60)]),
    "remarks": extended("Remarks", ["ok", "check"] * 30),
    "barcodes": extended("cell", [f"AC{i}-1" for i in range(60)]),
    "empty column": extended("", [""] * 60),
}

REFUSED = {
    "dirty": (changed(31, "mass", "about 5"), 'line 31, column "mass": "about 5" is not'),
    "infinite": (changed(5, "width", "1e999"), 'line 5, column "width": "1e999"'),
    "after blank and broken lines": (
        "\nTitle\n" + as_text(changed(9, "mass", "x")).replace("Café 1,", '"a\n\nb",'),
        'line 13, column "mass"',
    ),
    "decimal comma": (as_text(WITH_COMMAS, delimiter=";"), "line 2.*pass --decimal-comma"),
    "thousands or not": (changed(4, "mass", "1,006"), 'line 4.*"1,006" has a comma'),
    "units": (mapped(["mass"], lambda cell: f"{cell} mg"), 'line 2, column "mass"'),
    "per cent": (mapped(["mass"], lambda cell: f"{cell}%"), 'line 2, column "mass"'),
    "currency": (mapped(["mass"], "USD {}".format), 'line 2, column "mass"'),
    "kept as text": (mapped(["mass"], '="{}"'.format), 'line 2, column "mass"'),
    "wide digits": (
        mapped(["mass"], lambda cell: "".join(chr(ord(sign) + 0xFEE0) for sign in cell)),
        'line 2, column "mass"',
    ),
    "failed formula": (changed(12, "label", "#VALUE!"), "line 12.*not a label"),
    "two columns of labels": (extended("label", [0, 1] * 30), 'more than one column "label"'),
    "mostly words": (
        extended("dose", [f"{i}.5" if i < 20 else "n.d." for i in range(60)]),
        'line 22, column "dose": "n.d."',
    ),
    "totals": (CLEAN + "Total,,,1.5,2.5,\n", "line 62 looks like a row of totals"),
    "footnote": (CLEAN + "Source: the lab\n", "line 62 looks like a note below"),
    "extra cell": (CLEAN.replace("Café 3,", "Café, 3,"), "line 5 has more cells"),
    "open quote": (CLEAN.replace("Café 30", '"Café 30'), "line 32"),
    "no header": (cells()[1:], "line 1 holds numbers.*--header-line 0"),
    "no rows": (cells()[:1], "no rows"),
    "nothing": ("", "is empty"),
    "blank": ("\n\n", "no rows"),
    "signs": (
        mapped(["label"], lambda cell: "1" if cell == "B cell" else "-1"),
        "line 3: the labels are only -1 and 1",
    ),
    "alleles": (
        mapped(["label"], lambda cell: {"B cell": "AA", "T cell": "aa"}.get(cell, "")),
        "only in case.*--exact-labels",
    ),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_untidy_tables_give_the_clean_result(content):
    assert FEATURES in classify(content)
    assert column("prediction") == TRUTH


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_doubtful_tables_are_refused_and_leave_no_file(content, message):
    with pytest.raises(ValueError, match=message):
        classify(content)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("1.234", 1.234, np.nan),
        ("1,234", np.nan, 1.234),
        ("1,234.5", 1234.5, np.nan),
        ("1.234,5", np.nan, 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", np.nan, 1234.5),
        ("1'234", 1234, 1234),
        (" +2E3 ", 2000, 2000),
        *((text, np.nan, np.nan) for text in ("10²", "1_000", "0x10", "1 2", "(1)", "5-", "")),
    ],
)
def test_a_cell_means_one_number_or_none(text, with_point, with_comma):
    for neighbour in ("1", "dirty"):  # the fast and the slow way
        found = [numbers(pa.array([text, neighbour]), comma)[0] for comma in (False, True)]
        np.testing.assert_equal(found, [with_point, with_comma])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_output_is_in_the_dialect_of_the_input(encoding):
    write(as_text(WITH_COMMAS, delimiter=";", quoting=1), encoding=encoding)
    with pytest.raises(ValueError, match="--encoding"):
        run("classify", "t.csv", "-o", "out.csv")
    run("classify", "t.csv", "-o", "out.csv", "--encoding", encoding, "--decimal-comma")
    header, *rows = read(encoding=encoding, delimiter=";")
    assert [row[:6] for row in (header, *rows)] == WITH_COMMAS
    assert [row[6] for row in rows] == TRUTH
    assert all(re.fullmatch(r"1|0,\d+", row[7]) for row in rows)


def test_decimal_commas_are_not_taken_for_separators():
    rows = [["width, mm", "mass, g"], *(row[3:5] for row in WITH_COMMAS[1:])]
    printed = run("suggest", write(as_text(rows, delimiter=";")), "--decimal-comma")
    assert "Features:  width, mm, mass, g\n" in printed
    for separator in ";\t":
        with pytest.raises(ValueError, match=r"may be separated by|pass --decimal-comma"):
            run("suggest", write(as_text(rows, delimiter=separator)))


def test_a_byte_order_mark_is_kept():
    classify("\ufeff" + CLEAN)
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")


@pytest.mark.parametrize("name", ["t[1].csv", "it's (1).CSV", "width=1/t.csv", "~/t.csv"])
def test_a_name_is_only_a_name(name):
    Path(name).parent.mkdir(exist_ok=True)
    write(cells()[:20], "t1.csv")
    run("classify", write(cells(), name), "-o", "o[u]t's.csv")
    assert [row[:-4] for row in read("o[u]t's.csv")] == cells()


def test_gzip():
    packed = gzip.compress(CLEAN.encode())
    Path("t.csv.gz").write_bytes(packed)
    run("classify", "t.csv.gz", "-o", "out.csv")
    assert column("prediction") == TRUTH
    Path("t.csv.gz").write_bytes(packed[:-30])
    with pytest.raises(ValueError, match="not a whole gzip"):
        run("classify", "t.csv.gz", "-o", "out.csv")


def test_header_line():
    classify("a,b,c,d,e,f\n\n" + CLEAN, "--header-line", "3")
    assert column("prediction") == TRUTH
    classify(cells()[1:], "--header-line", "0", "--label", "column6")
    assert column("prediction") == TRUTH


def test_faults_far_down_a_file_name_their_line():
    lines = "x,y\n" + "1.5,2.5\n" * 5000
    for ending, message in (
        ("1,2,3\n", "line 5002 has more cells"),
        ('1,"2\n3,4\n', "line 5002: a"),
    ):
        with pytest.raises(ValueError, match=message):
            run("suggest", write(lines + ending))


def test_a_wide_table():
    rows = np.random.default_rng(0).normal(size=(12, 1536)).round(3)
    assert "f19 and 1516 more" in run("suggest", write([[f"f{i}" for i in range(1536)], *rows]))


def test_bad_rows_can_be_skipped_and_stay_in_the_output():
    assert "Left 1 row unclassified" in classify(changed(31, "mass", "?!"), "--skip-bad-rows")
    assert column("prediction") == [*TRUTH[:29], "", *TRUTH[30:]]
    assert read()[30][4:] == ["?!", "", "", "", "", "bad row"]


def test_features_can_be_chosen():
    assert "Features:  mass, id\n" in classify(cells(), "--features", "Mass,id")
    assert "Features:  width\n" in classify(changed(3, "mass", "x"), "--ignore", "mass")
    assert "Features:  width, mass, n\n" in classify(extended("n", np.arange(60) % 3))
    with pytest.raises(ValueError, match=r'no column "weight".*width, mass'):
        classify(cells(), "--features", "weight")


def test_labels_that_usually_mean_none_can_be_classes():
    names = dict(zip(CLASSES, ["-1", "NA", "na"], strict=True))
    rows = mapped(["label"], lambda cell: names.get(cell, ""))
    classify(rows, "--unlabeled", "", "--exact-labels")
    assert column("prediction") == [names[name] for name in TRUTH]


@pytest.mark.parametrize("word", ["None", "-", "Unknown"])
def test_a_word_for_no_label_on_most_rows_is_refused(word):
    rows = mapped(["label"], lambda cell: cell or word)
    with pytest.raises(ValueError, match=f"--unlabeled='{word}'.*--unlabeled \"\""):
        classify(rows)
    for option in (["--unlabeled", ""], ["--background", word]):
        classify(rows, *option)
        assert column("prediction")[9:] == [word] * 51
    classify(rows, "--unlabeled", word)
    assert column("prediction") == TRUTH


def test_doubtful_classes_are_pointed_out():
    assert 'If "0" means none' in classify(mapped(["label"], lambda cell: cell or "0"))
    assert '"NK cel" has one label. Is it a misspelt "NK cell"?' in classify(
        changed(4, "label", "NK cel")
    )


def test_namesakes_are_numbered():
    assert FEATURES in classify(extended("label", [0, 1] * 30), "--label", "label_1")
    assert column("prediction") == TRUTH
    classify(cells(), "--save", "model.lv")
    twice = extended("mass", [0.5] * 60)
    assert "Features:  width, mass_1, mass_2\n" in classify(twice)
    with pytest.raises(ValueError, match='more than one column "mass"'):
        run("predict", "model.lv", "t.csv", "-o", "out.csv")


def test_minus_one_can_be_the_background():
    names = dict(zip(CLASSES, ["-1.0", "1", "2.0"], strict=True))
    classify(mapped(["label"], lambda cell: names.get(cell, "")), "--background=-1")
    assert column("prediction") == ["-1", "1", "2"] * 20


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", "<i4"])
def test_arrays(dtype):
    X = np.array([row[3:5] for row in cells()[1:]], dtype=float)
    np.save("X.npy", np.asfortranarray(X.astype(dtype)))
    np.save("y.npy", np.where(np.arange(60) < 9, np.arange(60) % 3, -1))
    run("classify", "X.npy", "--labels", "y.npy", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["prediction"].to_pylist() == [0, 1, 2] * 20


@pytest.mark.parametrize("name", ["t.npy", "t.parquet"])
def test_damaged_binary_files(name):
    with pytest.raises(ValueError, match="not a whole"):
        run("suggest", write(cells(), name))


def test_an_array_of_objects_is_not_unpickled():
    np.save("t.npy", np.array([[1, None]], dtype=object))
    with pytest.raises(ValueError, match="without Python objects"):
        run("suggest", "t.npy")
