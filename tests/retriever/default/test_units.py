import pytest

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.retriever.default.units import Kind, analyse_mention

WORDS = {"arbeit", "platz", "berlin", "서울"}


def analysed(text):
    """As if the encoder had one token for these two words, and two for any other."""
    return analyse_mention(
        text, lambda word: word.lower() in WORDS, lambda word: 2 - (word in ("Berlin", "rouge"))
    )


def units(text, kind):
    mention = analysed(text)
    return [(unit.form, list(unit.slots)) for unit in mention.units if unit.kind == kind]


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("Arbeitsplatz", Kind.PART, [("arbeit", [0]), ("platz", [1])]),
        ("Arbeitsplatz Berlin", Kind.WORD, [("arbeitsplatz", [0, 1]), ("berlin", [2])]),
        ("Berlinie", Kind.STEM, [("berlin", [0])]),
        ("서울에", Kind.STEM, [("서울", [0])]),
        ("Abu Dhabi Mall", Kind.RUN, [("abudhabi", [0, 1]), ("dhabimall", [1, 2])]),
        ("Bank of New Zealand", Kind.INITIALS, [("bnz", [0, 1, 2, 3])]),
        ("bank of new zealand", Kind.INITIALS, []),
    ],
)
def test_units(text, kind, expected):
    assert units(text, kind) == expected


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Rouge vif", "rouge vif"),
        ("Moulin Rouge", "Moulin Rouge"),
        ("mur de berlin", "mur de Berlin"),
        ("MUR DE BERLIN", "mur de Berlin"),
        ("ROUGE", "ROUGE"),
    ],
)
def test_a_word_is_read_in_the_case_that_the_encoder_knows(typed, read):
    assert analysed(typed).text == read


def test_a_lexicon_is_induced_from_titles():
    lexicon = Lexicon([("pont Neuf", "Neuf Bridge"), ("pont Royal", "dbr:Royal_Bridge")])
    assert lexicon.translate("pont") == [(("bridge",), 1.0)]
    assert lexicon.translate("pontroyal") == [(("royal", "bridge"), 1.0)]
    assert [lexicon.lists(form) for form in ("pontroyal", "pont", "rue")] == [True, False, False]


def test_the_language_hint_chooses_among_lexicons():
    german, french, unnamed = (Lexicon([], language) for language in ("de", "fr", None))
    everything = [german, french, unnamed]
    assert for_language(everything, "de-AT") == [german, unnamed]
    assert for_language(everything, "it") == for_language(everything, None) == everything
