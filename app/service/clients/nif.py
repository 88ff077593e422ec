"""Reads documents from NIF, and writes their links back to it."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from pivotlink.indexer.sources.rdf.nesting import parse_rdf
from pivotlink.linker.documents import Document, Span
from pivotlink.results import Mention
from pivotlink.service.clients.vocabulary import iri_of
from pivotlink.service.settings import LIMITS
from pivotlink.textio.errors import PivotlinkError

_NIF = "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#"
_ITS = "http://www.w3.org/2005/11/its/rdf#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_OFFSET = NamedNode(_XSD + "nonNegativeInteger")
# GERBIL reads an IRI of a namespace that it does not know as "not in the knowledge base".
_UNKNOWN = "http://unknown.invalid/"
_STRUCTURE = {NamedNode(_NIF + name) for name in ("Context", "Sentence", "Paragraph", "Title")}
# Prefixes let a small body stand for any amount of text.
_MOST_CHARACTERS = 2 * LIMITS.body_bytes
_LONGEST_CONTEXT_IRI = 2000

_Node = Any
_Facts = dict[str, list[_Node]]


class Context(NamedTuple):
    """`phrases` are the nodes of the document's spans, if it has any."""

    node: _Node
    text: Literal
    document: Document
    phrases: list[_Node]


def read_contexts(turtle: bytes) -> list[Context]:
    subjects = _subjects(turtle)
    phrases = defaultdict(list)
    for node, facts in subjects.items():
        if _STRUCTURE.isdisjoint(facts[_TYPE]):
            for context in set(facts[_NIF + "referenceContext"]):
                phrases[context].append(node)
    contexts = []
    for node, facts in subjects.items():
        if facts[_NIF + "isString"]:
            if len(str(node)) > _LONGEST_CONTEXT_IRI:  # every new phrase repeats it
                raise PivotlinkError(
                    f"a context's IRI may have {_LONGEST_CONTEXT_IRI:,} characters"
                )
            text, own = _literal(node, facts, "isString"), phrases.pop(node, [])
            spans = [_span(phrase, subjects[phrase], text.value) for phrase in own]
            document = Document(text.value, text.language, spans or None)
            contexts.append(Context(node, text, document, own))
    if not 1 <= len(contexts) <= LIMITS.batch_items:
        raise PivotlinkError(f"send from 1 to {LIMITS.batch_items:,} contexts with nif:isString")
    if phrases:
        raise PivotlinkError(f"a phrase refers to {next(iter(phrases))}, which has no nif:isString")
    return contexts


def write_links(contexts: Sequence[Context], linked: Sequence[list[Mention]], prefix: str) -> bytes:
    triples = [
        Triple(subject, NamedNode(predicate), value)
        for context, mentions in zip(contexts, linked, strict=True)
        for subject, predicate, value in _statements(context, mentions, prefix)
    ]
    prefixes = {"nif": _NIF, "itsrdf": _ITS, "xsd": _XSD}
    return serialize(triples, format=RdfFormat.TURTLE, prefixes=prefixes) or b""


def _subjects(turtle: bytes) -> dict[_Node, _Facts]:
    subjects: dict[_Node, _Facts] = defaultdict(lambda: defaultdict(list))
    size = 0
    try:
        for triple in parse_rdf(io.BytesIO(turtle), RdfFormat.TURTLE):
            subjects[triple.subject][triple.predicate.value].append(triple.object)
            if (size := size + len(str(triple))) > _MOST_CHARACTERS:
                raise PivotlinkError("these triples are too large written out; send them in parts")
    except SyntaxError as error:
        raise PivotlinkError(f"this is not Turtle: {error}") from None
    return subjects


def _literal(node: _Node, facts: _Facts, name: str) -> Literal:
    values = set(facts[_NIF + name])
    if len(values) != 1 or not isinstance(value := values.pop(), Literal):
        raise PivotlinkError(f"{node} needs one literal as its nif:{name}")
    return value


def _span(node: _Node, facts: _Facts, text: str) -> Span:
    bounds = [_literal(node, facts, name).value.strip() for name in ("beginIndex", "endIndex")]
    if not all(re.fullmatch(r"\+?[0-9]{1,12}", bound) for bound in bounds):
        raise PivotlinkError(f"the offsets of {node} are not whole numbers")
    start, end = map(int, bounds)
    if not start <= end <= len(text):
        raise PivotlinkError(f"{node} is not within the text's {len(text)} characters")
    if facts[_NIF + "anchorOf"] and _literal(node, facts, "anchorOf").value != text[start:end]:
        raise PivotlinkError(
            f"the nif:anchorOf of {node} is not the text at {start}-{end}; "
            "offsets count code points"
        )
    return start, end


def _statements(
    context: Context, mentions: list[Mention], prefix: str
) -> Iterator[tuple[_Node, str, _Node]]:
    yield from _string(context.node, "Context", 0, len(context.text.value))
    yield context.node, _NIF + "isString", context.text
    if context.phrases:
        phrases = list(zip(context.phrases, mentions, strict=True))
    else:
        phrases = [(_new_phrase(context.node, one), one) for one in mentions if one.entity]
    for node, mention in phrases:
        if mention.entity is None:
            entity = iri_of(f"_{mention.text}", _UNKNOWN)
        else:
            entity = iri_of(mention.entity, prefix)
        yield from _string(node, "Phrase", mention.start, mention.end)
        yield node, _NIF + "referenceContext", context.node
        yield node, _NIF + "anchorOf", Literal(mention.text)
        yield node, _ITS + "taIdentRef", NamedNode(entity)
        yield node, _ITS + "taConfidence", Literal(float(mention.score))


def _string(node: _Node, kind: str, start: int, end: int) -> Iterator[tuple[_Node, str, _Node]]:
    for name in (kind, "String", "RFC5147String"):
        yield node, _TYPE, NamedNode(_NIF + name)
    for name, offset in (("beginIndex", start), ("endIndex", end)):
        yield node, _NIF + name, Literal(str(offset), datatype=_OFFSET)


def _new_phrase(context: _Node, mention: Mention) -> _Node:
    if isinstance(context, BlankNode):
        return BlankNode()
    document = re.sub(r"#char=0,\d*$", "", context.value)
    joint = "&" if "#" in document else "#"
    return NamedNode(f"{document}{joint}char={mention.start},{mention.end}")
