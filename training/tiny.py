"""A slice of the data folder, on which every recipe runs in seconds."""

import json
import re
from itertools import islice
from pathlib import Path

from xopen import xopen

from pivotlink.textio.files import read_lines

_LINES = {
    "names/*.train.tsv.gz": 60,
    "names/*.dev.jsonl": 3,
    "documents/*.jsonl": 4,
    "qald/*.jsonl": 4,
    "catalogues/*/*train.tsv.gz": 100,
    "catalogues/*/dev.tsv": 10,
    "catalogues/words/*-english.tsv.gz": 100,
    "catalogues/words/legal-forms.tsv.gz": 100,
    "tables/*.train.jsonl.gz": 1,
}
_OTHER_ROWS = 50
_MARKED = re.compile(r"\|([^|]+?)\|[A-Z]+\]\]")
TINY_DOCUMENTS = 4  # of each file in `training/data/documents`


def write_slice(data: Path, target: Path) -> Path:
    """Write each file's first lines, and catalogues that have what those lines name."""
    ids: set[str] = set()
    for pattern, count in _LINES.items():
        for file in data.glob(pattern):
            lines = list(islice(read_lines(file), count))
            _write(target / file.relative_to(data), lines)
            if "qald" not in pattern:
                ids.update(gold for line in lines[:12] for gold in _golds(line))
    for file in Path(__file__).parent.glob("data/documents/*.tsv"):
        for line in islice(read_lines(file), TINY_DOCUMENTS):
            ids.update(f"dbr:{title}" for title in _MARKED.findall(line))
    rows = [f"{id_}\t{id_[4:].replace('_', ' ')}\t1\n" for id_ in sorted(ids) if id_[:4] == "dbr:"]
    _write(target / "kb" / "entities.tsv.xz", ["id\tlabel\tpopularity\n", *rows])
    for file in data.glob("catalogues/*/catalogue.tsv.gz"):
        sliced = target / file.relative_to(data)
        asked = [*sliced.parent.glob("dev.tsv"), *sliced.parent.glob("train.tsv.gz")]
        wanted = {gold for one in asked for line in read_lines(one) for gold in _golds(line)}
        lines = enumerate(read_lines(file))
        _write(
            sliced, [row for n, row in lines if n <= _OTHER_ROWS or row.split("\t")[0] in wanted]
        )
    return target


def _golds(line: str) -> list[str]:
    if not line.startswith("{"):
        return [line.rstrip("\n").split("\t")[-1]]
    record = json.loads(line)
    if "rows" in record:
        return [gold for row in record["gold"] for gold in row if gold]
    return [one["gold"] for one in [record, *record.get("mentions", [])] if one.get("gold")]


def _write(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "wb", threads=0) as file:  # writes no time stamp, so the hashes hold
        file.write("".join(lines).encode())
