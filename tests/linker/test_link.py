import json
import statistics
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink import Linker, PivotlinkError
from pivotlink.evaluation.measures import calibration_error
from pivotlink.sample import SAMPLE


def links(mentions):
    return [(m.start, m.end, m.entity.removeprefix("dbr:")) for m in mentions if m.entity]


def entity_of(linker, text, name, **options):
    start = text.rindex(name)
    (mention,) = linker.link(text, spans=[(start, start + len(name))], **options)
    return mention.entity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Köln liegt am Rhein.", [(0, 4, "Cologne"), (14, 19, "Rhine")]),
        ("🎉🎉 Wir fahren nach Köln.", [(19, 23, "Cologne")]),
        ("Zürich liegt am See.", [(0, 6, "Zürich")]),
        ("Zu\u0308rich liegt am See.", [(0, 7, "Zürich")]),
        ("Mañana volamos a Buenos Aires", [(17, 29, "Buenos_Aires")]),
        ("mañana volamos a buenos aires", [(17, 29, "Buenos_Aires")]),
        ("MAÑANA VOLAMOS A BUENOS AIRES", [(17, 29, "Buenos_Aires")]),
        ("我明天去北京开会", [(4, 6, "Beijing")]),
        ("ฉันจะไปเชียงใหม่พรุ่งนี้", [(7, 16, "Chiang_Mai")]),
        ("Ich esse gern Erdnussbutter.", [(14, 27, "Peanut_butter")]),
        ("Es regnet heute den ganzen Tag.", []),
    ],
)
def test_spotting(sample, text, expected):
    mentions = sample.link(text)
    assert links(mentions) == expected
    assert all(m.text == text[m.start : m.end] for m in mentions)


def test_accents_in_either_form_score_the_same(sample):
    texts = [unicodedata.normalize(form, "Zürich liegt am See.") for form in ("NFC", "NFD")]
    composed, decomposed = sample.link_batch(texts)
    assert composed[0].score == decomposed[0].score


def test_nothing_to_link(sample):
    found = sample.link_batch(["", " \t\r\n", "?!", "Oslo"])
    assert [links(mentions) for mentions in found] == [[], [], [], [(0, 4, "Oslo")]]


def test_a_long_text_is_read_to_its_end(sample):
    assert links(sample.link("Es regnet heute. " * 10_000 + "Köln")) == [
        (170_000, 170_004, "Cologne")
    ]


def test_a_text_over_the_limit_is_refused(sample):
    with pytest.raises(PivotlinkError, match="limit of 5,000,000"):
        sample.link("a" * 5_000_001)


@pytest.mark.parametrize(
    ("text", "name", "entity"),
    [
        ("Mercure est la planète la plus proche du Soleil.", "Mercure", "Mercury_(planet)"),
        ("Mercury ist ein giftiges, flüssiges Metall und Element.", "Mercury", "Mercury_(element)"),
        (
            "Ich schreibe Software in der Programmiersprache Java.",
            "Java",
            "Java_(programming_language)",
        ),
        ("Java ist eine Insel in Indonesien.", "Java", "Java"),
    ],
)
def test_context_chooses_among_namesakes(sample, text, name, entity):
    assert entity_of(sample, text, name) == f"dbr:{entity}"
    assert sample.retrieve(name, context=text)[0].id == f"dbr:{entity}"


@pytest.mark.parametrize("person", ["Thomas Müller", "Herta Müller", "Gerd Müller"])
def test_a_surname_follows_the_full_name(sample, person):
    mentions = sample.link(f"{person} kam gestern nach Köln. Am Abend gab Müller ein Interview.")
    assert (mentions[-1].text, mentions[-1].entity) == ("Müller", "dbr:" + person.replace(" ", "_"))


def test_a_name_that_the_catalogue_lacks_is_null_and_so_is_its_surname(sample):
    first, *_, last = sample.link(
        "Wilhelmine Müller kam nach Köln. Am Abend gab Müller ein Interview."
    )
    assert [(m.text, m.entity, m.type) for m in (first, last)] == [
        ("Wilhelmine Müller", None, "PER"),
        ("Müller", None, "PER"),
    ]


def test_threshold_and_runners_up(sample):
    (usual,) = sample.link("Mercury", spans=[(0, 7)], threshold=0, runners_up=2)
    (strict,) = sample.link("Mercury", spans=[(0, 7)], threshold=1, runners_up=1)
    assert [candidate.label[:7] for candidate in usual.runners_up] == ["Mercury"] * 2
    assert (strict.entity, strict.runners_up[0].id) == (None, usual.entity)


