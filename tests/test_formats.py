"""What a release has stored must open, whole, in every later one. Never rebuild these files."""

import json
import shutil
from pathlib import Path

import pytest

from pivotlink import Linker, WikiME
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.model import open_anchors
from pivotlink.retriever.baselines.pbel import PbelSettings
from pivotlink.retriever.index.vector_build import VectorWriter

STORED = Path(__file__).parent / "data"


def test_an_updated_index_of_format_1_answers_and_takes_changes(tmp_path):
    """It was built with 200 stations, and then gained a volcano and lost station 7."""
    linker = Linker.open(shutil.copytree(STORED / "format-1", tmp_path / "index"))
    for method in ("default", "paper"):
        assert linker.retrieve("volcán verde", method=method)[0].id == "v1"
    assert linker.retrieve("Станция 12")[0].id == "s12"
    assert linker.entities("s7") == [None]

    (tmp_path / "change.csv").write_text("id,country\nv1,Peru\n")
    linker.update(tmp_path / "change.csv")
    assert linker.entities("v1")[0].to_dict() == {
        "id": "v1",
        "label": "Green Volcano",
        "description": "A mountain",
        "fields": {"country": "Peru"},
        "types": ("Volcano",),
        "aliases": ("Old Smoky",),
    }


def files_of(folder):
    """All but the marks and locks that any reader leaves."""
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_an_index_of_format_1_stays_as_it_is_until_an_update_is_complete(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "index")
    before, ids = files_of(folder), ["v1", *(f"s{number}" for number in range(200))]
    linker = Linker.open(folder)
    entities, answers = linker.entities(ids), linker.retrieve("Vulcão Verde")
    assert files_of(folder) == before

    def fail(_):
        raise KeyboardInterrupt

    (tmp_path / "more.csv").write_text("id,label\nl1,Blue Lake\n")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(VectorWriter, "write_sounds", fail)
        linker.update(tmp_path / "more.csv")
    assert before.items() <= files_of(folder).items()
    assert Linker.open(folder).retrieve("Vulcão Verde") == answers

    linker.update(tmp_path / "more.csv")
    assert json.loads((folder / "pivotlink-index.json").read_text())["format"] == 2
    upgraded = Linker.open(folder)
    assert upgraded.entities(ids) == entities
    assert [one.entity for one in upgraded.link_names(["Vulcão Verde", "Lac bleu"])] == ["v1", "l1"]


def test_decisions_of_format_1_hold(tmp_path):
    for stored in ("format-1", "decisions-1"):
        shutil.copytree(STORED / stored, tmp_path, dirs_exist_ok=True)
    linker = Linker.open(tmp_path)
    assert [(one.mention, one.id, one.fields, one.gone) for one in linker.decisions()] == [
        ("Старый дым", "v1", {}, False),
        ("Station 12", None, {"context": "radio", "lang": ""}, False),
        ("Seven", "s7", {}, True),
    ]
    linked = linker.link_names(["Старый дым", "Station 12"], context="radio", lang="")
    assert [(one.entity, one.decided) for one in linked] == [("v1", True), (None, True)]


def test_a_ranker_of_format_1_keeps_every_weight(build, tmp_path):
    stored = json.loads((STORED / "ranker-1.json").read_text())
    ranker = Ranker.load(STORED / "ranker-1.json")
    ranker.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    for part in ("entity", "none", "span"):
        assert stored[part].items() <= again[part].items()

    build("fi\tFinland", "se\tSweden")
    linker = Linker.open(tmp_path / "built", ranker=STORED / "ranker-1.json")
    assert [one.entity for one in linker.link("Sie wohnt in Finnland.")] == ["fi"]


def test_a_word_space_of_format_1_gives_scores_worked_by_hand():
    """Haus and house are (1, 0), brücke (.6, .8), hub (.8, .6) and Bridge (0, 1)."""
    bridge, house = AlignedSpace.open(STORED / "space-1").neighbours(["Brücke", "haus"], 2)
    assert dict(bridge) == pytest.approx({"Bridge": 0.41333, "hub": 0.25333}, abs=1e-5)
    assert dict(house) == pytest.approx({"house": 0.6, "hub": 0.12}, abs=1e-5)


