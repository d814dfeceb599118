import doctest
import importlib
import pkgutil

import pytest

import levelvote

NAMES = [it.name for it in pkgutil.walk_packages(levelvote.__path__, "levelvote.")]
MODULES = [importlib.import_module(name) for name in NAMES if not name.endswith("__main__")]
EXAMPLES = [it for module in MODULES for it in doctest.DocTestFinder().find(module) if it.examples]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_the_example_gives_what_it_shows(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0
