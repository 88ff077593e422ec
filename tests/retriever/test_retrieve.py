import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink import Linker, PivotlinkError
from pivotlink.sample import SAMPLE

METHODS = ["default", "paper"]


def ids(candidates):
    return [candidate.id for candidate in candidates]


@pytest.mark.parametrize(
    ("mention", "entity"),
    [
        ("pont de Manhattan", "Manhattan_Bridge"),
        ("burro di noccioline", "Peanut_butter"),
        ("Финляндия", "Finland"),
        ("Erdnussbutter", "Peanut_butter"),
        ("曼哈頓大橋", "Manhattan_Bridge"),
        ("เชียงใหม่", "Chiang_Mai"),
        ("ប៉ារីស", "Paris"),
        ("బ్యూనస్ ఎయిర్స్", "Buenos_Aires"),
        ("Финляндией", "Finland"),
        ("베이징에서", "Beijing"),
        ("Manhatan Brigde", "Manhattan_Bridge"),
        ("BUENOS AIRES", "Buenos_Aires"),
        ("buenosaires", "Buenos_Aires"),
        ("T. Müller", "Thomas_Müller"),
        ("Аполлон-11", "Apollo_11"),
        ("أبولو ١٢", "Apollo_12"),
        ("Apollo XIII", "Apollo_13"),
    ],
)
def test_words_as_languages_write_them(sample, mention, entity):
    assert sample.retrieve(mention)[0].id == f"dbr:{entity}"


def test_a_different_number_is_not_a_confident_match(sample):
    assert sample.retrieve("Apollo 11")[0].score > 0.9
    assert sample.retrieve("Apollo 17")[0].score < 0.3


def test_acronyms_both_ways(build):
    linker = build("1\tNorth Sea Rescue Service", "2\tNSR Media", "3\tKLV", "4\tLake Transport")
    assert linker.retrieve("NSRS")[0].id == "1"
    assert linker.retrieve("Kestrel Lake Ventures")[0].id == "3"


@pytest.mark.parametrize("method", METHODS)
def test_search_syntax_is_literal(build, where, method):
    labels = ["Mission: Impossible", "AT&T", "C++", "C", 'Hotel "Adler" (Bern)', "!!!", "NOT"]
    linker = build(*(f"{n}\t{label}" for n, label in enumerate(labels)), where=where)
    found = linker.retrieve_batch([*labels, "*", '"'], method=method)
    assert [candidates[0].label for candidates in found[:-2]] == labels
    assert found[-2:] == [[], []]


@pytest.mark.parametrize("method", METHODS)
def test_nothing_to_find(sample, method):
    found = sample.retrieve_batch(["", " \t\r\n", "?!", "Oslo"], method=method)
    assert found[:3] == [[], [], []]
    assert found[3][0].id == "dbr:Oslo"


def test_composed_and_decomposed_accents_score_the_same(build):
    forms = [unicodedata.normalize(form, "Zürich") for form in ("NFC", "NFD")]
    firsts = [
        build(f"z\t{label}", "b\tBern").retrieve(query)[0] for label in forms for query in forms
    ]
    assert {(found.id, found.score) for found in firsts} == {("z", firsts[0].score)}
    assert [found.label for found in firsts[::2]] == forms


@pytest.mark.parametrize("method", METHODS)
def test_both_engines_agree(sample, server_index, method, tmp_path, monkeypatch):
    Linker.build(SAMPLE, server_index)
    mentions = ["pont de Manhattan", "Mercure", "Вашингтон", "आइंस्टीन", "Müller", "東京"]
    assert Linker.open(server_index).retrieve_batch(mentions, method=method) == (
        sample.retrieve_batch(mentions, method=method)
    )


@pytest.mark.parametrize("method", METHODS)
def test_type_filter(build, where, method):
    rows = ["1\tMercury\thttp://dbpedia.org/ontology/Planet", "2\tMercury\tElement", "3\tMars\t"]
    linker = build(*rows, header="id\tlabel\ttype", where=where)
    assert ids(linker.retrieve("Mercury", types="dbo:planet", method=method)) == ["1"]
    assert ids(linker.retrieve("Mercury", types=["Element", "City"], method=method)) == ["2"]
    with pytest.raises(PivotlinkError, match="no entity in this index has the type City"):
        linker.retrieve("Mercury", types="City", method=method)


