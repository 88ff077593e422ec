"""Which longer mention a short form stands for, with the mentions' types given by hand."""

import numpy as np
import pytest

from pivotlink.linker.coreference import antecedents
from pivotlink.linker.mentions import Link
from pivotlink.linker.types import TYPES


@pytest.fixture
def followed(parts, marked):
    def find(text, kinds="PER", chances=()):
        read, mentions = marked(text, *chances)
        kinds = kinds.split() if " " in kinds else [kinds] * len(mentions)
        mentions = [
            mention._replace(types=np.log([0.95 if one == kind else 0.01 for one in TYPES]))
            for mention, kind in zip(mentions, kinds, strict=True)
        ]
        links = [Link(m.span, m.ranking, kind) for m, kind in zip(mentions, kinds, strict=True)]
        return antecedents(parts.reader, read, mentions, links)

    return find


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Anna Weber] came. [Weber] left.", {1: 0}),
        ("[Anna Weber] came. [Anna] left.", {1: 0}),
        ("[Weber] left. [Anna Weber] had come late.", {0: 1}),
        ("[Anna Weber] kam. [Webers] Hund blieb.", {1: 0}),
        ("[Иван Петров] пришёл. Я видел [Петрова].", {1: 0}),
        ("[Anna Weber] came. [Dr Weber] left.", {1: 0}),
        ("[Anna Weber] met [Max Weber]. [Weber] left.", {2: 1}),
        ("[Anna Weber] met [Max Weber]. [A. Weber] left.", {2: 0}),
        ("[Anna Weber] came. [Weber] met [Max Weber].", {1: 0}),
        ("[Anna Weber] came. [K. Weber] left.", {}),
        ("[Anna Weber] came. [Wegner] left.", {}),
        ("[Daniel Weber] came. [Daniela] left.", {}),
        ("[Anna Weber] met [Max Weber].", {}),
    ],
)
def test_short_forms_of_people(followed, text, expected):
    assert followed(text) == expected


def test_a_place_does_not_follow_a_person(followed):
    assert followed("[Jack London] lived in [London].", "PER GPE") == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The [World Health Organization] met. The [WHO] agreed.", {1: 0}),
        ("The [Federal Bureau of Investigation] ([FBI])", {1: 0}),
        ("The [World Health Organization] met. [Who] agreed?", {}),
        ("The [World Health Organization] met the [WTO].", {}),
        ("[General Motors] or [GM]", {}),
    ],
)
def test_acronyms_of_three_capitals_or_more(followed, text, expected):
    assert followed(text, "ORG") == expected


def test_a_further_namesake_wins_if_the_short_form_alone_means_it(followed):
    text = "[Albert Einstein] met [Hans Einstein]. [Einstein] left."
    famous = {"Albert_Einstein": 0.9}
    assert followed(text, chances=[famous, {}, famous]) == {2: 0}
    assert followed(text, chances=[famous, {}, {}]) == {2: 1}
