"""A labelling session, called as the front end calls it."""

import time
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command import CLASSES, TRUTH, cells, column, extended, mapped, read, run, write
from PIL import Image

import levelvote as lv
from levelvote._cli.label import open_session
from levelvote._cli.options import Columns, Dialect, Job, Labelling

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

UNLABELED = mapped(["label"], lambda _: "")
X = np.array([row[3:5] for row in cells()[1:]], dtype=float)


class Tab:
    def __init__(self, session, name="one"):
        self.session, self.name = session, name

    def __call__(self, call, **body):
        return self.session.call(call, {"tab": self.name, **body})

    def label(self, row, name, was=None):
        return self("label", row=row, name=name, was=was)

    def read(self, call, **body):
        return self.session.call(call, body)

    def settled(self):
        while (reply := self("state"))["busy"]:
            time.sleep(0.005)
        return reply["state"]

    def counts(self):
        return {one["name"]: one["n_labels"] for one in self("state")["state"]["classes"]}

    def answer(self, n_rows, truth=TRUTH):
        for _ in range(n_rows):
            row = self("state")["state"]["next"]["row"]
            self("answer", row=row, name=truth[row])


def start(content=None, **options):
    """A tab on a new session, which resumes from the files of the last."""
    if content is not None:
        write(content, encoding=options.get("dialect", Dialect()).encoding or "utf-8")
    return Tab(open_session(Job(Path("t.csv"), **options), Path("l.csv")))


def in_notebook(model, table):
    widget = lv.label(model, table)
    return widget, Tab(widget._session)


def saved(name="l.csv"):
    return dict(zip(map(int, column("levelvote_row", name)), column("label", name), strict=True))


def test_suggested_rows_lead_to_what_classify_gives():
    tab = start(UNLABELED)
    for _ in range(9):
        row = tab.settled()["next"]["row"]
        tab.label(row, TRUTH[row])
        assert saved()[row + 1] == TRUTH[row]
    state = tab.settled()
    names = {one["id"]: one["name"] for one in state["classes"]}
    assert [names[own] for own in np.frombuffer(tab.read("classes"), np.uint16)] == TRUTH
    assert [one["share"] for one in state["classes"]] == pytest.approx([1 / 3] * 3)
    assert state["changes"][0] == 1
    assert state["changes"][-1] == 0
    tab("save")
    run("classify", "t.csv", "--labels", "l.csv", "-o", "out.csv")
    assert read("l-classified.csv") == read("out.csv")
    run("predict", "l-model.lv", "t.csv", "-o", "again.csv")
    assert column("prediction", "again.csv") == TRUTH


def test_skips_and_undo_outlive_a_restart():
    tab = start(cells())
    row = tab.settled()["next"]["row"]
    tab("skip", row=row)
    tab.label(0, "T cell", was="B cell")
    tab = start()
    assert tab.settled()["next"]["row"] != row
    assert tab.counts() == {"B cell": 2, "NK cell": 3, "T cell": 4}
    assert tab("undo")["card"]["label"] == "B cell"  # the table's own
    assert tab("undo")["card"]["row"] == row
    assert saved() == {}
    assert start().counts() == dict.fromkeys(CLASSES, 3)


def test_groups_are_marked_until_they_have_a_label():
    tab = start(UNLABELED)
    for row in range(3):
        marks = tab.settled()["clusters"]
        assert sorted(mark["row"] % 3 for mark in marks) == list(range(row, 3))
        assert {mark["size"] for mark in marks} == {20}
        tab.label(row, TRUTH[row])
    assert tab.settled()["clusters"] == []


def test_the_rows_run_out():
    tab = start(cells()[:13])
    for _ in range(3):
        tab("skip", row=tab.settled()["next"]["row"])
    state = tab.settled()
    assert (state["next"], state["exhausted"], state["n_skipped"]) == (None, True, 3)


