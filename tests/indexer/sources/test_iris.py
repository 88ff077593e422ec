from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import NamedNode

from pivotlink.indexer.sources.iris import canonical_id, name_from_id

DBR = "http://dbpedia.org/resource/"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dbr:Caf%c3%a9_Nord", DBR + "Café_Nord"),
        ("https://dbpedia.org/resource/Cafe\u0301 Nord", DBR + "Café_Nord"),
        ("dbr:Galactica_%281978%29", DBR + "Galactica_(1978)"),
        ('dbr:"Why?"', DBR + "%22Why%3F%22"),
        ("dbr:100%_Love", DBR + "100%25_Love"),
        ("dbr:100%25_Love", DBR + "100%25_Love"),
        ("dbr:Caf%E9", DBR + "Caf%E9"),
        ("dbo:ChessPlayer", "http://dbpedia.org/ontology/ChessPlayer"),
        ("http://example.org/a%2fb%20%C3%A9%7E?q#f", "http://example.org/a%2Fb%20é~?q#f"),
        ("item%41 7", "item%41 7"),
    ],
)
def test_canonical_spelling(text, expected):
    assert canonical_id(text) == expected


@given(st.text().filter(lambda title: "%" not in title))
def test_a_title_gives_one_valid_iri_whether_or_not_it_is_escaped(title):
    iri = canonical_id(DBR + title)
    assert NamedNode(iri).value == canonical_id(iri) == canonical_id("dbr:" + quote(title))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("dbr:AC/DC_%22live%22", 'AC/DC "live"'),
        (DBR + "Category:Vowel_letters", "Vowel letters"),
        ("http://example.org/terms#Oak_tree", "Oak tree"),
        ("part_7", "part_7"),
    ],
)
def test_name_from_id(text, name):
    assert name_from_id(text) == name
