"""The spaCy component `pivotlink`. spaCy imports this for every pipeline, so it loads little."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from pivotlink.linker.options import LinkOptions

if TYPE_CHECKING:
    from pivotlink.api import Linker
    from pivotlink.results import Mention

NIL = "NIL"  # as in spaCy's own linker
NOT_NAMES = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]

Entities = Literal["auto", "given", "find"]

for _name in ("pivotlink", "pivotlink_confidence"):
    Span.set_extension(_name, default=None, force=True)


class EntityLinker:
    """Sets each entity's `kb_id_`, `_.pivotlink_confidence`, and `_.pivotlink`: its mention."""

    def __init__(
        self,
        linker: "Linker",
        lang: str | None,
        entities: Entities,
        labels_discard: Iterable[str],
        **options: Any,
    ) -> None:
        self.linker, self._lang, self._entities = linker, lang, entities
        self._discarded, self._options = set(labels_discard), options

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            given = list(map(self._given, batch))
            spans = [
                None if own is None else [(e.start_char, e.end_char) for e in own] for own in given
            ]
            texts = [doc.text for doc in batch]
            linked = self.linker.link_batch(texts, self._lang, spans=spans, **self._options)
            for doc, own, mentions in zip(batch, given, linked, strict=True):
                if own is None:
                    _add_entities(doc, mentions)
                else:
                    _annotate(zip(own, mentions, strict=True))
                yield doc

    def _given(self, doc: Doc) -> list[Span] | None:
        """Return the entities to link, or None if they are to be found."""
        from pivotlink.retriever.retriever import is_too_long

        if self._entities == "find" or (
            self._entities == "auto" and not doc.has_annotation("ENT_IOB")
        ):
            return None
        return [e for e in doc.ents if e.label_ not in self._discarded and not is_too_long(e.text)]


def _add_entities(doc: Doc, mentions: Sequence["Mention"]) -> None:
    """A mention grows to whole tokens. Of two that then overlap, the longer or surer stays."""
    found: dict[tuple[int, int], tuple[Span, Mention]] = {}
    for one in sorted(mentions, key=lambda one: (one.entity is not None, one.score)):
        if span := doc.char_span(one.start, one.end, one.type or "MISC", alignment_mode="expand"):
            found[span.start, span.end] = span, one
    kept = filter_spans(span for span, _ in found.values())
    doc.set_ents(kept)
    _annotate((entity, found[entity.start, entity.end][1]) for entity in doc.ents)


def _annotate(pairs: Iterable[tuple[Span, "Mention"]]) -> None:
    for span, mention in pairs:
        for token in span:
            token.ent_kb_id_ = mention.entity or NIL
        span.kb_id_ = mention.entity or NIL
        span._.pivotlink = mention.to_dict()
        span._.pivotlink_confidence = None if mention.entity is None else mention.score


@Language.factory(
    "pivotlink",
    assigns=["doc.ents", "token.ent_kb_id"],
    default_config={
        "index": None,
        "entities": "auto",
        "labels_discard": NOT_NAMES,
        "threshold": LinkOptions.threshold,
        "runners_up": 0,
        "types": [],
        "opening": {},
    },
)
def make_component(
    nlp: Language,
    name: str,
    index: str | None,
    entities: Entities,
    labels_discard: list[str],
    threshold: float,
    runners_up: int,
    types: list[str],
    opening: dict[str, Any],
) -> EntityLinker:
    """`opening` has the other arguments of `Linker.open`."""
    from pivotlink.api import Linker

    options = LinkOptions(threshold, runners_up, tuple(types))
    lang = None if nlp.lang in ("xx", "mul") else nlp.lang
    linker = Linker.open(index, **opening)
    return EntityLinker(linker, lang, entities, labels_discard, **vars(options))