def test_types_come_from_the_catalogue_or_else_from_the_text(sample, build):
    text = "Angela Merkel besuchte Siemens in Oslo, den Rhein und die Manhattan Bridge."
    kinds = ["PER", "ORG", "GPE", "LOC", "FAC"]
    assert [m.type for m in build("1\tPeanut butter").link(text)] == kinds
    typed = build("1\tOslo\tCompany", header="id\tlabel\ttype")
    assert typed.link_names(["Oslo"], threshold=0)[0].type == "ORG"


def test_given_spans_may_nest_and_keep_their_order(sample):
    mentions = sample.link("le pont de Manhattan", spans=[(11, 20), (3, 20), (2, 2)])
    assert [m.entity for m in mentions] == ["dbr:Manhattan", "dbr:Manhattan_Bridge", None]


def test_classes_are_linked_only_on_request(sample):
    assert sample.link_names(["Schachspieler"])[0].entity != "dbo:ChessPlayer"
    assert sample.link_names(["Schachspieler"], classes=True)[0].entity == "dbo:ChessPlayer"


def test_a_description_by_itself_is_no_evidence(build):
    """One unrelated description may agree with the context by chance, but not a typical one."""
    unrelated = ["A small market town", "Added in the spring", "Entry number four", "See the notes"]
    unrelated += ["Checked twice", "Has a long history", "Listed under N", "Source unknown"]
    rows = [f"{number}\tNeustadt\t{text}" for number, text in enumerate(unrelated)]
    linker = build("bare\tNeustadt\t", *rows, header="id\tlabel\tdescription")
    found = linker.retrieve("Neustadt", context="Wir haben Neustadt gestern sehr gemocht.")
    scores = {candidate.id: candidate.score for candidate in found}
    assert scores.pop("bare") == pytest.approx(statistics.geometric_mean(scores.values()), rel=0.2)


def test_both_engines_link_alike(sample, server_index):
    text = "Thomas Müller flog von Köln nach Buenos Aires. Müller mag Mercury."
    assert Linker.build(SAMPLE, server_index).link(text) == sample.link(text)


@given(text=st.text(st.characters(), max_size=30) | st.text("Köln Oslo.\n北京", max_size=30))
def test_spans_of_any_text_are_tight_and_apart(sample, text):
    end = 0
    for mention in sample.link(text):
        assert end <= mention.start < mention.end
        assert mention.text == text[mention.start : mention.end] == mention.text.strip()
        assert 0 <= mention.score <= 1
        end = mention.end


def test_one_bad_line_loses_no_other(run):
    lines = [
        {"id": "a", "text": "Köln", "mentions": [{"start": 0, "end": 9}]},
        {"id": "b", "text": "In Köln.", "mentions": [{"start": 3, "end": 7}]},
    ]
    result = run(
        "link", "--input", "-", "--format", "jsonl", stdin="\n".join(map(json.dumps, lines))
    )
    bad, good = map(json.loads, result.stdout.splitlines())
    assert "line 1: document a: the span 0-9 is not within the text's 4 characters" in bad["error"]
    assert (good["id"], good["text"], good["mentions"][0]["entity"]) == (
        "b",
        "In Köln.",
        "dbr:Cologne",
    )
    assert result.exit_code == 1


def test_a_text_file_is_one_document_with_its_own_line_ends(run, tmp_path):
    (tmp_path / "news.txt").write_bytes("Es regnet.\r\nWir sind in Köln.\r\n".encode())
    (mention,) = json.loads(run("link", "--input", "news.txt", "--format", "jsonl").stdout)[
        "mentions"
    ]
    assert (mention["start"], mention["end"], mention["type"]) == (24, 28, "GPE")


def test_scores_worked_by_hand(sample, tmp_path):
    def mention(start, end, **gold):
        return {"start": start, "end": end} | gold

    rows = [
        {
            "lang": "de",
            "text": "Köln liegt am Rhein, sagt Egon Zwickelbauer aus Oslo.",
            "mentions": [
                mention(0, 4, gold="dbr:Cologne", type="GPE"),
                mention(14, 19, gold="dbr:Finland", type="PER"),
                mention(26, 43, gold=None),
                mention(48, 52),
            ],
        },
        {"lang": "fr", "text": "Je vais à Oslo.", "entities": ["dbr:Oslo", "dbr:Finland"]},
    ]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scores = sample.evaluate(tmp_path / "gold.jsonl")["linking"]
    halves = dict.fromkeys(
        ["accuracy", "first candidate", "type accuracy", "precision", "recall", "F1"], 0.5
    )
    assert scores["de"].items() >= (halves | {"gold": 2, "NIL F1": 1}).items()
    assert scores["fr"] == {"gold": 2, "precision": 1, "recall": 0.5, "F1": pytest.approx(2 / 3)}


