"""Take docs/figures/page.png in Chromium: python -m docs.make_screenshot

The digits are scikit-learn's copy of Alpaydin and Kaynak's, and a script gives their true labels.
"""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_digits

from tests.browsing import Tab, chromium, serving

FIGURE = Path(__file__).resolve().parent / "figures" / "page.png"
TRUTH = [str(digit) for digit in load_digits().target]

with (
    TemporaryDirectory() as folder,
    chdir(folder),
    serving("demo", "--page") as address,
    chromium() as browser,
):
    tab = Tab.open(browser, address, device_scale_factor=1.5)
    for _ in range(20):
        tab.answer(TRUTH, 1)
        tab.settle()
    tab.page.wait_for_timeout(1000)  # for the colours to fade in
    tab.page.screenshot(path=FIGURE)