def test_a_lasso_leaves_labels_alone_and_is_one_step():
    tab = start(cells())
    state = tab("label_many", rows=list(range(12)), name="new")["state"]
    assert (saved(), state["undo"]) == (dict.fromkeys([10, 11, 12], "new"), "“new” on 3 rows")
    tab("undo")
    assert saved() == {}
    assert "new" not in tab.counts()


def test_two_tabs_do_not_overwrite_each_other():
    one = start(UNLABELED)
    other = Tab(one.session, "other")
    one.label(0, "cat")
    reply = other.label(0, "dog")
    assert 'labeled this row "cat"' in reply["notice"]
    other.label(1, "dog")
    one("undo")
    assert saved() == {2: "dog"}
    one.label(2, "cat")
    other.label(2, "dog", was="cat")
    one("undo")
    assert "notice" in one("remove", row=2, was="cat")
    assert saved() == {2: "dog", 3: "dog"}
    one("remove", row=2, was="dog")
    assert saved() == {2: "dog"}


def test_two_sessions_share_a_file():
    one, other = start(UNLABELED), start()
    one.label(0, "cat")
    other.label(1, "dog")
    assert "notice" in one.label(1, "cat")
    one.label(2, "cat")
    assert saved() == {1: "cat", 2: "dog", 3: "cat"}


def test_a_label_that_cannot_be_written_is_not_taken():
    tab = start(UNLABELED, dialect=Dialect("cp1252"))
    tab.label(0, "thé")
    with pytest.raises(ValueError, match="not saved"):
        tab.label(1, "茶")
    assert tab.counts() == {"thé": 1}
    assert column("label", "l.csv", encoding="cp1252") == ["thé"]


def test_names_are_read_as_classify_reads_them():
    tab = start(cells())
    tab.label(9, " b  CELL")
    with pytest.raises(ValueError, match="stands for no label"):
        tab.label(10, "NA")
    tab.label(11, '=HYPERLINK("a,b")')
    assert saved() == {10: "B cell", 12: '\'=HYPERLINK("a,b")'}
    assert start().counts()['=HYPERLINK("a,b")'] == 1


def test_numbers_are_classes_until_a_word_joins_them():
    tab = start(UNLABELED)
    for row, name in enumerate(["10", "2", "x"]):
        tab.label(row, name)
        classes = tab.session.current_vote().model.classes_.tolist()
        assert classes == [[10], [2, 10], ["10", "2", "x"]][row]


def test_a_wrong_label_is_offered_until_it_is_kept():
    tab = start(cells())
    tab("label_many", rows=list(range(0, 30, 3)), name="B cell")
    tab.label(33, "T cell")
    suspect = {"row": 33, "number": 34, "given": "T cell", "suggested": "B cell"}
    assert tab.settled()["suspects"] == [suspect]
    tab("skip", row=33)
    assert (tab.settled()["suspects"], saved()[34]) == ([], "T cell")


def test_a_batch_file_is_continued_with_its_other_columns():
    write(UNLABELED)
    run("suggest", "t.csv", "-n", "2", "-o", "l.csv")
    write([[*line, "a note"] for line in read("l.csv")], "l.csv")
    row = next(iter(saved())) - 1
    start().label(row, "cat")
    assert saved()[row + 1] == "cat"
    assert column("a note", "l.csv") == ["a note"] * 2


def test_another_file_is_never_overwritten():
    write("my,notes\n", "l.csv")
    with pytest.raises(ValueError, match="Name another file"):
        start(cells())


def test_a_sorted_table_is_refused():
    model = lv.ClusterTreeClassifier().fit(X)
    in_notebook(model, X)[1].label(0, "cat")
    with pytest.raises(ValueError, match="Use the table as it was"):
        lv.label(model, X[::-1])


def test_a_feature_may_be_called_label():
    model, table = lv.ClusterTreeClassifier().fit(X), pd.DataFrame(X, columns=["label", "mass"])
    in_notebook(model, table)[1].label(0, "cat")
    assert lv.label(model, table).labels[0] == "cat"