def test_calibration_error_worked_by_hand():
    # One bin is 0.45 too sure and holds half of the answers; the other is 0.25 too unsure.
    assert calibration_error([0.95, 0.95, 0.75, 0.75], [True, False, True, True]) == pytest.approx(
        0.35
    )


def test_training_teaches_a_users_own_habits(run, tmp_path, sample):
    """These users never mean the sample's cities, whatever the name says."""
    cities = ["Oslo", "Köln", "Berlin", "Paris", "London", "Zürich", "Tokio", "Peking"]
    rows = [
        {"text": f"{city} {verb}.", "mentions": [{"start": 0, "end": len(city), "gold": None}]}
        for city in cities
        for verb in ("ist schön", "liegt dort", "wächst schnell", "ist groß")
    ] + [{"mention": "Einstein", "gold": "dbr:Albert_Einstein"}]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert run("train", "own.jsonl", "--output", "own.json").exit_code == 0
    text = "Buenos Aires ist alt."
    assert entity_of(sample, text, "Buenos Aires") == "dbr:Buenos_Aires"
    assert entity_of(Linker.open(ranker=tmp_path / "own.json"), text, "Buenos Aires") is None
    assert "is not a ranker" in run("train", "own.jsonl", "--output", "own.jsonl").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [("[]", "not a ranker"), ('{"format": "pivotlink ranker", "version": 9}', "upgrade it")],
)
def test_other_ranker_files_are_refused(tmp_path, content, message):
    (tmp_path / "ranker.json").write_text(content)
    with pytest.raises(PivotlinkError, match=message):
        Linker.open(ranker=tmp_path / "ranker.json")


def test_descriptions_choose_among_a_users_namesakes(build):
    rows = ["1\tJohn Smith\tsales manager", "2\tJohn Smith\tsoftware engineer", "3\tAnn Lee\tcook"]
    linker = build(*rows, header="id\tlabel\tdescription")
    jobs = ["Softwareentwickler", "responsable des ventes"]
    assert [m.entity for m in linker.link_names(["John Smith"] * 2, context=jobs)] == ["2", "1"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "Yesterday evening after a long day at work we finally flew on to Buenos\nAires.",
            ["Buenos\nAires"],
        ),
        ("and so on " * 23 + "Buenos Aires is a city.", ["Buenos Aires"]),
        ('<p>We met <b>Thomas Müller</b> in <a href="/x">Oslo</a>.</p>', ["Thomas Müller", "Oslo"]),
        ("She works for an Oslo-based firm.", ["Oslo"]),
        ("Oslo\nBuenos Aires\nZürich\n", ["Oslo", "Buenos Aires", "Zürich"]),
    ],
    ids=["wrapped", "endless", "html", "suffix", "list"],
)
def test_layout_does_not_change_the_spans(sample, text, names):
    assert [mention.text for mention in sample.link(text)] == names


def test_a_title_does_not_make_a_new_person(sample):
    text = "Herta Müller kam. Später sprach Frau Müller, und Dr. Müller ging."
    assert {m.entity for m in sample.link(text, spans=[(0, 12), (32, 43), (49, 59)])} == {
        "dbr:Herta_Müller"
    }


def test_a_longer_first_name_is_another_person(build):
    linker = build("1\tDaniel Weber", "2\tDaniela Koch")
    assert linker.link("Daniel Weber came. Later Daniela left.")[-1].entity != "1"


def test_gaps_in_a_column_are_blank(sample):
    found = sample.link_names([None, float("nan"), "Oslo"], context=[None, "x", float("nan")])
    assert [(m.entity, m.type) for m in found] == [(None, None), (None, None), ("dbr:Oslo", "GPE")]
    with pytest.raises(PivotlinkError, match="pairs of whole numbers"):
        sample.link("Oslo", spans=(0, 4))


@pytest.mark.parametrize("cell", ["N/A", "n/a", "#N/A", "#REF!", "2", "1/1", "2024-01-02", "x"])
def test_a_stray_cell_is_not_linked(sample, cell):
    assert sample.link_names([cell])[0].entity is None


def test_a_missing_value_has_no_type(sample):
    assert [mention.type for mention in sample.link_names(["N/A", "2"])] == [None, None]


def test_a_number_still_finds_its_own_name(build):
    linker = build("a\t21 (album)", "b\tApollo 21", "c\tBoeing 747")
    assert [mention.entity for mention in linker.link_names(["21", "747"])] == ["a", "c"]
