"""The examples of the README and the manual run."""

import re
import shlex
from contextlib import contextmanager, nullcontext
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from command import run
from recipe_files import BY_PAGE

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    """The fenced blocks, each after as many blank lines as put it on its own line numbers."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def commands(page):
    """The arguments of each `levelvote` line, on a page that has files to run them on."""
    lines = "".join(blocks(page, "sh")).splitlines() if page.name in BY_PAGE else []
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("levelvote ")]


@pytest.mark.usefixtures("in_scratch_folder")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or commands(p)], ids=lambda page: page.name
)
def test_the_examples_run(page):
    namespace = {"__name__": "__main__"}
    plt.switch_backend("agg")
    files = contextmanager(BY_PAGE[page.name])(namespace) if page.name in BY_PAGE else nullcontext()
    with files as fill_in:
        for block in blocks(page, "python"):
            exec(compile(block, str(page), "exec"), namespace)
        for arguments in commands(page):
            run(*arguments)
            if arguments[0] in ("suggest", "audit"):
                fill_in(arguments[-1])
    plt.close("all")


@pytest.mark.usefixtures("in_scratch_folder")
def test_the_point_cloud_recipe_takes_only_the_reader_s_labels_from_its_own_output():
    laspy = pytest.importorskip("laspy")
    page, names = ROOT / "docs/recipe-point-cloud.md", {}
    with contextmanager(BY_PAGE[page.name])(names):
        exec("".join(blocks(page, "python")), names)
        labeled, cloud = names["labeled"], laspy.read("classified.las")
        corrected = labeled.argmin()
        cloud.classification[corrected], labeled[corrected] = 9, True
        cloud.write("tile.las")
        exec("".join(blocks(page, "python")), names)
    assert (names["labeled"] == labeled).all()
    assert laspy.read("classified.las").classification[corrected] == 9


def test_each_page_that_has_files_exists():
    assert set(BY_PAGE) <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^#):]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
