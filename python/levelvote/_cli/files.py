"""Opening the files to read, and guarding them against the files to write."""

from collections.abc import Collection, Sequence
from pathlib import Path

from levelvote._cli.delimited import DelimitedTable
from levelvote._cli.options import Dialect
from levelvote._cli.table import ArrayTable, ParquetTable, Table

PARQUET = (".parquet", ".pq")


def open_table(path: Path, dialect: Dialect) -> Table:
    """The table in a file, by its extension. All but Parquet and .npy are text."""
    suffix = path.suffix.lower()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}. Name a table that is saved on this computer.")
    if suffix in (".xlsx", ".xls", ".ods", ".fcs", ".h5ad", ".las", ".laz", ".npz", ".json"):
        raise ValueError(f"{path} cannot be read. Export it as CSV, TSV, .parquet or .npy.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty. Export it again.")
    if suffix in PARQUET:
        return ParquetTable(path)
    return ArrayTable(path) if suffix == ".npy" else DelimitedTable(path, dialect)


def check_targets(targets: Sequence[Path | None], sources: Sequence[Path]) -> None:
    """Refuse, before any work is done, a target that is not free to be replaced."""
    others = [(source, "reads") for source in sources]
    for target in filter(None, targets):
        for other, use in others:
            if _same_file(target, other):
                raise ValueError(
                    f"Writing {target} would replace {other}, which this command {use}. "
                    "Choose another name."
                )
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} is not a regular file. Name a file to write.")
        if not target.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {target}: its folder does not exist. Make it first.")
        others.append((target, "also writes"))


def check_suffix(target: Path | None, suffixes: Collection[str]) -> None:
    """Refuse a target whose extension names no format that we write."""
    if target is not None and target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot tell the format of {target}. End it in {', '.join(suffixes)}.")


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
