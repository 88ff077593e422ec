"""Imports go one way. Those inside functions, and those for type checking alone, count too."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "textio": set(),
    "indexer": {"textio"},
    "alignment": {"textio"},
    "retriever": {"textio", "indexer", "alignment"},
    "linker": {"textio", "indexer", "alignment", "retriever"},
}
FILES = {
    ("pivotlink", *file.relative_to(ROOT).with_suffix("").parts[folder == "app" :]): file
    for folder in ("app", *MAY_IMPORT)
    for file in (ROOT / folder).rglob("*.py")
}


def imported_names(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_of(parts):
    found = (module for module in (parts, (*parts, "__init__")) if module in FILES)
    return next(found, None) or module_of(parts[:-1])


@pytest.fixture(scope="module")
def imports():
    return {
        (module, module_of(tuple(name.split("."))))
        for module, file in FILES.items()
        for name in imported_names(file)
        if name.partition(".")[0] == "pivotlink"
    }


def circle_in(imports):
    """An import joins the two siblings where its ends' paths part, be they modules or packages.

    So a circle of modules shows too, in the nearest package that holds them all.
    """
    needs = defaultdict(set)
    for source, target in imports:
        if source != target:
            depth = next(n for n in range(1, len(source) + 1) if source[:n] != target[:n])
            needs[".".join(source[:depth])].add(".".join(target[:depth]))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return error.args[1]
    return []


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(imports, layer):
    assert {target[1] for source, target in imports if source[1] == layer} - {layer} == MAY_IMPORT[
        layer
    ]


def test_no_modules_or_packages_import_each_other_in_a_circle(imports):
    assert circle_in(imports) == []


@pytest.mark.parametrize(
    ("source", "target"),
    [("runs.outcome", "api"), ("linker.documents", "linker.features")],
)
def test_an_import_that_closed_a_circle_would_be_found(imports, source, target):
    added = tuple(module_of(("pivotlink", *name.split("."))) for name in (source, target))
    assert circle_in(imports | {added})
