"""What DBpedia's dumps, SKOS vocabularies and ontologies say about entities."""

import re
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
from pyoxigraph import Literal, NamedNode

from pivotlink.indexer.sources.facts import (
    MAX_NAME_CHARS,
    Fact,
    FactRow,
    Reading,
    facts_from_rows,
    field_tag,
)
from pivotlink.indexer.sources.iris import ONTOLOGY, RESOURCE, canonical_id
from pivotlink.indexer.sources.rdf.triples import read_statements
from pivotlink.textio.files import BATCH_CHARS, FilePath
from pivotlink.textio.progress import log

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
DCT = "http://purl.org/dc/terms/"
SCHEMA_ORG = ("http://schema.org/", "https://schema.org/")

# Of two labels in one language, the one whose predicate comes first here is the label.
TEXT_PREDICATES = {
    SKOS + "prefLabel": Fact.LABEL,
    RDFS + "label": Fact.LABEL,
    **{schema + "name": Fact.LABEL for schema in SCHEMA_ORG},
    DCT + "title": Fact.LABEL,
    SKOS + "altLabel": Fact.ALIAS,
    SKOS + "hiddenLabel": Fact.ALIAS,
    "http://xmlns.com/foaf/0.1/name": Fact.ALIAS,
    ONTOLOGY + "alias": Fact.ALIAS,
    **{schema + "alternateName": Fact.ALIAS for schema in SCHEMA_ORG},
    RDFS + "comment": Fact.DESCRIPTION,
    SKOS + "definition": Fact.DESCRIPTION,
    **{schema + "description": Fact.DESCRIPTION for schema in SCHEMA_ORG},
    DCT + "description": Fact.ABSTRACT,
    ONTOLOGY + "abstract": Fact.ABSTRACT,
    "http://dbpedia.org/property/abstract": Fact.ABSTRACT,
}
LINK_PREDICATES = {
    RDF + "type": Fact.TYPE,
    OWL + "sameAs": Fact.QID,
    SKOS + "exactMatch": Fact.QID,
    DCT + "subject": Fact.EXISTS,
    SKOS + "subject": Fact.EXISTS,
    ONTOLOGY + "wikiPageRedirects": Fact.REDIRECTS_TO,
    "http://dbpedia.org/property/redirect": Fact.REDIRECTS_TO,
    ONTOLOGY + "wikiPageDisambiguates": Fact.DISAMBIGUATES,
    "http://dbpedia.org/property/disambiguates": Fact.DISAMBIGUATES,
    ONTOLOGY + "wikiPageWikiLink": Fact.INCOMING_LINKS,
    "http://dbpedia.org/property/wikilink": Fact.INCOMING_LINKS,
}
SPECIAL_TYPES = {
    OWL + "Class": Fact.CLASS,
    RDFS + "Class": Fact.CLASS,
    RDF + "Property": Fact.NOT_AN_ENTITY,
    RDFS + "Datatype": Fact.NOT_AN_ENTITY,
    OWL + "ObjectProperty": Fact.NOT_AN_ENTITY,
    OWL + "DatatypeProperty": Fact.NOT_AN_ENTITY,
    OWL + "AnnotationProperty": Fact.NOT_AN_ENTITY,
    OWL + "Ontology": Fact.NOT_AN_ENTITY,
    SKOS + "ConceptScheme": Fact.NOT_AN_ENTITY,
}
UNTELLING_TYPES = {OWL + "Thing", OWL + "NamedIndividual", SKOS + "Concept"}
BATCH_FACTS = 50_000

