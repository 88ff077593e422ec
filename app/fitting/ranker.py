"""Refits the ranker on a user's corrected tables, labelled documents and mentions."""

from collections.abc import Sequence
from functools import partial

from pivotlink.batch.answering import Answering
from pivotlink.evaluation.labelled import Gold, LabelledDocument
from pivotlink.evaluation.sheets import LabelledTable
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.decisions import CONTEXT, LANG
from pivotlink.linker.documents import Name, in_context
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.ranker import check_free
from pivotlink.linker.ranker_training import NIL, UNKNOWN, Labelled, Support, choices, fit_choices
from pivotlink.linker.session import Session
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log

FEWEST_MENTIONS = 20
# A few dozen mentions should nudge the shipped weights, and thousands replace them.
_PULL = 5.0


def labelled_names(linker: Answering, table: LabelledTable) -> list[tuple[Name, str]]:
    """Return each row as `link` asks it, with its id or "". A mistyped id teaches nothing."""
    golds, queries = table.golds(linker), table.run().queries
    queries.pair_with(linker)
    return [
        (Name(query.name, query.lang, query.context, query.fields).without_blanks(), gold)
        for row, query in queries
        if query and (gold := golds.get(row.line)) is not None
    ]


def decided_names(linker: Answering) -> list[tuple[Name, str]]:
    known, names = linker.fields(), []
    for one in linker.decisions():
        fields = tuple(
            (name, value) for name, value in one.fields.items() if value and name in known
        )
        name = Name(
            one.mention, one.fields.get(LANG) or None, one.fields.get(CONTEXT) or None, fields
        )
        names.append((name, one.id or ""))
    return names


def train_ranker(
    session: Session,
    documents: Sequence[LabelledDocument],
    names: Sequence[tuple[Name, str]],
    output: FilePath,
) -> int:
    check_free(output)
    rows, supports = _as_documents(session, names)
    labelled = rows + numbered(session.catalogue, documents)
    with session.retriever.single_threaded():
        examples = list(choices(session.linker, labelled, supports))
    if len(examples) < FEWEST_MENTIONS:
        raise PivotlinkError(
            f"training needs {FEWEST_MENTIONS} different rows or mentions, each with an id of this "
            f"index or with none; these files have {len(examples)}"
        )
    fit_choices(examples, session.linker.ranker, _PULL).save(output)
    return len(examples)


def _as_documents(
    session: Session, names: Sequence[tuple[Name, str]]
) -> tuple[list[Labelled], list[Support]]:
    """A row that recurs counts once, and is searched for only where its fields allow."""
    numbers = session.catalogue.find_entities([id_ for _, id_ in names if id_]) | {"": NIL}
    linker = session.row_linker(LinkOptions())
    labelled: list[Labelled] = []
    supports: list[Support] = []
    for name, id_ in dict.fromkeys(names):
        gold = numbers.get(id_, UNKNOWN)
        row = linker.with_best_wording(linker.read(name), gold)
        (wording,) = row.cell.wordings
        if (among := row.among(wording)) is None or len(among.entities):
            document = in_context(wording.text, name.context, name.lang)._replace(among=among)
            labelled.append(Labelled(document, [gold]))
            supports.append(partial(linker.support, row))
    return labelled, supports


def numbered(catalogue: Catalogue, documents: Sequence[LabelledDocument]) -> list[Labelled]:
    ids = [entity for one in documents for entity in one.entities]
    numbers = catalogue.find_entities(ids)
    if absent := sorted(set(ids) - set(numbers)):
        log.warning(f"{len(absent):,} gold entities, such as {absent[0]}, are not in this index")

    def number(gold: Gold) -> int:
        if gold.entity:
            return numbers.get(gold.entity, UNKNOWN)
        return NIL if gold.scored else UNKNOWN

    return [
        Labelled(one.document, list(map(number, one.golds)))
        for one in documents
        if one.document.spans
    ]