def test_anchors_of_format_1_give_their_counts(build, tmp_path):
    """Marte links 3 times to the planet, and once each to the god and to a page with no pair."""
    anchors, language = open_anchors(STORED / "anchors-1")
    found = anchors.candidates(["marte"])
    assert (language, anchors.titles(found.numbers)) == ("it", ["Mars", "Mars (mythology)"])
    assert found.given_mention == pytest.approx([3 / 5, 1 / 5])
    assert found.given_title == pytest.approx([3 / 3, 1 / 2])  # the god is also "dio Marte"
    assert anchors.titles(anchors.candidates(["北京"]).numbers) == ["Beijing"]  # of 北京大学

    build("dbr:Rome\tRome", "dbr:Mars\tMars")
    linker = Linker.open(tmp_path / "built", dictionaries=STORED / "anchors-1")
    found = linker.retrieve("Città eterna", explain=True)
    assert {one.id: one.reasons.get("anchor links") for one in found}["dbr:Rome"] == 1


def test_a_wikime_model_of_format_1_links_as_it_did(build):
    """It learned a world of benchmarks/wikime_corpus.py. The scores are those of release 0.1.0."""
    first, second, _ = ids = [f"dbr:Zbabababe_({number})" for number in (1, 2, 3)]
    linker = build(*(f"{id_}\tZbabababe" for id_ in ids))
    # The words are those nearest to the first namesake, then to the second. "kakakake" was a link
    # once, which is too seldom for a mention.
    texts = [
        "kakakake kakamuku Zkakakake kakamimo",
        "kakakume kakakema Zkakakake kakakamo",
        "Zkakakake Ykakakako, kakakake Zkakakake Zkakakaka.",
    ]
    linked = linker.link_batch(texts, method=WikiME(STORED / "wikime-1"), threshold=0)
    mentions = [mention for own in linked for mention in own]
    assert [(one.text, one.entity) for one in mentions] == [
        ("Zkakakake", first),
        ("Zkakakake", second),
        ("Zkakakake Ykakakako", first),
        ("Zkakakake", first),
        ("Zkakakaka", None),
    ]
    scores = [0.982, 0.9536, 0.9398, 0.8401, 1]
    assert [one.score for one in mentions] == pytest.approx(scores, abs=1e-3)


def test_a_pbel_encoder_of_format_1_reads_its_script_and_pivots(build):
    """A BiLSTM of 32 dimensions learned a cipher and one title. The scores are release 0.1.0's."""
    names = ["Bagilo", "Dumeka", "Kolibu", "Poland"]
    linker = build(*(f"{name}\t{name}" for name in names))
    mentions = ["мубаги", "кедолу", "лигаме", "Лехистан"]
    found = linker.retrieve_batch(mentions, method=PbelSettings(STORED / "pbel-1"), explain=True)
    assert [own[0].id for own in found] == names
    assert [own[0].score for own in found] == pytest.approx([0.9251, 0.9647, 0.9567, 1], abs=1e-3)
    assert found[3][0].reasons == {"pivot": "лехистан"}


def test_a_reranker_of_format_1_scores_as_it_did():
    """It learned which Mercury goes with which word. The logits are those of release 0.1.0."""
    for module in ("torch", "transformers"):
        pytest.importorskip(module)
    from pivotlink.linker.bert.process import BertReranker

    reranker = BertReranker(STORED / "reranker-1")
    pairs = [
        (f"Mercury we saw {cue}", f"Mercury ({sense}).")
        for cue in ("orbit", "poison")
        for sense in ("planet", "metal")
    ]
    # The margin is for processors that work in bfloat16.
    assert reranker(pairs) == pytest.approx([-3.374, -3.841, -1.999, -1.268], abs=0.1)
    four, five, six = (reranker([("orbit", "old " * tokens)])[0] for tokens in (4, 5, 6))
    assert four != five == six  # it reads five of an entity's tokens
