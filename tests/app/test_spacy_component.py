"""The spaCy component, in real pipelines."""

import pickle

import pytest

spacy = pytest.importorskip("spacy")

from spacy.tokens import DocBin  # noqa: E402

import pivotlink.spacy_component  # noqa: E402, F401 (installed, it is found by its entry point)
from pivotlink import PivotlinkError  # noqa: E402

TEXT = "🎉 Am Montag fährt Zork Blivet von Oslo nach Köln."


def pipeline(ruled=(), lang="de", **config):
    nlp = spacy.blank(lang)
    if ruled:
        patterns = [{"label": label, "pattern": words} for words, label in ruled]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("pivotlink", config=config)
    return nlp


def links(doc):
    return [(one.text, one.label_, one.kb_id_) for one in doc.ents]


def test_it_finds_its_own_entities_with_the_linkers_confidence(sample):
    nlp = pipeline(runners_up=1)
    blank, doc = nlp.pipe(["", TEXT])
    assert links(blank) == []
    assert links(doc)[-2:] == [("Oslo", "GPE", "dbr:Oslo"), ("Köln", "GPE", "dbr:Cologne")]
    packed = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    (stored,) = DocBin(store_user_data=True).from_bytes(packed).get_docs(nlp.vocab)
    for cologne in (doc.ents[-1], stored.ents[-1]):
        assert cologne._.pivotlink_confidence == sample.link(TEXT, "de")[-1].score
        assert (cologne.kb_id_, cologne._.pivotlink["label"]) == ("dbr:Cologne", "Cologne")
    assert links(nlp("In Oslo/Köln-Süd"))[0][2].startswith("dbr:")
    assert links(
        pickle.loads(pickle.dumps(nlp.get_pipe("pivotlink")))(nlp.make_doc(TEXT))
    ) == links(doc)


def test_it_links_exactly_the_given_entities_and_keeps_their_labels(sample, tmp_path):
    long = " ".join(["und"] * 101)
    ruled = [("Montag", "DATE"), ("Zork Blivet", "PERSON"), ("Köln", "STADT"), (long, "NOISE")]
    pipeline(ruled).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    doc = nlp(f"{TEXT} {long}")
    assert links(doc) == [
        ("Montag", "DATE", ""),
        ("Zork Blivet", "PERSON", "NIL"),
        ("Köln", "STADT", "dbr:Cologne"),
        (long, "NOISE", ""),
    ]
    assert [one._.pivotlink_confidence is None for one in doc.ents] == [True, True, False, True]
    assert links(nlp("Wir fahren nach Oslo.")) == []
    assert ("Oslo", "GPE", "dbr:Oslo") in links(pipeline(ruled, entities="find")(TEXT))


def test_wrong_settings_are_refused_at_once(tmp_path):
    with pytest.raises(PivotlinkError, match="there is no index"):
        pipeline(index=str(tmp_path / "none"))
    with pytest.raises(PivotlinkError, match="threshold goes from"):
        pipeline(threshold=2.0)
    with pytest.raises(ValueError, match="auto"):
        pipeline(entities="own")
