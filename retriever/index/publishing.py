"""What each client of an index on a server keeps: about 500 MB, however large the catalogue."""

import json
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from pivotlink.alignment.neighbours import packed, write_packed
from pivotlink.indexer.catalogue.arrow_tables import map_table, write_table
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.publishing import Share, publish_catalogue
from pivotlink.indexer.engines.disk import link
from pivotlink.indexer.engines.generation import Draft
from pivotlink.indexer.engines.remote import KEPT_FILES
from pivotlink.retriever.index.defaults import ALL, NAME_VECTORS, WORD_VECTORS
from pivotlink.retriever.index.vectors import SOUNDS_FILE, SPELLING_FILE, Reach

_LIMITS_FILE = "limits.json"
# These are searched by their compressed vectors alone, at about 35 bytes each.
_NAMES_BY_TERMS, _WORDS_BY_SPELLING = 6_300_000, 1_600_000
# So many of those take as much room as the rows of the default budgets' names and words.
_WORTH_THE_ROWS = 2_700_000

_OF_NAMES = ("meaning_rows",)
_OF_WORDS = ("word_spellings", "word_scales", "word_terms", "term_scales")
_WITHIN_BUDGETS = (
    *(SPELLING_FILE, "encoded_names.npy", "word_hubness.npy"),
    *("word_meanings.npy", "name_meanings.npy"),
)


class Limits(NamedTuple):
    """How many words and names a client keeps the rows of, and how many it searches."""

    words: int
    names: int
    reach: Reach


def limits_for(name_count: int, budgets: dict[str, int]) -> Limits:
    """The room that a smaller catalogue leaves unused goes to more of its rows."""
    stretch = 1 + max(_NAMES_BY_TERMS - name_count, 0) / _WORTH_THE_ROWS
    words = max(int(stretch * WORD_VECTORS), budgets["words"])
    names = max(int(stretch * NAME_VECTORS), budgets["names"])
    reach = Reach(max(_WORDS_BY_SPELLING, words), names, max(_NAMES_BY_TERMS, names))
    return Limits(words, names, reach)


def read_limits(kept: Path) -> Limits:
    words, names, reach = json.loads((kept / _LIMITS_FILE).read_bytes())
    return Limits(words, names, Reach(*reach))


def write_for_clients(draft: Draft, budgets: dict[str, int], base: CatalogueFiles | None) -> None:
    """Divide the draft's files, unless it is for a folder. It may extend a `base`."""
    if (remote := draft.remote) is None:
        return
    catalogue = CatalogueFiles(draft.folder, base.folder if base else None)
    old = base.folder.with_name(KEPT_FILES) if base else None
    limits = read_limits(old) if old else limits_for(len(catalogue.name_entities), budgets)
    (kept := remote.kept).mkdir()
    (kept / _LIMITS_FILE).write_text(json.dumps(limits), "ascii")
    shares = Share(limits.names, _OF_NAMES), Share(limits.words, _OF_WORDS)
    publish_catalogue(remote, catalogue, base, *shares, ["consonants"])

    for name in _WITHIN_BUDGETS:
        is_new = (draft.folder / name).exists()
        link((old if old and not is_new else draft.folder) / name, kept / name)
    counts = {"word_meanings": ALL, "name_meanings": ALL} | limits.reach._asdict()
    for name, count in ((f"{name}.faiss", count) for name, count in counts.items()):
        if old:
            link(packed(old / name), packed(kept / name))
        else:
            write_packed(draft.folder / name, kept / name, count)
    sounds = map_table(draft.folder / SOUNDS_FILE)[: limits.words]
    write_table(kept / SOUNDS_FILE, pa.table(sounds.to_pydict()))
