"""The page in a real browser."""

import numpy as np
import pytest
from browsing import CHROMIUM, Tab, chromium, serving
from command import CLASSES, TRUTH, cells, column, extended, mapped, write
from PIL import Image

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed"),
    pytest.mark.usefixtures("in_scratch_folder"),
]

LABEL = ("label", "t.csv", "-o", "l.csv")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    """Opens tabs, which must end without an error and without a request to any other address."""
    tabs, foreign = [], []

    def open_tab(address, **options):
        tabs.append(tab := Tab.open(browser, address, **options))
        own = (address, "blob:", "data:")
        tab.page.on("request", lambda sent: sent.url.startswith(own) or foreign.append(sent.url))
        return tab

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [error for tab in tabs for error in tab.errors] + foreign == []


def dot_colours(tab):
    """How many colours the map's dots have."""
    return tab.page.locator(".layers canvas").first.evaluate(
        """canvas => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            return new Set(new Uint32Array(data.buffer)).size - 1;
        }"""
    )


def test_from_no_labels_through_two_kills_to_a_certified_file_by_keyboard(open_tab):
    write(mapped(["label"], lambda _: ""))
    with serving(*LABEL) as address:
        tab = open_tab(address)
        rows = tab.answer(TRUTH, 7)
    assert column("levelvote_row", "l.csv") == [str(row + 1) for row in rows]
    tab.page.keyboard.press("1")
    tab.page.get_by_text("levelvote has stopped").wait_for()
    assert tab.text(".saved") == "7 labels saved in l.csv"

    with serving(*LABEL) as address:
        tab = open_tab(address)
        tab.press("ArrowLeft")
        assert tab.row() == rows[-1]
        tab.answer(TRUTH, 3)
        tab.settle()
        assert (tab.text(".saved"), dot_colours(tab)) == ("9 labels saved in l.csv", 3)
        for key in ("Tab", "Enter", "ArrowLeft", "Tab", "3", "0", "Enter"):  # 90%, by 30 rows
            tab.page.keyboard.press(key)
        tab.page.get_by_text("Audit: 1 of 30").wait_for()
        tab.answer(TRUTH, 12)
        assert tab.page.locator(".chance, .choice[aria-current=true]").count() == 0
        assert dot_colours(tab) == 1

    with serving(*LABEL) as address:
        tab = open_tab(address)
        tab.answer(TRUTH, 18)
        assert "at least 90% right" in tab.text(".subject")
        tab.page.keyboard.press("Enter")
        tab.page.get_by_text("Wrote l-classified.csv and l-model.lv").wait_for()
    assert column("prediction", "l-classified.csv") == TRUTH
    assert [cell.lower() for cell in column("accepted", "l-classified.csv")].count("true") > 30
    assert len(column("label", "l.csv")) == 9


def test_markup_stays_text_and_a_picture_shows(open_tab):
    markup = "<img src=x onerror='throw 1'> </script> <b>so &amp; on</b>"
    Image.new("RGB", (30, 20), "red").save("red.png")
    content = extended("<u>text</u>", [f"{markup} {row}" for row in range(60)])
    write([[*row, "red.png" if at else "<u>file</u>"] for at, row in enumerate(content)])
    with serving(*LABEL) as address:
        tab = open_tab(address, color_scheme="dark")
        assert tab.text("blockquote") == f"{markup} {tab.row()}"
        tab.choose(markup)
        tab.settle()
        assert markup in tab.text(".choices")
        assert markup in tab.text(".classes")
        tab.page.locator(".plane").focus()
        tab.page.wait_for_function(
            "() => document.querySelector('.subject img')?.naturalWidth === 30"
        )
        assert tab.page.locator("img[src=x], u, body script, .name b").count() == 0
    assert column("label", "l.csv") == [markup]


def test_the_map_two_tabs_and_a_stranger(open_tab):
    points = np.random.default_rng(0).normal(0, 0.1, (60, 2)) + [[-5, 0], [0, 0], [5, 0]] * 20
    write(
        [["x", "y", "label"], *([*xy, row[5]] for xy, row in zip(points, cells()[1:], strict=True))]
    )
    with serving(*LABEL, "--scale", "none") as address:
        stranger = open_tab(address.rsplit("/", 2)[0])
        assert "Open the whole address" in stranger.text("body")

        one, other = open_tab(address), open_tab(address)
        row = other.row()
        assert one.answer(TRUTH, 1) == [row]
        other.page.keyboard.type("dog\n")
        other.page.get_by_text(f'Another tab labeled this row "{TRUTH[row]}"').wait_for()
        one.page.reload()
        one.press("ArrowLeft")
        assert column("label", "l.csv") == []

        one.settle()
        box, mouse = one.page.locator(".plane").bounding_box(), one.page.mouse
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        mouse.move(x, y)
        assert CLASSES[1] in one.page.locator(".glimpse:visible").inner_text()
        with one.page.expect_response("**/open"):
            mouse.click(x, y)
        one.page.locator(".subject h2", has_not_text="suggested").wait_for()
        assert TRUTH[one.row()] == CLASSES[1]

        mouse.move(x - 90, y - 90)
        mouse.down()
        for dx, dy in [(90, -90), (90, 90), (-90, 90)]:
            mouse.move(x + dx, y + dy)
        mouse.up()
        assert one.text(".subject h2") == "20 rows in the lasso"
        one.page.keyboard.type("t ce\n")
        one.page.get_by_text("17 labels saved").wait_for()

        one.page.get_by_text("Finish…").click()
        one.page.keyboard.press("Enter")
        other.page.get_by_text("Audit: 1 of 34").wait_for()
    assert column("levelvote_row", "l.csv") == [str(row + 1) for row in range(10, 60, 3)]
    assert set(column("label", "l.csv")) == {"T cell"}
