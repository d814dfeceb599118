"""Run the simulations, print their tables and draw their figures: python -m benches.theorems"""

import argparse
import time
from importlib import import_module
from pathlib import Path

EXPERIMENTS = ("known_clusters", "estimated_clusters", "offset", "recovery", "outside", "intervals")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--figures", type=Path, default=Path(__file__).parents[2] / "docs/figures")
    options = parser.parse_args()
    options.figures.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        print(f"\n## {name}")
        start = time.process_time()
        figure = import_module(f"{__package__}.{name}").run()
        figure.savefig(options.figures / f"{name}.png", dpi=80)
        print(f"\n{time.process_time() - start:.0f} s of processor time", flush=True)


main()
