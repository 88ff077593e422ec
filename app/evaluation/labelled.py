"""Reads the four shapes of labelled line."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pivotlink.linker.documents import Document, Name, check_name, in_context
from pivotlink.linker.records import language, read_document, text_field, text_list
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, read_json_lines


class Question(NamedTuple):
    """A keyword question. A mention has one keyword, and one entity unless it is NIL."""

    id: Any
    lang: str | None
    keywords: list[str]
    entities: list[str]
    context: str | None
    text: str | None
    is_mention: bool


class Gold(NamedTuple):
    """`entity` is None for NIL. A mention that is not `scored` has no known answer.

    A `hard` mention is one whose most common title is wrong; None if it is not marked.
    """

    scored: bool
    entity: str | None
    type: str | None
    hard: bool | None = None


class LabelledDocument(NamedTuple):
    """`golds` go with the document's spans. Without spans there is just a set of `entities`."""

    id: Any
    document: Document
    golds: list[Gold]
    entities: list[str]


def read_labelled(
    paths: Sequence[FilePath], encoding: str | None
) -> tuple[list[Question], list[LabelledDocument]]:
    rows: list[Question | LabelledDocument] = []
    for path in paths:
        start = len(rows)
        for line, record in read_json_lines(path, encoding):
            try:
                rows.append(parse_labelled({"id": line} | record))
            except PivotlinkError as error:
                raise InputError(path, str(error), line) from None
        if not any(row.entities for row in rows[start:]):
            raise InputError(path, 'no line has a "gold" entity or "entities"')
    questions = [row for row in rows if isinstance(row, Question)]
    return questions, [row for row in rows if isinstance(row, LabelledDocument)]


def read_as_documents(paths: Sequence[FilePath], encoding: str | None) -> list[LabelledDocument]:
    """Keep the single mentions: of several keywords, none is known to be the entity's."""
    questions, documents = read_labelled(paths, encoding)
    for q in filter(lambda question: question.is_mention, questions):
        document = in_context(q.keywords[0], q.context, q.lang)
        gold = Gold(True, next(iter(q.entities), None), None)
        documents.append(LabelledDocument(q.id, document, [gold], q.entities))
    return documents


def _gold(mention: dict[str, Any]) -> Gold:
    entity, kind = (text_field(mention, name, required=False) for name in ("gold", "type"))
    if not isinstance(hard := mention.get("hard"), bool | None):
        raise PivotlinkError('"hard" must be true or false')
    return Gold("gold" in mention, entity, kind, hard)


def parse_labelled(record: dict[str, Any]) -> Question | LabelledDocument:
    if "keywords" not in record and "mention" not in record:
        document = read_document(record)
        if document.spans is None:
            return LabelledDocument(record.get("id"), document, [], text_list(record, "entities"))
        golds = list(map(_gold, record["mentions"]))
        return LabelledDocument(
            record.get("id"), document, golds, [gold.entity for gold in golds if gold.entity]
        )
    context, text = (text_field(record, name, required=False) for name in ("context", "text"))
    if "keywords" in record:
        keywords, entities = text_list(record, "keywords"), text_list(record, "entities")
    elif "gold" not in record:
        raise PivotlinkError('a "mention" needs a "gold": an entity, or null')
    else:
        gold = text_field(record, "gold", required=False)
        keywords, entities = [text_field(record, "mention") or ""], [gold] if gold else []
    for keyword in keywords:
        check_name(Name(keyword, context=context or text))
    return Question(
        record.get("id"),
        language(record),
        keywords,
        entities,
        context,
        text,
        "keywords" not in record,
    )
