"""Time the page in Chromium, from a key to the next row and to the recoloured map.

python -m benches.page                              on 10^6 x 8, in 10 classes
python -m benches.page FILE.npz --metric cosine     on its X and y, with options of `label`
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import make_blobs

from tests.browsing import Tab, chromium, serving

KEYS = 8

# Each time ends with the frame that shows the change.
WATCH = """() => {
    window.times = { row: [], vote: [] };
    let pressed;
    addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
    const note = ({ attributeName, oldValue, target }) => {
        if (target.getAttribute(attributeName) === oldValue) return;
        const [list, start] = [times[attributeName.slice(5)], pressed];
        requestAnimationFrame(() => setTimeout(() => list.push(performance.now() - start)));
    };
    const attributeFilter = ["data-row", "data-vote"];
    new MutationObserver((changes) => changes.forEach(note))
        .observe(document.body, { subtree: true, attributeFilter, attributeOldValue: true });
}"""
FRAMES = """() => {
    window.stamps = [];
    const note = () => stamps.push(performance.now()) && requestAnimationFrame(note);
    note();
}"""


def prepare(folder: Path, source: str | None) -> tuple[list[Path | str], list[str]]:
    """The command's arguments for a table with two labels of each class, and each row's class."""
    if source is None:
        X, y = make_blobs(10**6, n_features=8, centers=10, cluster_std=3, random_state=0)
    else:
        with np.load(source) as file:
            X, y = file["X"], file["y"]
    truth = [f"class {code}" for code in y]
    rows = np.concatenate([np.flatnonzero(y == code)[:2] for code in np.unique(y)])
    np.save(table := folder / "table.npy", X.astype(np.float32))
    lines = ["levelvote_row,label", *(f"{row + 1},{truth[row]}" for row in rows)]
    (labels := folder / "labels.csv").write_text("\n".join(lines))
    return ["label", table, "-o", labels], truth


def measure(tab: Tab, truth: list[str]) -> None:
    """Label some rows with a pause after each, and then some while the model is still voting."""
    tab.page.evaluate(WATCH)
    for count in range(1, KEYS + 1):
        tab.answer(truth, 1)
        tab.page.wait_for_function(f"() => times.vote.length >= {count}")
        tab.settle()
    calm = tab.page.evaluate("times")
    tab.answer(truth, KEYS)
    tab.settle()
    hurried = tab.page.evaluate("times.row")[KEYS:]
    for name, times in [("next row", calm["row"]), ("in a vote", hurried), ("map", calm["vote"])]:
        print(f"{name}: median {np.median(times):.0f} ms, longest {max(times):.0f} ms")


def measure_zoom(tab: Tab) -> None:
    """The time between frames while the map zooms, and the longest, in which it is drawn anew."""
    tab.page.evaluate(FRAMES)
    tab.page.locator(".plane").hover()
    for _ in range(20):
        tab.page.mouse.wheel(0, -10)
    tab.page.wait_for_timeout(500)
    frames = np.diff(tab.page.evaluate("stamps"))
    print(f"frames of a zoom: median {np.median(frames):.0f} ms, longest {frames.max():.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chromium() as browser:
        arguments, truth = prepare(Path(folder), sys.argv[1] if sys.argv[1:] else None)
        with serving(*arguments, *sys.argv[2:]) as address:
            tab = Tab.open(browser, address)
            tab.page.set_default_timeout(300_000)
            tab.settle()
            measure(tab, truth)
            measure_zoom(tab)
