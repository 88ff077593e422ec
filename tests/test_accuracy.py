"""Floors on fixed slices of the dev sets, a little under what the shipped models reach.

Raise a floor when a model gains. `pytest -s` prints the measured values.
"""

import json
from urllib.parse import unquote

import pytest

from pivotlink import Linker
from training.documents import records
from training.splits import read_rows


def check(measured, floors):
    print({name: round(measured[name], 3) for name in floors})
    assert {name: measured[name] for name, least in floors.items() if measured[name] < least} == {}


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def index_of(labels, folder):
    rows = (f"{id_}\t{label}" for id_, label in sorted(labels.items()))
    return Linker.build(write_lines(folder / "labels.tsv", ["id\tlabel", *rows]), folder / "index")


def titles_of(ids):
    return {id_: unquote(id_.partition(":")[2]).replace("_", " ") for id_ in ids}


def link_scores(linker, rows):
    """The share of listed rows whose best candidate is right, and the default links' scores."""
    links = linker.link_names([row["mention"] for row in rows], runners_up=1)
    best = [link.entity or next((one.id for one in link.runners_up), None) for link in links]
    golds = [row["gold"] for row in rows]
    right = [link.entity == gold for link, gold in zip(links, golds, strict=True) if link.entity]
    listed = sum(map(bool, golds))
    return {
        "top-1": sum(id_ == gold for id_, gold in zip(best, golds, strict=True)) / listed,
        "precision": sum(right) / max(len(right), 1),
        "F1": 2 * sum(right) / (len(right) + listed),
    }


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("shop", {"top-1": 0.81, "precision": 0.90, "F1": 0.80}),
        ("procurement", {"top-1": 0.90, "precision": 0.95, "F1": 0.85}),
    ],
)
def test_real_catalogues(name, floors, shared_data, tmp_path):
    folder = shared_data / "catalogues" / name
    rows, entities = read_rows(folder / "dev.tsv")[:200], read_rows(folder / "catalogue.tsv.gz")
    kept = {row["gold"] for row in rows} | {entity["id"] for entity in entities[::12]}
    labels = {entity["id"]: entity["label"] for entity in entities if entity["id"] in kept}
    check(link_scores(index_of(labels, tmp_path), rows), floors)


def test_titles(shared_data, tmp_path):
    languages = [records([file]) for file in sorted(shared_data.glob("names/*.dev.jsonl"))]
    labels = titles_of(row["gold"] for rows in languages for row in rows[5:80])
    asked = [row for rows in languages for row in rows[:20]]
    rows = [row if row["gold"] in labels else row | {"gold": ""} for row in asked]
    floors = {"top-1": 0.84, "precision": 0.96, "F1": 0.82}
    check(link_scores(index_of(labels, tmp_path), rows), floors)


def test_documents(shared_data, tmp_path):
    counts = {"mintaka.en": 50, "indiclink.hi": 15, "news100.de": 3, "nerel.ru": 2}
    files = {name: records([shared_data / "documents" / f"{name}.dev.jsonl"]) for name in counts}
    asked = [row for name, count in counts.items() for row in files[name][:count]]
    known = [row for name, count in counts.items() for row in files[name][: 4 * count]]
    labels = titles_of(one["gold"] for row in known for one in row["mentions"] if one.get("gold"))
    source = write_lines(tmp_path / "asked.jsonl", map(json.dumps, asked))
    floors = {"accuracy": 0.83, "F1": 0.74, "type accuracy": 0.95}
    check(index_of(labels, tmp_path).evaluate(source)["linking_all"], floors)