_PREFIXES = {
    "dbo": ONTOLOGY,
    "dbp": "http://dbpedia.org/property/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}
_TEXTS = {iri: (kind, rank) for rank, (iri, kind) in enumerate(TEXT_PREDICATES.items())}
_WIKIDATA_ITEM = re.compile(
    r"https?://(?:(?:www\.)?wikidata\.org/(?:entity|wiki)|wikidata\.dbpedia\.org/resource)/(Q\d+)"
)
_PART_OF_A_PAGE = re.compile(r"__\d+$")  # such as one stage of a footballer's career


def read_rdf(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield the facts of an RDF file. Blank nodes and other predicates are passed over."""
    rows: list[FactRow] = []
    links: Counter[str] = Counter()
    overlong = size = 0
    fields = {
        _predicate(source): (name, place)
        for place, (source, name) in enumerate(reading.options.fields.items())
    }
    for quad in read_statements(path, reading):
        predicate = quad.predicate.value
        if predicate not in _TEXTS and predicate not in LINK_PREDICATES and predicate not in fields:
            continue
        node, target = quad.subject, quad.object
        if type(node) is not NamedNode or not (
            type(target) is Literal or type(target) is NamedNode
        ):
            continue
        spelled, text = node.value, target.value
        if len(spelled) > MAX_NAME_CHARS:
            overlong += 1
            continue
        subject = canonical_id(spelled)
        if "__" in subject and subject.startswith(RESOURCE) and _PART_OF_A_PAGE.search(subject):
            continue
        if predicate in fields and text.strip():
            rows += _field_facts(subject, target, *fields[predicate])
        if type(target) is Literal and predicate in _TEXTS:
            kind, rank = _TEXTS[predicate]
            if kind <= Fact.ALIAS and len(text) > MAX_NAME_CHARS:
                overlong += 1
            elif text.strip():
                rows.append((subject, kind, text, target.language, rank))
        elif type(target) is NamedNode and predicate in LINK_PREDICATES:
            kind = LINK_PREDICATES[predicate]
            if len(text) > MAX_NAME_CHARS:
                overlong += 1
            elif kind is Fact.INCOMING_LINKS:
                links[canonical_id(text)] += 1
            else:
                rows += _link_facts(subject, kind, canonical_id(text))
        size += len(spelled) + len(text)
        if size > BATCH_CHARS or len(rows) >= BATCH_FACTS:
            yield _batch(rows, links)
            rows, links, size = [], Counter(), 0
    yield _batch(rows, links)
    if overlong:
        log.warning(
            "%s: skipped %d names or ids of over %d characters", path, overlong, MAX_NAME_CHARS
        )


def _predicate(source: str) -> str:
    """Spell out a Wikidata property, or a predicate with one of the usual prefixes."""
    prefix, _, name = (source if ":" in source else f"wdt:{source}").partition(":")
    return _PREFIXES[prefix] + name if prefix in _PREFIXES else source


def _field_facts(subject: str, target: Literal | NamedNode, name: str, place: int) -> list[FactRow]:
    if isinstance(target, Literal):
        return [
            (subject, Fact.FIELD, target.value.strip(), field_tag(name, target.language), place)
        ]
    return [(subject, Fact.FIELD_LINK, canonical_id(target.value), field_tag(name), place)]


def _link_facts(subject: str, kind: Fact, target: str) -> Iterator[FactRow]:
    if kind is Fact.QID:
        if item := _WIKIDATA_ITEM.fullmatch(target):
            yield subject, kind, item[1], None, None
        elif item := _WIKIDATA_ITEM.fullmatch(subject):
            yield target, kind, item[1], None, None
    elif kind is Fact.EXISTS:
        if target.startswith(RESOURCE + "Category:"):
            yield target, kind, subject, None, None
    elif kind is not Fact.TYPE:
        yield subject, kind, target, None, None
    elif target in SPECIAL_TYPES:
        yield subject, SPECIAL_TYPES[target], None, None, None
    elif target not in UNTELLING_TYPES:
        yield subject, kind, target, None, None
        if subject.startswith(RESOURCE) and target.startswith(ONTOLOGY):
            yield subject, Fact.EXISTS, None, None, None


def _batch(rows: list[FactRow], links: Counter[str]) -> pa.Table:
    counts = [(iri, Fact.INCOMING_LINKS, None, None, count) for iri, count in links.items()]
    return facts_from_rows([*rows, *counts])
