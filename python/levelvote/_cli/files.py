"""Opening the files to read, and guarding them against the files to write."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from levelvote._cli.binary import ArrayTable, ParquetTable, read_feather, read_json_lines
from levelvote._cli.delimited import DelimitedTable
from levelvote._cli.options import Dialect
from levelvote._cli.table import EXPORT, Table

PARQUET, WORKBOOK = (".parquet", ".pq"), (".xlsx",)

_READERS: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys(PARQUET, ParquetTable),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), read_feather),
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz"), read_json_lines),
    ".npy": ArrayTable,
}
# How files start that someone may take for a text table.
_OTHER_KINDS = {
    rb"PK\x03\x04": "a zip archive, such as an .xlsx, .ods or .npz file",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file, such as .xls",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file",
    rb"PAR1\x15": "a Parquet file",
    rb"ARROW1\0": "a Feather file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file, such as .h5ad",
    rb"FCS\d\.\d  ": "an FCS file",
    rb"(?s)LASF.{0,20}[\0-\2]": "a LAS point cloud",
    rb"SQLite format": "an SQLite database",
    rb"\x80[\2-\5]": "a Python pickle",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "an image",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "an HTML or XML document",
    rb'\s*(\[\s*)?\{\s*"': "a JSON document",
}


def open_table(path: Path, dialect: Dialect) -> Table:
    """The table in a file, by its extension. A file with any other extension is text."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}. Name a table that is saved on this computer.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty. Export it again.")
    name = path.name.lower()
    for suffix, reader in _READERS.items():
        if name.endswith(suffix):
            return reader(path)
    if name.endswith((*WORKBOOK, ".xlsm")):
        from levelvote._cli.workbook import WorkbookTable

        return WorkbookTable(path, dialect)
    with path.open("rb") as file:
        start = b"" if name.endswith(".gz") else file.read(64)
    for signature, kind in _OTHER_KINDS.items():
        if re.match(signature, start):
            raise ValueError(f"{path} is {kind}. Give it the right extension, or {EXPORT}")
    if name.endswith((".xls", ".ods", ".fcs", ".h5ad", ".las", ".laz", ".npz", ".json", ".rds")):
        raise ValueError(f"{path} cannot be read: {EXPORT}")
    return DelimitedTable(path, dialect)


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
        if target.exists() and not os.access(target, os.W_OK):
            raise ValueError(f"Cannot write {target}: it is read-only. Choose another name.")
        try:
            TemporaryFile(dir=target.resolve().parent).close()
        except OSError as error:
            raise ValueError(
                f"Cannot write {target}: {error.strerror}. Choose another folder."
            ) from error
        others.append((target, "also writes"))


def check_suffix(target: Path | None, suffixes: Collection[str]) -> None:
    """Refuse a target whose extension names no format that we write."""
    if target is not None and target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot tell the format of {target}. End it in {', '.join(suffixes)}.")


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
