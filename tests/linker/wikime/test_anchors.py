import json
from pathlib import Path

import numpy as np
import pytest

from pivotlink import Linker, PivotlinkError, count_anchors
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.features import TITLE_FEATURES, features_in_turn, read_mentions
from pivotlink.linker.wikime.fitting import fit_ranking_svm
from pivotlink.linker.wikime.model import open_anchors
from pivotlink.linker.wikime.space import Space, write_vectors, write_words
from pivotlink.linker.wikime.spotting import Spotter, write_plain_phrases

PAGES = {
    "Cielo": "[[Marte (pianeta)|Marte]], [[Quarto pianeta|Marte]], [[Pianeta 4|marte]].",
    "Miti": "[[Marte (dio)|Marte]] o [[Marte (dio)|dio Marte]] [[Roma]]; [[Marte (film)|Marte]].",
    "Altro": "[[Roma|città eterna]], [[Ping|Marte]], [[Pechino|北京大学]]",
    "Scuole": "[[Pechino|มหาวิทยาลัยปักกิ่ง]]",
    "Quarto pianeta": "#REDIRECT [[Marte (pianeta)]]",
    "Pianeta 4": "#REDIRECT [[Quarto pianeta]]",
    "Ping": "#REDIRECT [[Pong]]",
    "Pong": "#REDIRECT [[Ping]]",
}
PAIRS = """mention\tgold
Marte_(pianeta)\tdbr:Mars
Marte (dio)\tMars (mythology)
Roma\tdbr:Rome
Roma\tdbr:Roma,_Texas
pechino\tdbr:Beijing
"""


def dump(language="it"):
    pages = ""
    for number, (title, text) in enumerate(PAGES.items(), 1):
        redirect = f'<redirect title="{text[12:-2]}"/>' if text[0] == "#" else ""
        pages += (
            f"<page><title>{title}</title><ns>0</ns><id>{number}</id>{redirect}"
            f"<revision><text>{text}</text></revision></page>\n"
        )
    return f'<mediawiki xml:lang="{language}">\n{pages}</mediawiki>\n'


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anchors")
    (folder / "dump.xml").write_text(dump(), "utf-8")
    (folder / "pairs.tsv").write_text(PAIRS, "utf-8")
    assert count_anchors(folder / "dump.xml", folder / "it", title_pairs=folder / "pairs.tsv") == 4
    return folder


@pytest.fixture(scope="module")
def anchors(files):
    return open_anchors(files / "it")[0]


def test_a_mention_gets_the_shares_of_its_links_through_redirects(anchors):
    found = anchors.candidates(["marte"])
    assert anchors.titles(found.numbers) == ["Mars", "Mars (mythology)"]
    assert found.links == 6
    assert found.given_mention == pytest.approx([3 / 6, 1 / 6])
    assert found.given_title == pytest.approx([3 / 3, 1 / 2])


def test_tokens_are_looked_up_only_when_the_whole_mention_is_unknown(anchors):
    assert anchors.titles(anchors.candidates(["dio", "marte"]).numbers) == ["Mars (mythology)"]
    found = anchors.candidates(["marte", "dio"])
    assert anchors.titles(found.numbers) == ["Mars (mythology)", "Mars"]
    assert found.given_mention == pytest.approx([(2 / 7 + 1) / 2, 3 / 7 / 2])
    assert not len(anchors.candidates(["giove"]).numbers)


@pytest.mark.parametrize("word", ["北京", "ปักกิ่ง"])
def test_chinese_and_thai_anchors_are_segmented(anchors, word):
    assert anchors.titles(anchors.candidates([word]).numbers) == ["Beijing"]


def test_a_bare_title_goes_with_the_bare_english_one(anchors):
    assert anchors.titles(anchors.candidates(["roma"]).numbers) == ["Rome"]


def test_spotting_takes_the_longest_anchor_and_no_phrase_that_is_seldom_one(anchors, tmp_path):
    write_plain_phrases(tmp_path, anchors, iter([("la città eterna", [])] * 5 + [("Roma", [])]))
    text = "🎉 Il DIO MARTE, <a title='Marte'>Roma</a>, città eterna. 我去北京大学了"
    found = [text[start:end] for start, end in Spotter(tmp_path, anchors).spans(text)]
    assert found == ["DIO MARTE", "Roma", "北京大学"]


