"""A tree of plain values and arrays, as a zip of `manifest.json` and `.npy` files."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from levelvote._runtime.chunks import chunks

_NARROW_TYPES = tuple(map(np.dtype, ("i1", "u1", "i2", "u2", "f2", "i4", "u4", "f4")))


def write_archive(path: Path, tree: dict[str, Any]) -> None:
    """Each array is stored under its place in the tree, in the narrowest type that is exact."""

    def pack(node: Any, place: str) -> Any:
        if isinstance(node, dict):
            return {key: pack(value, f"{place}{key}.") for key, value in node.items()}
        if isinstance(node, list):
            return [pack(value, f"{place}{number}.") for number, value in enumerate(node)]
        if not isinstance(node, np.ndarray):
            return node
        with archive.open(f"{place}npy", "w", force_zip64=True) as entry:
            np.save(entry, _narrowed(node), allow_pickle=False)
        return {"kind": "array", "file": f"{place}npy", "dtype": node.dtype.str}

    with zipfile.ZipFile(path, "w") as archive:
        manifest = json.dumps(pack(tree, ""), indent=1)
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest)


class Archive:
    """An opened file. It never unpacks to much more than its own `size`."""

    def __init__(self, file: BinaryIO) -> None:
        self._zip, self.size = zipfile.ZipFile(file), os.fstat(file.fileno()).st_size
        if sum(entry.file_size for entry in self._zip.infolist()) > self.size:
            raise ValueError("its entries are compressed")
        self.manifest = json.loads(self._zip.read("manifest.json"))

    def array(self, name: str) -> NDArray[Any]:
        """One entry, as it is stored."""
        with self._zip.open(name) as entry:
            array = np.lib.format.read_array(entry, allow_pickle=False)
            if entry.read(1):  # the checksum is tested at the end
                raise ValueError(f"{name} is too long")
        return array

    def unpack(self, node: Any) -> Any:
        """A part of the manifest, with the arrays in their places."""
        if isinstance(node, list):
            return list(map(self.unpack, node))
        if not isinstance(node, dict):
            return node
        if node.get("kind") != "array":
            return {key: self.unpack(value) for key, value in node.items()}
        array, dtype = self.array(node["file"]), np.dtype(node["dtype"])
        return array.astype(dtype, copy=False) if dtype.kind in "iuf" else array


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "iuf":
        return array
    flat = array.reshape(-1)
    parts = [slice(64), *chunks(len(flat), 1)]
    with np.errstate(all="ignore"):
        for dtype in _NARROW_TYPES:
            copies = ((flat[part], flat[part].astype(dtype)) for part in parts)
            is_exact = (np.array_equal(*pair, equal_nan=dtype.kind == "f") for pair in copies)
            if dtype.itemsize < array.itemsize and all(is_exact):
                return array.astype(dtype)
    return array
