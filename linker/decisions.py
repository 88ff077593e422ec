"""Decisions: a person's word that this name, with these fields, is this entity or none."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pivotlink.linker.documents import Span, without_tags
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tokens import clean, split_words

# A decision's fields may also name these two, which no catalogue has.
CONTEXT, LANG = "context", "lang"

Key = tuple[str, frozenset[tuple[str, str]]]


@dataclass(frozen=True)
class Decision:
    """`id` is None for "no entity". A field's value "" asks for a blank, and no field for nothing.

    A listed decision has its entity's `label`, or is `gone` if the catalogue has lost the id.
    """

    mention: str
    id: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)
    label: str | None = field(default=None, compare=False)
    gone: bool = field(default=False, compare=False)

    @property
    def key(self) -> Key:
        """A later decision takes the place of one with the same key."""
        return clean(self.mention), frozenset(_comparable(self.fields).items())

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return vars(self) | {"fields": dict(self.fields)}


class Decisions:
    """Some decisions, oldest first, to be found by name."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.all = list(decisions)
        self._by_name: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.all:
            self._by_name[folded(decision.mention)].append(decision)
        self._by_first_word: dict[str, set[int]] | None = None

    def on(self, name: str) -> list[Decision]:
        """Return those on a name, whatever its case and their fields."""
        return self._by_name.get(folded(name), []) if self.all else []

    def find(self, name: str, fields: Mapping[str, str | None]) -> Decision | None:
        """Of those that hold, take the one with most fields, then the name's case, then newest.

        A field that is None or left out was not compared, so it is no blank.
        """
        if not (own := self.on(name)):
            return None
        asked = {
            column_key(heading): folded(value)
            for heading, value in fields.items()
            if value is not None
        }
        holding = (
            decision
            for decision in reversed(own)
            if all(asked.get(name) == value for name, value in decision.key[1])
        )
        spelled = clean(name)
        return max(holding, key=lambda one: (len(one.fields), one.key[0] == spelled), default=None)

    def spans_in(self, text: str) -> Iterator[Span]:
        """Yield where a text has a name that was given an entity, in the very same case."""
        if not (lengths := self._lengths()):
            return
        words = split_words(without_tags(text))
        for place, first in enumerate(words):
            for length in sorted(lengths.get(first.form, ()), reverse=True):
                end = words[min(place + length, len(words)) - 1].end
                found = clean(text[first.start : end])
                if any(_is_sought(one) and one.key[0] == found for one in self.on(found)):
                    yield first.start, end
                    break

    def _lengths(self) -> dict[str, set[int]]:
        """Map the sought names' first words to their numbers of words."""
        if self._by_first_word is None:
            lengths = defaultdict(set)
            for decision in filter(_is_sought, self.all):
                if words := split_words(decision.mention):
                    lengths[words[0].form].add(len(words))
            self._by_first_word = dict(lengths)
        return self._by_first_word


def folded(text: str) -> str:
    return clean(text).casefold()


def _comparable(fields: Mapping[str, str]) -> dict[str, str]:
    return {column_key(name): folded(value) for name, value in fields.items()}


def _is_sought(decision: Decision) -> bool:
    """A cell such as "A", "12" or "it" would turn up all over a text, meaning something else."""
    name = decision.mention
    is_common = len(name) < 2 or name.isdigit() or (name.islower() and " " not in name)
    return decision.id is not None and not is_common