def test_the_features_of_table_1(anchors, tmp_path):
    words = {"roma": (1, 0), "pechino": (0, 1), "vicino": (1, 0), "medio": (0, 1), "oltre": (-1, 0)}
    titles = {"Mars": (1, 0), "Mars (mythology)": (0, 1), "Rome": (0, 1), "Beijing": (-1, 0)}
    write_words(tmp_path, list(words), np.array([0, 0, 3, 4, 3]))
    for name, rows in (
        ("word", words.values()),
        ("title", map(titles.get, anchors.titles(range(4)))),
    ):
        table = np.array(list(rows), np.float32)
        write_vectors(tmp_path / f"{name}-vectors.npy", table, np.arange(len(table)), np.asarray)
    space = Space(tmp_path)
    text = f"Roma 北京大学 Marte vicino{' ' * 50}medio{' ' * 100}oltre{' ' * 100}Pechino"
    spans = [(0, 4), (5, 9), (10, 15), (len(text) - 7, len(text))]
    commonest = Ranker(np.eye(11)[0], np.zeros(4), np.empty(0))
    features = list(features_in_turn(space, read_mentions(anchors, space, text, spans), commonest))
    mars, god = (dict(zip(TITLE_FEATURES, row, strict=True)) for row in features[2].entities)
    half = 0.5**0.5
    assert list(mars.values()) == pytest.approx([1 / 2, 1, half, 1, 0, 1, 0.6, 0, -half, 0, -1])
    assert list(god.values()) == pytest.approx([1 / 6, 1 / 2, half, 1, 0, 0, 0.8, 1, half, 1, 0])


def test_the_svm_reaches_the_minimum_worked_out_by_hand():
    # One pair, with a gap of (3, 4), is inside the margin: w = 2 C gap / (1 + 2 C |gap|^2).
    rows = np.array([[0.0, 0.0], [3.0, 4.0], [-30.0, -40.0]])
    assert fit_ranking_svm([(rows, 1)], cost=2) == pytest.approx([12 / 101, 16 / 101], abs=1e-5)


def test_link_counts_vote_in_the_default_method(files, build, tmp_path):
    rows = ["dbr:Mars\tMars\tPlanet", "dbr:Mars_(mythology)\tMars (mythology)\tDeity"]
    rows += ["dbr:Marte\tMarte\tCity", "dbr:Rome\tRome\tCity", "x\tEternal City\tFilm"]
    plain = build(*rows, header="id\tlabel\ttype")
    linker = Linker.open(tmp_path / "built", dictionaries=files / "it")
    assert [plain.retrieve(name)[0].id for name in ("Marte", "città eterna")] == ["dbr:Marte", "x"]
    found = linker.retrieve("Marte", explain=True)
    assert found[0].id == "dbr:Mars"
    assert sum(candidate.score for candidate in found) <= 1.001
    links = {one.id: one.reasons.get("anchor links") for one in found}
    assert (links["dbr:Mars"], links["dbr:Mars_(mythology)"], links["dbr:Marte"]) == (3, 1, None)
    assert linker.retrieve("città eterna", top=1)[0].id == "dbr:Rome"
    assert {one.id for one in linker.retrieve("Marte", types="City")} <= {"dbr:Marte", "dbr:Rome"}
    assert linker.retrieve("") == []


def test_a_truncated_dump_is_an_error_unless_it_is_kept(files, run):
    Path("cut.xml").write_text(dump().partition("<title>Altro")[0], "utf-8")
    arguments = ["anchors", "--foreign", "cut.xml", "--title-pairs", files / "pairs.tsv"]
    refused = run(*arguments, "--output", "out")
    assert refused.exit_code == 1
    assert "cut.xml, line 4" in refused.stderr
    assert "--keep-partial" in refused.stderr
    assert [path.name for path in Path().iterdir()] == ["cut.xml"]
    assert "links to 3 titles" in run(*arguments, "--output", "out", "--keep-partial").stderr


@pytest.mark.parametrize(
    ("option", "name", "content", "cause"),
    [
        ("title_pairs", "p.tsv", "Köln\tCologne\n", "names no page that"),
        ("title_pairs", "p.tsv", "Roma\tRome\nMarte\n", "p.tsv, line 2"),
        ("title_pairs", "p.sql", "", "give it as --langlinks"),
        ("langlinks", "p.tsv", "Roma\tRome\n", "not a MediaWiki SQL dump"),
        ("langlinks", "dewiki-langlinks.sql", "CREATE TABLE `a` (\n`b` int\n);", "of the de Wiki"),
    ],
)
def test_pairs_that_do_not_fit_are_refused(files, tmp_path, option, name, content, cause):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(PivotlinkError, match=cause):
        count_anchors(files / "dump.xml", tmp_path / "out", **{option: tmp_path / name})


def test_a_later_format_and_a_damaged_folder_are_refused(tmp_path):
    manifest = {"format": "pivotlink dictionary of anchors", "language": "it"}
    for version, cause in ((2, "format 2, but this pivotlink reads 1"), (1, "is damaged")):
        (tmp_path / "anchors.json").write_text(json.dumps(manifest | {"version": version}))
        with pytest.raises(PivotlinkError, match=cause):
            open_anchors(tmp_path)
