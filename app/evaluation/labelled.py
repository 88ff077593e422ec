"""Reads the four shapes of labelled line."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pivotlink.linker.documents import Document, Name, check_name, in_context
from pivotlink.linker.records import NameRecord, Record, Text, read_document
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


class _Entities(Record):
    entities: list[Text]


class _Keywords(_Entities):
    keywords: list[Text]
    context: Text | None = None
    text: Text | None = None


class _Mention(NameRecord):
    gold: Text | None
    text: Text | None = None


class _Marks(Record):
    gold: Text | None = None
    type: Text | None = None
    hard: bool | None = None


def parse_labelled(record: dict[str, Any]) -> Question | LabelledDocument:
    id_ = record.get("id")
    own: _Keywords | _Mention
    if "keywords" in record:
        own = _Keywords.of(record)
        keywords, entities = own.keywords, own.entities
    elif "mention" in record:
        own = _Mention.of(record)
        keywords, entities = [own.mention], [own.gold] if own.gold else []
    elif (document := read_document(record)).spans is None:
        return LabelledDocument(id_, document, [], _Entities.of(record).entities)
    else:
        marks = map(_Marks.of, record["mentions"])
        golds = [Gold("gold" in m.model_fields_set, m.gold, m.type, m.hard) for m in marks]
        return LabelledDocument(id_, document, golds, [one.entity for one in golds if one.entity])
    for keyword in keywords:
        check_name(Name(keyword, context=own.context or own.text))
    is_mention = isinstance(own, _Mention)
    return Question(id_, own.language, keywords, entities, own.context, own.text, is_mention)
