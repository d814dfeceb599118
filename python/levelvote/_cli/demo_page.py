"""`levelvote demo --page`: the real `label`, on scikit-learn's handwritten digits."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from levelvote._cli.label import label
from levelvote._cli.options import Job, Method, Scale, Serving
from levelvote._cli.terminal import say
from levelvote._storage.files import replacing

_FOLDER = Path("levelvote-demo")


def demo_page(serving: Serving) -> None:
    """Label the digits, in a folder that a later run resumes from."""
    table = _FOLDER / "digits.csv"
    if not table.exists():
        _write_digits(table)
    say(f"1,797 handwritten digits without their labels, in {table}.", "")
    label(Job(table, method=Method(scale=Scale.none)), _FOLDER / "labels.csv", None, None, serving)


def _write_digits(table: Path) -> None:
    (table.parent / "pictures").mkdir(parents=True, exist_ok=True)
    with replacing(table) as draft, draft.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["picture", *(f"pixel_{at}" for at in range(64))])
        for number, ink in enumerate(load_digits().images.astype(np.uint8), start=1):
            name = f"pictures/{number}.png"
            small = Image.fromarray(255 - 15 * np.pad(ink, 1))
            small.resize((50, 50), Image.Resampling.BICUBIC).save(table.parent / name)
            writer.writerow([name, *ink.ravel()])
