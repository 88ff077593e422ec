"""What a notebook shows of results."""

import pickle
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from pivotlink import Candidate, Entity, Mention, Retrieval
from pivotlink.results import Mentions

OURS = {"all", "div", "p", "table", "tr", "th", "td", "bdi", "small", "b"}
MARKUP = st.lists(st.sampled_from(["<i>", "</td>", "&amp;", '"', "é", "$"]), min_size=1).map(
    "".join
)


def shown(result):
    page = ElementTree.fromstring(f"<all>{result._repr_html_()}</all>")
    assert {element.tag for element in page.iter()} <= OURS
    return page


def cells(page):
    return [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]


@given(MARKUP.filter(lambda text: len(text) < 100))
def test_users_text_stays_text(text):
    candidate = Candidate(text, text, 0.5, text, fields={text: text})
    mention = Mention(0, len(text), text, text, text, 0.5, None, runners_up=(candidate,))
    for result in (Entity(text, text), candidate, mention, Retrieval([candidate])):
        assert text in [cell for row in cells(shown(result)) for cell in row]
    page = shown(Mentions([mention], text + text))
    assert "".join(page.find("div/p").itertext()) == f"{text} {text}{text}"


def test_a_long_list_is_cut_and_has_no_blank_column():
    page = shown(Mentions([Mention(0, 4, "Köln", "c", "Cologne", 0.98765, None)] * 60))
    head, *rows = cells(page)
    assert head == ["text", "entity", "label", "score"]
    assert rows == [["Köln", "c", "Cologne", "0.988"]] * 50
    assert page.findtext("div/p") == "and 10 more"


def test_the_linkers_answers_are_lists_that_show_themselves(sample):
    linked = sample.link("Wir fahren nach Köln.", spans=[(16, 20)], threshold=0)
    assert "".join(shown(linked).find("div/p").itertext()) == "Wir fahren nach Köln Cologne."
    assert pickle.loads(pickle.dumps(linked)) == [*linked]
    assert cells(shown(sample.link_names(["Oslo"])))[1][:2] == ["Oslo", "dbr:Oslo"]
    assert repr(sample).startswith("<Linker on the bundled sample: ")
