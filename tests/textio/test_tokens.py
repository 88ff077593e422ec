import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.indexer.catalogue.analysis import MAX_NAME_WORDS, analyse_names, number_value
from pivotlink.textio.tokens import fold, search_words, split_words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ChessPlayer", "chess player"),
        ("Manhattan_Bridge", "manhattan bridge"),
        ("XMLParser", "xml parser"),
        ("McDonald's", "mcdonald s"),
        ("Zürich Łódź İzmir Straße", "zurich lodz izmir strasse"),
        ("C++ and C#", "c ++ and c #"),
        ("WH-1000XM5", "wh 1000 xm 5"),
        ("Apollo ١١ １２ १३", "apollo 11 12 13"),
        ("दिल्ली", "दिल्ली"),
        ("明天去北京", "明天 去 北京"),
        ("!!!", "!!!"),
        (" \t", ""),
    ],
)
def test_search_words(name, words):
    assert search_words(name) == words.split()


def test_offsets_are_code_points_of_the_text_as_given():
    assert split_words("🎉🎉 Zu\u0308rich!") == [("zurich", 3, 10)]


@given(st.text("aAéÉüÜñßöœ Ёёйά-1"))
def test_composed_and_decomposed_text_give_the_same_words(text):
    assert search_words(unicodedata.normalize("NFD", text)) == search_words(text)


@given(st.text())
def test_words_are_ordered_slices_without_spaces(text):
    end = 0
    for word in split_words(text):
        assert end <= word.start < word.end
        assert word.form == fold(text[word.start : word.end])
        assert word.form.split() == [word.form]
        end = word.end


@given(st.lists(st.text("abXY (),é1", min_size=1) | st.text(min_size=1), min_size=1))
def test_the_indexers_shortcut_gives_the_same_words(names):
    expected = [" ".join(search_words(name)[:MAX_NAME_WORDS]) or "_" for name in names]
    assert analyse_names(pa.array(names)).words.to_pylist() == expected


def test_qualifiers_are_counted():
    names = analyse_names(pa.array(["New York", "Paris, Texas (film)", "(500) Days"]))
    assert names.before_comma.tolist() == [2, 1, 2]
    assert names.before_bracket.tolist() == [2, 2, 2]


def test_numbers():
    assert [number_value(word) for word in ("007", "xiv", "viii", "mix", "a")] == [7, 14, 8, -1, -1]