def test_namesakes_tie_in_a_fixed_order_and_popularity_breaks_the_tie(build):
    header = "id\tlabel\tpopularity"
    assert ids(build("b\tNeustadt\t", "a\tNeustadt\t", header=header).retrieve("Neustadt")) == [
        "a",
        "b",
    ]
    assert ids(build("b\tNeustadt\t9", "a\tNeustadt\t1", header=header).retrieve("Neustadt")) == [
        "b",
        "a",
    ]


def test_a_description_qid_or_casing_is_no_evidence(build):
    rows = ["a\tPeanut butter\tA spread\tQ1", "b\tPeanut Butter\t\t"]
    first, second = build(*rows, header="id\tlabel\tdescription\tqid").retrieve("Erdnussbutter")
    assert first.score == second.score


def test_names_outside_the_vector_budget_are_found(tmp_path):
    linker = Linker.build(SAMPLE, tmp_path / "index", name_vectors=0)
    found = linker.retrieve_batch(["pont de Manhattan", "Финляндия"])
    assert [candidates[0].id for candidates in found] == ["dbr:Manhattan_Bridge", "dbr:Finland"]


def test_an_alias_in_another_language_matches_and_is_named(build):
    linker = build("1\tCairo\tالقاهرة|Masr", "2\tMasada\t", header="id\tlabel\talias")
    first = linker.retrieve("Masr")[0]
    assert (first.id, first.label, first.matched) == ("1", "Cairo", "Masr")


@pytest.mark.parametrize(
    "pairs",
    [
        "zorp bridge\n",
        "zorp Brooklyn\tBrooklyn Bridge\nzorp London\tLondon Bridge\nblim London\tLondon Eye\n",
    ],
    ids=["words", "titles"],
)
def test_a_users_bilingual_data_decides(build, tmp_path, pairs):
    plain = build("1\tManhattan Bridge", "2\tManhattan Zoo", "3\tManhattan Beach")
    (tmp_path / "pairs.txt").write_text(pairs)
    taught = Linker.open(tmp_path / "built", dictionaries=tmp_path / "pairs.txt")
    assert plain.retrieve("zorp Manhattan")[0].id != "1"
    assert taught.retrieve("zorp Manhattan")[0].id == "1"


def test_an_open_index_answers_through_a_rebuild(build, where):
    old = build("1\tOslo", where=where)
    build("2\tOslo", where=where)
    assert old.retrieve("Oslo")[0].id == ("2" if where.startswith("http") else "1")
    assert Linker.open(where).retrieve("Oslo")[0].id == "2"


def test_another_model_than_the_indexs_is_refused(build, tmp_path):
    small = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    linker = build("1\tRed Bridge", "2\tBlue Lake", model=small)
    assert linker.info["model"] == small
    assert linker.retrieve("lac bleu")[0].id == "2"
    with pytest.raises(PivotlinkError, match="built with other weights"):
        Linker.open(tmp_path / "built", model="sentence-transformers/LaBSE")


def test_limits(sample):
    assert sample.retrieve("Oslo " * 100)
    with pytest.raises(PivotlinkError, match="100 words"):
        sample.retrieve("a " * 101)
    with pytest.raises(PivotlinkError, match="top must be"):
        sample.retrieve("Oslo", top=0)


@given(mention=st.text(st.characters(), max_size=40))
def test_any_text_gets_distinct_candidates_in_order(sample, mention):
    found = sample.retrieve(mention)
    scores = [candidate.score for candidate in found]
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) <= 1.001
    assert len(set(ids(found))) == len(found)


def test_a_rare_type_is_found_among_many_nearer_names(build):
    parts = [f"p{n}\tBicycle {n}\tPart" for n in range(150)]
    linker = build(
        *parts, "v\tVelocipede\tVehicle", "s\tSubmarine\tVehicle", header="id\tlabel\ttype"
    )
    assert ids(linker.retrieve("自転車", types="Vehicle")) == ["v", "s"]
