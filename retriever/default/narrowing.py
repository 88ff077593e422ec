"""Step 2: orders the gathered names by what the searches said of them, to keep a few dozen."""

from collections.abc import Sequence

import numpy as np

from pivotlink.alignment.runtime import start_session
from pivotlink.indexer.catalogue.catalogue import CATEGORY_KIND, LABEL_ROLE, LENT_ROLE, Catalogue
from pivotlink.retriever.default.gathering import NAME_SIGNALS, Gathered
from pivotlink.textio.arrays import places_in_runs
from pivotlink.textio.shipped import shipped_model

NARROWING = "retriever/default/data/narrowing.onnx"
STANDING = ("prominence", "aliases", "is label", "is own name", "is not category", "words")
MENTION = ("slots", "mention's terms length", "latin", "most prominence", "size")
COLUMNS = (*NAME_SIGNALS, *STANDING, *MENTION, "best meaning", "best terms", "best spelling")

# Among millions of names, many more come close.
_FINALISTS, _FINALISTS_AMONG_MILLIONS = 32, 64
_NAMES_OF_AN_ENTITY = 2
_STANDING_COLUMNS = slice(len(NAME_SIGNALS), len(NAME_SIGNALS) + len(STANDING))


class Narrower:
    def __init__(self) -> None:
        self._network = start_session(shipped_model(NARROWING))

    def scores(self, tables: Sequence[np.ndarray]) -> list[np.ndarray]:
        (flat,) = self._network.run(None, {"names": np.concatenate(tables)})
        return np.split(flat.round(3), np.cumsum([len(table) for table in tables[:-1]], dtype=int))


def describe(catalogue: Catalogue, most_prominence: float, found: Gathered) -> np.ndarray:
    """Return [names, COLUMNS]. Nothing depends on letter case, a description or a QID."""
    names, mention = found.names, found.read.mention
    table = np.empty((len(names), len(COLUMNS)), np.float32)
    table[:, : len(NAME_SIGNALS)] = found.signals
    table[:, _STANDING_COLUMNS] = _standing(catalogue, names)
    table[:, _STANDING_COLUMNS.stop :] = [
        np.log(len(mention.slots)),
        np.log1p(np.linalg.norm(found.read.vectors.terms[-1])),
        "".join(mention.forms).isascii(),
        most_prominence / 12,
        np.log1p(found.scope_size) / 12,
        *found.signals[:, :3].max(axis=0, initial=0),
    ]
    return table


def finalists(entities: np.ndarray, scores: np.ndarray, scope_size: int) -> np.ndarray:
    """Return the places of the best names, with few enough of each entity to leave room."""
    order = np.argsort(-scores, kind="stable")
    grouped = np.argsort(entities[order], kind="stable")
    nth = np.empty(len(order), np.int64)
    nth[grouped] = places_in_runs(np.unique(entities, return_counts=True)[1])
    count = _FINALISTS if scope_size < 1_000_000 else _FINALISTS_AMONG_MILLIONS
    return order[nth < _NAMES_OF_AN_ENTITY][:count]


def with_twins(
    catalogue: Catalogue, found: Gathered, described: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Let one finalist stand for all that are written and known alike, so that they tie.

    Return the places of the finalists and of their twins that found no room, and each one's row
    among the finalists.
    """
    is_left_out = found.exact
    is_left_out[kept] = False
    places = np.append(kept, np.flatnonzero(is_left_out))
    standings = map(bytes, described[places, _STANDING_COLUMNS])
    firsts: dict[tuple[str, bytes], int] = {}
    looks = zip(catalogue.texts(found.names[places]), standings, strict=True)
    sources = np.array([firsts.setdefault(look, row) for row, look in enumerate(looks)])
    return places[sources < len(kept)], sources[sources < len(kept)]


def _standing(catalogue: Catalogue, names: np.ndarray) -> np.ndarray:
    entities, roles = catalogue.name_entities[names], catalogue.name_roles[names]
    columns = [
        catalogue.prominence[entities] / 6,
        np.log1p(catalogue.alias_counts[entities]) / 3,
        roles == LABEL_ROLE,
        roles != LENT_ROLE,
        catalogue.kinds[entities] != CATEGORY_KIND,
        np.log(catalogue.before_bracket[names]),
    ]
    return np.array(columns).T
