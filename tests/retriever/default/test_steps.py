"""The lattice, narrowing and the evidence, each looked at directly."""

import numpy as np
import pytest

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.default.evidence import (
    AFTER_COMMA,
    IN_BRACKETS,
    MAIN,
    NAME_COLUMNS,
    PADDING,
    PAIR_SIGNALS,
    evidence_of,
    stacked,
)
from pivotlink.retriever.default.lattice import lattice_queries
from pivotlink.retriever.default.narrowing import COLUMNS, finalists
from pivotlink.retriever.default.reading import MentionReader
from pivotlink.retriever.index.building import build_index
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Request

LABELS = ["Henry VIII", "Henry 7", "Red Bridge", "Salem, Oregon (town)", "Helsinki"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    (folder / "names.txt").write_text("\n".join(LABELS))
    build_index([folder / "names.txt"], folder / "index", SourceOptions())
    return Index(open_store(folder / "index"))


def read(index, text, lexicons=()):
    reader = MentionReader(index, lexicons, None)
    return reader.read([Request(text)], [reader.analyse(text)])[0]


def slots(index, text, options, lexicons=()):
    (query,) = lattice_queries(index, [read(index, text, lexicons)], [options])
    return [[term.word for term in slot.clauses] for slot in query.clauses]


def evidence(index, text, labels, lexicons=()):
    texts = index.catalogue.name_texts.to_pylist()
    names = np.array([texts.index(label) for label in labels])
    blank = np.zeros((len(names), len(COLUMNS)), np.float32)
    found, words = evidence_of(index, read(index, text, lexicons), names, blank)
    return found, index.catalogue.words.take(words).to_pylist()


def test_the_lattice_has_a_clause_of_pivots_for_each_slot(index):
    assert [words[0] for words in slots(index, "pont rouge", 30)] == ["bridge", "red"]
    assert slots(index, "Хельсинки", 30)[0][0] == "helsinki"
    assert [len(words) <= 3 for words in slots(index, "pont rouge", 3)] == [True, True]
    assert [len(words) > 3 for words in slots(index, "pont rouge", 30)] == [True, True]


def test_without_options_the_lattice_has_only_what_is_written_or_listed(index):
    lexicon = Lexicon([("zorp", "bridge")])
    assert slots(index, "red zorp blim", 0, [lexicon]) == [["red"], ["bridge"], []]


def test_words_are_laid_out_by_their_place_in_the_name(index):
    found, words = evidence(index, "Salem", ["Salem, Oregon (town)", "Helsinki"])
    assert found.zones.tolist() == [[MAIN, AFTER_COMMA, IN_BRACKETS], [MAIN, PADDING, PADDING]]
    assert [words[row] for row in found.layout[0]] == ["salem", "oregon", "town"]


def test_numbers_match_by_value_and_in_no_other_way(index):
    found, words = evidence(index, "Henri 8", ["Henry VIII", "Henry 7"])
    henri, eight = found.pairs[:2]
    assert eight[words.index("viii"), PAIR_SIGNALS.index("letters")] == 1
    assert not eight[words.index("7")].any()
    assert found.names[:, NAME_COLUMNS.index("numbers agree")].tolist() == [1, 0]
    # Four letters of five are in common, all at the start.
    signals = dict(zip(PAIR_SIGNALS, henri[words.index("henry")], strict=True))
    assert [signals["letters"], signals["start of word"]] == pytest.approx([0.8**3, 0.8])
    assert (signals["consonants"], signals["same"]) == (1, 0)


def test_a_word_is_judged_against_general_english_and_not_the_catalogues_best(index):
    gap = PAIR_SIGNALS.index("meaning against English")
    found, words = evidence(index, "rouge Fahrrad", ["Red Bridge"])
    assert found.pairs[0, words.index("red"), gap] > 0.5
    assert found.pairs[1, :, gap].max() < 0.2


def test_a_dictionary_shares_a_word_out(index):
    lexicon = Lexicon([("zorp", "bridge"), ("zorp", "tunnel")])
    found, words = evidence(index, "zorp", ["Red Bridge"], [lexicon])
    shares = found.pairs[0, :, PAIR_SIGNALS.index("dictionary")]
    assert dict(zip(words, shares, strict=True)) == {"red": 0, "bridge": 0.75}


def test_a_batch_is_filled_up_with_what_counts_for_nothing(index):
    small, _ = evidence(index, "Oslo", ["Helsinki"])
    large, _ = evidence(index, "pont rouge", ["Red Bridge", "Henry 7"])
    batch = stacked([small, large])
    assert batch.zones[0].tolist() == [[MAIN, PADDING], [PADDING, PADDING]]
    assert batch.cover.tolist() == [[[2, 0], [1, 0], [0, 0]], [[2, 0], [0, 2], [1, 1]]]


def test_one_entitys_aliases_leave_room_for_other_entities():
    entities, scores = np.array([5, 5, 5, 5, 9]), np.array([1.0, 4, 3, 2, 0])
    assert finalists(entities, scores, 5).tolist() == [1, 2, 4]
