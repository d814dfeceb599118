"""Measure levelvote with its defaults, beside the peers on the same draws of labels.

python -m benches.accuracy real --data DIR                   # or shapes, full, plenty, keel
python -m benches.accuracy real --data DIR --store s.json    # keep the scores for next time
python -m benches.accuracy real --data DIR --run level-set no-vote
python -m benches.accuracy tables --data DIR --run forest    # or embeddings; peers to run too
python -m benches.accuracy calibration --data DIR
"""

import argparse
import warnings
from pathlib import Path

from benches.accuracy import (
    ablation,
    audit,
    batches,
    confidence,
    level_set,
    mixed,
    review,
    suggest,
    suites,
    texts,
    traps,
    vote,
)
from benches.accuracy.report import show
from benches.tasks import SUITES

MEASUREMENTS = {
    "calibration": confidence.calibration,
    "banking77": mixed.banking77,
    "random-categories": mixed.random_categories,
    "unseen": confidence.unseen,
    "rare": confidence.rare,
    "approximate": confidence.approximate,
    "coverage": level_set.coverage,
    "batches": batches.real,
    "batch-effects": batches.made_up,
    "class-names": texts.class_names,
    "together": batches.together,
    "carry-over": batches.carry_over,
    "vote": vote.coverage,
    "new-class": vote.new_class,
    "out-of-scope": vote.out_of_scope,
}
ON_A_SUITE = {
    "ablation": ablation.measure,
    "label-check": review.label_check,
    "shares": review.shares,
    "audit": audit.validity,
    "audit-peers": audit.peers,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "job",
        choices=[
            *SUITES,
            *mixed.REGIMES_OF,
            *MEASUREMENTS,
            *ON_A_SUITE,
            "suggest",
            "suggest-embeddings",
            "text-models",
            "traps",
        ],
    )
    parser.add_argument("--data", type=Path, help="the folder of the .npz files")
    parser.add_argument("--run", nargs="+", help="only these methods, for a suite or for suggest")
    parser.add_argument("--suite", choices=review.SETS, default="real", help=f"for {[*ON_A_SUITE]}")
    parser.add_argument("--store", type=Path, help="a JSON file of scores to read and extend")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|graphlearning|scipy")
    if args.job == "traps":
        show(traps.measure())
    elif args.data is None and args.job != "keel":
        parser.error(f"{args.job} needs --data")
    elif args.job in SUITES:
        suites.compare(args.job, args.data, args.run, args.store)
    elif args.job in mixed.REGIMES_OF:
        show(mixed.compare(args.data, args.job, args.run or []))
    elif args.job in ON_A_SUITE:
        show(ON_A_SUITE[args.job](args.data, args.suite))
    elif args.job == "text-models":
        show(texts.models(args.data, args.run))
    elif args.job == "suggest":
        show(suggest.measure(args.data, args.run or list(suggest.METHODS)))
    elif args.job == "suggest-embeddings":
        show(suggest.on_embeddings(args.data, args.run or list(suggest.ON_EMBEDDINGS)))
    else:
        show(MEASUREMENTS[args.job](args.data))


if __name__ == "__main__":
    main()