def test_ids_outlive_a_sort():
    header, *rows = UNLABELED
    start([header, *rows], labelling=Labelling(id="id")).label(0, "cat")
    assert read("l.csv") == [["id", "label"], ["0000", "cat"]]
    tab = start([header, *rows[::-1]], labelling=Labelling(id="id"))
    assert tab.read("card", row=59)["label"] == "cat"


def test_ids_that_are_floats_resume():
    pd.DataFrame({"key": np.arange(60.0), "x": X[:, 0]}).to_parquet("t.parquet")
    job = Job(Path("t.parquet"), Labelling(id="key"))
    Tab(open_session(job, Path("l.csv"))).label(5, "cat")
    assert Tab(open_session(job, Path("l.csv"))).read("card", row=5)["label"] == "cat"


def test_rows_keep_their_numbers_when_bad_ones_are_left_out():
    content = mapped(["label"], lambda _: "")
    content[1][3] = "inf"
    start(content, columns=Columns(skip_bad_rows=True)).label(0, "cat")
    assert saved() == {2: "cat"}


def test_labels_that_the_model_refuses_are_kept_and_reported():
    model = lv.ClusterTreeClassifier(class_prior=dict.fromkeys(CLASSES, 1 / 3))
    _, tab = in_notebook(model.fit(X, TRUTH[:9] + [None] * 51), X)
    tab.label(9, "other")
    assert "class_prior" in tab.settled()["error"]
    with pytest.raises(ValueError, match="class_prior"):
        tab("save")
    tab("undo")
    assert tab.settled()["error"] is None


def test_described_classes_are_on_offer_before_any_label():
    rows = np.eye(3)[np.arange(60) % 3] + np.random.default_rng(0).normal(0, 0.05, (60, 3))
    vectors = dict(zip(CLASSES, np.eye(3), strict=True))
    _, tab = in_notebook(lv.ClusterTreeClassifier(class_vectors=vectors).fit(rows), rows)
    assert tab.counts() == dict.fromkeys(CLASSES, 0)
    card = tab.settled()["next"]
    assert card["guesses"][0][0] == TRUTH[card["row"]]
    tab.label(0, "B cell")
    tab("undo")
    assert (tab.settled()["error"], tab.counts()) == (None, dict.fromkeys(CLASSES, 0))
    assert tab("start_audit", size=10, at_least=0.7)["state"]["stage"] == "audit"


def test_a_row_is_set_against_the_likeliest_classes():
    tab = start(cells(), columns=Columns(features=["width,mass"]))
    card = tab.read("card", row=12)
    confidence = tab.session.current_vote().model.explain().confidence[12]
    assert card["guesses"][0] == ("B cell", pytest.approx(confidence))
    assert dict(card["details"])["name"] == "Café 12"
    width = card["columns"][0]
    medians = {
        n: float(c["median"]) for n, c in zip(card["compared"], width["classes"], strict=True)
    }
    assert medians == pytest.approx({"B cell": -5, "T cell": 0, "NK cell": 5}, abs=0.3)
    assert width["rank"] == pytest.approx((np.sum(X[:, 0] < X[12, 0]) + 0.5) / 60)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_category_is_set_against_its_share_of_each_class(frame):
    model = lv.ClusterTreeClassifier().fit(X, TRUTH[:9] + [None] * 51)
    _, tab = in_notebook(model, frame({"kind": ["a", "b", None] * 20}))
    card = tab.read("card", row=2)
    shares = dict(zip(card["compared"], card["columns"][0]["classes"], strict=True))
    assert shares == {name: {"same": name == "NK cell"} for name in CLASSES}


