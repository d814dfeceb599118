"""The package's folders import in one direction, the one that CONTRIBUTING.md gives."""

import ast
import re
from pathlib import Path

import levelvote

PACKAGE = Path(levelvote.__file__).parent
MAP = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
LAYERS = [
    re.findall(r"`(\w+)(?:\.py)?`", line.split("|")[1])
    for line in MAP.split("## The Python package")[1].split("\n## ")[0].splitlines()
    if line.startswith("| `")
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
FILES = [path for path in PACKAGE.rglob("*.py") if not path.match("levelvote/__*__.py")]


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_the_map_names_every_part():
    assert {*map(part_of, FILES), "_core"} == RANK.keys()


def test_each_part_imports_only_those_above_it():
    backwards = [
        (path.name, node.module)
        for path in FILES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("levelvote.")
        if (other := node.module.split(".")[1]) != part_of(path)
        if RANK[other] >= RANK[part_of(path)]
    ]
    assert backwards == []
