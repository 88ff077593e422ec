import ast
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


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_go_one_way(layer):
    imported = {
        f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
        for file in (ROOT / layer).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    ours = {name.split(".")[1] for name in imported if name.startswith("pivotlink.")}
    assert ours - {layer} == MAY_IMPORT[layer]