def test_only_the_pictures_that_the_table_names_are_served():
    Image.fromarray(np.array([[0, 4000]], dtype=np.uint16)).save("a.tif")
    write("a secret", "b.png")
    tab = start(extended("file", ["a.tif", "b.png", "t.csv", *["gone.png"] * 57]))
    shown = np.asarray(Image.open(BytesIO(tab.read("picture", row=0))))
    assert shown[0, :, 0].tolist() == [0, 255]
    for row, cause in [
        (1, "cannot be shown"),
        (2, "cannot be shown"),
        (3, "no picture"),
        (-1, "no row"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tab.read("picture", row=row)


def test_an_audit_hides_the_model_resumes_and_agrees_with_classify():
    tab = start(cells())
    state = tab("start_audit", size=30, at_least=0.8)["state"]
    assert column("at_least", "l-audit.csv") == ["0.8"] * 30
    assert state["next"]["guesses"] == state["suspects"] == []
    assert state["next"]["compared"] == [""]  # all rows
    assert tab.read("classes") == tab.read("confidence") == b""
    with pytest.raises(ValueError, match="frozen"):
        tab.label(20, "B cell")
    tab.answer(10)
    tab.answer(1, ["a slip"] * 60)
    tab = start()
    assert tab("undo")["state"]["audit"]["answered"] == 10
    tab.answer(20)
    report = tab("undo")["state"]["audit"]["report"]  # it is too late to change an answer
    assert report["low"] < report["accuracy"] == 1
    assert report["n_accepted"] > 30
    tab("save")
    run("classify", "t.csv", "--audit", "l-audit.csv", "--at-least", "0.8", "-o", "out.csv")
    assert read("l-classified.csv") == read("out.csv")
    assert "accepted" in read("out.csv")[0]
    assert not Path("l.csv").exists()


def test_unknown_and_new_classes_count_against_the_model():
    tab = start(cells())
    tab("start_audit", size=20, at_least=0.95)
    tab.answer(5, [None] * 60)
    tab.answer(5, ["new"] * 60)
    tab.answer(10)
    report = tab.settled()["audit"]["report"]
    assert report["accuracy"] == pytest.approx(0.5, abs=0.15)
    assert report["n_accepted"] == 0


def test_an_audit_speaks_only_for_its_own_labels():
    start(cells())("start_audit", size=20, at_least=0.9)
    content = cells()
    content[1][5] = "T cell"
    with pytest.raises(ValueError, match="audit of other labels"):
        start(content)


def test_an_ended_audit_gives_its_answers_to_the_labels():
    tab = start(cells())
    tab("start_audit", size=20, at_least=0.9)
    tab.answer(4)
    assert tab("leave_audit")["state"]["stage"] == "label"
    assert saved() == {row: name for row, name in saved("l-audit-1.csv").items() if name}
    assert sum(start().counts().values()) == 13


@pytest.mark.parametrize("estimator", [lv.ClusterTreeClassifier, lv.LevelSetClassifier])
def test_the_widget_answers_its_messages_and_leaves_the_model_alone(estimator, monkeypatch):
    model, sent = estimator().fit(X, [7, 8] + [-1] * 58), []
    widget, tab = in_notebook(model, [f"This is text number {row}" for row in range(60)])
    monkeypatch.setattr(widget, "send", lambda *reply: sent.append(reply))
    label = {"tab": "one", "row": 2, "name": "9", "was": None}
    for name, body in [("label", label), ("card", {"row": 2}), ("positions", {}), ("exit", {})]:
        widget._handle_custom_msg({"id": name, "name": name, "body": body}, [])
    assert sent[1][0]["result"]["texts"] == ["This is text number 2"]
    assert len(sent[2][1][0]) == 60 * 2 * 4
    assert sent[3] == ({"id": "exit", "error": "There is no call exit."},)
    assert (model.classes_.tolist(), widget.model.classes_.tolist()) == ([7, 8], [7, 8, 9])
    assert widget.labels[:4].tolist() == [7, 8, 9, None]
    tab("save")
    predicted = pd.read_parquet("labels-classified.parquet")["prediction"]
    assert predicted.tolist() == lv.load("labels-model.lv").transduction_.tolist()


def test_the_table_must_have_the_fitted_rows():
    with pytest.raises(ValueError, match="table has 59 rows, but the model was fitted on 60"):
        lv.label(lv.ClusterTreeClassifier().fit(X), X[1:])
