"""What follows the first fit: more labels, more rows, shares, scores and the audit."""

import re

import numpy as np
import pandas as pd
import pytest
from command import cells, classify, column, extended, read, run, write

import levelvote as lv

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def test_the_share_that_the_last_file_changed():
    unlabeled = [row[:-1] for row in cells()]
    first = write("levelvote_row,label\n1,B cell\n2,T cell\n", "a.csv")
    assert "Changed:" not in classify(unlabeled, "--labels", first)
    second = write("levelvote_row,label\n3,NK cell\n", "b.csv")
    assert "Changed:   33.3% of the rows" in classify(unlabeled, "--labels", first, second)


def test_predict_scores_a_column_of_labels():
    classify(cells(), "--save", "model.lv")
    rows = cells()
    rows[1][5], rows[2][5], rows[10][5] = "t CELL", "t  cell", "platelet"
    printed = run("predict", "model.lv", write(rows, "new.csv"), "-o", "out.csv")
    assert 'Accuracy:  80.0% of 10 labels in "label"' in printed
    assert re.search(r"T cell +4 +75.0%", printed)
    write([row[:-1] for row in rows], "new.csv")
    assert "Accuracy" not in run("predict", "model.lv", "new.csv", "-o", "out.csv")


def test_shares_by_a_column():
    rows = extended("site", ["north" if row % 3 == 0 or row < 30 else "south" for row in range(60)])
    options = ["--shares-by", "site"]
    fitted = classify(rows, *options, "--ignore", "site", "--save", "model.lv")
    for printed in (fitted, run("predict", "model.lv", "t.csv", "-o", "out.csv", *options)):
        assert re.search(r"north +B cell +50.0%", printed)
        assert re.search(r"south +B cell +0.0%", printed)


def test_add_gives_what_one_fit_of_all_rows_would():
    header, *rows = cells()
    rows[40][5], rows[41][5] = "t cell", "Platelet"
    classify([header, *rows], "--save", "whole.lv")
    expected = read()[31:]
    classify([header, *rows[:30]], "--save", "first.lv")
    write([header, *rows[30:]], "new.csv")
    printed = run("add", "first.lv", "new.csv", "--save", "both.lv", "-o", "out.csv")
    assert "60 rows and 11 labels" in printed
    assert read()[1:] == expected
    table = pd.read_csv("t.csv")
    whole, both = (lv.load(name).predict_proba(table) for name in ("whole.lv", "both.lv"))
    np.testing.assert_allclose(both, whole)


@pytest.fixture
def audited():
    """A table of 600 rows, and its filled audit."""
    X, y, truth = lv.datasets.moons().sample(600, labels_per_class=5, random_state=0)
    write([["a", "b", "label"], *zip(*X.T, y, strict=True)])
    run("audit", "t.csv", "-n", "200", "-o", "audit.csv")
    audit = pd.read_csv("audit.csv")
    assert list(audit) == ["levelvote_row", "label", "levelvote_audit", "a", "b"]
    assert (y[audit.levelvote_row - 1] == -1).all()
    audit = audit.assign(label=truth[audit.levelvote_row - 1])
    audit.sort_values("a").to_csv("audit.csv", index=False)
    return audit


def test_an_audit_certifies_what_the_library_does(audited):
    options = ["--audit", "audit.csv", "--at-least", "0.9", "--save", "model.lv"]
    printed = run("classify", "t.csv", "-o", "out.csv", *options)
    seed = int(audited.levelvote_audit[0].split("-")[2])
    report = (
        lv.load("model.lv")
        .audit(200, random_state=seed)
        .score(audited.label.to_numpy(), at_least=0.9)
    )
    assert report.accepted.any()
    assert column("accepted") == [str(mark).lower() for mark in report.accepted]
    assert str(report) in printed
    assert "accepted (earlier result)" in run("suggest", "out.csv")


def test_an_audit_of_other_labels_or_rows_is_refused(audited):
    command = ["classify", "t.csv", "-o", "out.csv", "--audit", "audit.csv"]
    audited[:5].to_csv("more.csv", index=False)
    with pytest.raises(ValueError, match="drawn from other labels"):
        run(*command, "--labels", "more.csv")
    audited[1:].to_csv("audit.csv", index=False)
    with pytest.raises(ValueError, match="exactly the 200 rows"):
        run(*command)
    with pytest.raises(ValueError, match="needs --audit"):
        run(*command[:4], "--at-least", "0.9")


def test_labels_carry_to_a_shifted_batch():
    rng, codes = np.random.default_rng(0), np.arange(900) % 3
    X = 6 * np.eye(6)[codes] * [1, 1.5, 2, 0, 0, 0] + rng.normal(size=(900, 6))
    frame = pd.DataFrame(X + np.repeat([0, 4, -4], 300)[:, None], columns=list("abcdef"))
    frame["donor"], frame["label"] = np.repeat(["Ann", "Bo", "Cy"], 300), -1
    frame.loc[:14, "label"] = codes[:15]
    frame[:600].to_csv("t.csv", index=False)
    printed = run("classify", "t.csv", "--batch", "donor", "-o", "out.csv", "--save", "model.lv")
    assert "donor (batch)" in printed
    assert re.search("Batches: +2, .*no label in Bo\n", printed)
    assert np.mean(np.array(column("prediction"), int) == codes[:600]) > 0.98
    for new in (frame[600:], frame[600:].drop(columns="donor")):
        new.to_csv("new.csv", index=False)
        for command in (["predict"], ["add", "--save", "more.lv"]):
            run(*command, "model.lv", "new.csv", "-o", "out.csv")
            assert np.mean(np.array(column("prediction"), int) == codes[600:]) > 0.98
    with pytest.raises(ValueError, match='no column "plate"'):
        run("predict", "model.lv", "new.csv", "--batch", "plate", "-o", "out.csv")
