"""Short forms that stand for a longer mention of the same document: surnames and acronyms."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Prefix

from pivotlink.linker.mentions import Link, TextMention
from pivotlink.linker.reading import ReadDocument, Reader
from pivotlink.linker.types import TYPES

_PERSON = TYPES.index("PER")
# A short form follows a person unless its own context makes a person this unlikely.
_LEAST_PERSON = 0.05
_MOST_ON_A_SIDE = 20
_LEAST_WEIGHT, _DISTANCE_DISCOUNT = 0.1, 0.5


def antecedents(
    reader: Reader, read: ReadDocument, mentions: Sequence[TextMention], links: Sequence[Link]
) -> dict[int, int]:
    """Map short mentions to the full ones that they stand for. `links` are made without this."""
    forms = [
        [
            read.words[word].form
            for word in range(first, end)
            if word + 1 == end or not reader.is_title(read, word) or len(read.words[word].form) == 1
        ]
        for first, end in (mention.run for mention in mentions)
    ]
    names = [[form for form in own if len(form) > 1 or not form.isalpha()] for own in forms]
    order = sorted(range(len(mentions)), key=lambda row: mentions[row].span)
    people: dict[str, list[int]] = defaultdict(list)
    acronyms: dict[str, list[int]] = defaultdict(list)
    for row in order:
        if links[row].kind == "PER" and 2 <= len(names[row]) <= 5:
            for opening in {name[:2] for name in names[row]}:
                people[opening].append(row)
        elif links[row].kind != "PER" and len(names[row]) > 1:
            acronyms[_initials(read, mentions[row])].append(row)

    found = {}
    for row in order:
        mention = mentions[row]
        if len(names[row]) != 1:
            continue
        (name,) = names[row]
        if mention.text.isupper() and len(name) > 2 and name in acronyms:
            sides = _before_and_after(acronyms[name], mention, mentions)
        elif np.exp(mention.types[_PERSON]) >= _LEAST_PERSON:
            initial = next((form for form in forms[row] if form != name), "")
            sides = [
                [
                    other
                    for other in side
                    if forms[other][0].startswith(initial) and _is_part_of(name, names[other])
                ]
                for side in _before_and_after(people.get(name[:2], []), mention, mentions)
            ]
        else:
            continue
        if any(sides):
            found[row] = _likeliest(mention, sides[0] or sides[1], links)
    return found


def _before_and_after(
    rows: list[int], mention: TextMention, mentions: Sequence[TextMention]
) -> list[list[int]]:
    """Return the rows before the mention and those after it, the nearest first."""
    place = bisect_left(rows, mention.span, key=lambda other: mentions[other].span)
    return [
        rows[max(0, place - _MOST_ON_A_SIDE) : place][::-1],
        rows[place : place + _MOST_ON_A_SIDE],
    ]


def _is_part_of(word: str, full_name: list[str]) -> bool:
    # In Latin letters a first name with an ending is usually another name: Daniel, Daniela.
    inflected = full_name[-1:] if word.isascii() else full_name
    return word in full_name or any(_same_name(word, other) for other in inflected)


def _likeliest(short: TextMention, nearest_first: list[int], links: Sequence[Link]) -> int:
    """The nearest namesake, unless the short form alone much more often means another."""
    alone: dict[int | None, float] = dict(
        zip(short.ranking.entities.tolist(), short.ranking.scores.tolist(), strict=True)
    )
    weights = [
        (alone.get(links[other].entity(0), 0) + _LEAST_WEIGHT) * _DISTANCE_DISCOUNT**distance
        for distance, other in enumerate(nearest_first)
    ]
    return nearest_first[int(np.argmax(weights))]


def _initials(read: ReadDocument, mention: TextMention) -> str:
    return "".join(word.form[0] for word in read.words[slice(*mention.run)] if len(word.form) > 3)


def _same_name(one: str, other: str) -> bool:
    """Equal but for a case ending or an attached particle."""
    shared = Prefix.similarity(one, other)
    shorter, longer = sorted((len(one), len(other)))
    if one.isascii() and other.isascii():
        return shared == shorter and longer - shared <= (1 if shared < 5 else 2)
    return one == other or (
        shared >= 3 and shorter - shared <= (1 if shared < 5 else 2) and longer - shared <= 3
    )
