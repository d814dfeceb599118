"""Time levelvote beside the fastest peer for each job, on the same rows, in one run.

    python -m benches.speed
    python -m benches.speed dbscan predict --on 1e6x2 3e5x5:float32 --seed 3

Each side runs in a process of its own, on all cores, after a warm-up on a small sample. A peer
that outlasts --patience is stopped, and the speed-up is then a lower bound.
"""

import argparse
from pathlib import Path

from benches.speed.jobs import JOBS
from benches.speed.timing import timed
from benches.speed.work import Work

INPUTS = ("1e6x2", "1e6x3", "2e5x8", "1e5x16", "5e4x32", "2e4x384")


def compare(job: str, name: str, work: Work, patience: float, peers: list[str] | None) -> bool:
    """Print one line, and say whether levelvote reaches the job's goal."""
    best, best_peer = None, ""
    for peer in JOBS[job].peers:
        if peers is None or peer in peers:
            timing = timed(job, peer, work, min(patience, 1.2 * best.seconds) if best else patience)
            if timing and (best is None or timing.seconds < best.seconds):
                best, best_peer = timing, peer
    ours = timed(job, None, work, patience)
    ratio = best.seconds / ours.seconds if best and ours and ours.megabytes else 0.0
    goal = JOBS[job].goal
    print(f"| {job} | {name} | {ratio:.1f}x | {goal}x | {ours} | {best_peer}: {best} |", flush=True)
    return ratio >= goal


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--on", nargs="+", default=INPUTS, help="ROWSxCOLUMNS, or a set in --data")
    parser.add_argument("--data", type=Path, help="a folder of .npz files with X and y")
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=30, help="seconds")
    args = parser.parse_args()
    jobs = args.jobs or [name for name, job in JOBS.items() if job.by_default]
    print(
        "| Job | Input | Speed-up | Goal | levelvote | Fastest peer |", "|---" * 6 + "|", sep="\n"
    )
    met = []
    for name in args.on:
        work = Work.named(name, args.seed, args.data)
        met += [compare(job, name, work, args.patience, args.peers) for job in jobs]
    print(f"{sum(met)} of {len(met)} goals met")
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
