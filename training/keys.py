"""Hashes of files, and of the code that a recipe runs."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from training.step import ROOT


def value_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_hashes(folder: Path, patterns: Iterable[str]) -> dict[str, str]:
    """Return the SHA-256 of each matching file, by its path in `folder`."""
    found = sorted({file for pattern in patterns for file in folder.glob(pattern)})
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in found
    }


def code_files(module: str) -> list[str]:
    """Return the files of a module and of all ours that it imports, directly or not."""
    found: set[str] = set()
    waiting = [module]
    while waiting:
        if (file := _file_of(waiting.pop())) and file not in found:
            found.add(file)
            waiting += _imports(file)
    return sorted(found)


@cache
def _file_of(module: str) -> str | None:
    package, *inner = module.split(".")
    for home in {"pivotlink": ["app", "."], "training": ["training"]}.get(package, []):
        path = Path(home, *inner)
        for file in (Path(f"{path}.py"), path / "__init__.py"):
            if (ROOT / file).is_file():
                return file.as_posix()
    return None


@cache
def _imports(file: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse((ROOT / file).read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
