"""Refits the ranker on a user's labelled documents and mentions."""

from collections.abc import Sequence

from pivotlink.evaluation.labelled import Gold, LabelledDocument
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.ranker import check_free
from pivotlink.linker.ranker_training import NIL, UNKNOWN, Labelled, choices, fit_choices
from pivotlink.linker.session import Session
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log

FEWEST_MENTIONS = 20
# A few dozen mentions should nudge the shipped weights, and thousands replace them.
_PULL = 5.0


def train_ranker(session: Session, documents: Sequence[LabelledDocument], output: FilePath) -> int:
    check_free(output)
    with session.retriever.single_threaded():
        examples = list(choices(session.linker, numbered(session.catalogue, documents)))
    if len(examples) < FEWEST_MENTIONS:
        raise PivotlinkError(
            f"training needs {FEWEST_MENTIONS} mentions with a span and a gold entity that this "
            f"index has (or null); these files have {len(examples)}"
        )
    fit_choices(examples, session.linker.ranker, _PULL).save(output)
    return len(examples)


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
