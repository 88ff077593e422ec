import json
import math
import random
import threading

import numpy as np
import pytest

from pivotlink import Linker, PivotlinkError
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.alignment.unit_vectors import unit
from pivotlink.retriever.baselines import semsearch
from pivotlink.retriever.baselines.pbel import PbelSettings

BASELINES = ["trans-match", "trans-search", "semsearch", "pbel"]
TITLES = "pont Neuf\tNeuf Bridge\npont Royal\tRoyal Bridge\nrouge\tred\n"


def ids(candidates):
    return [candidate.id for candidate in candidates]


@pytest.fixture
def opened(tmp_path):
    """Open an index with what a method needs."""

    def open_for(method, where=None):
        (tmp_path / "titles.tsv").write_text(TITLES)
        pairs = [tmp_path / "titles.tsv"] if method.startswith("trans") else []
        return Linker.open(where or tmp_path / "built", dictionaries=pairs)

    return open_for


def save_space(folder, source, english):
    tables = (
        WordVectors(list(table), unit(np.array(list(table.values()))))
        for table in (source, english)
    )
    AlignedSpace.from_aligned(*tables).save(folder)
    return folder


@pytest.fixture
def french(tmp_path):
    source = {"pont": [1, 0, 0], "rouge": [0, 0, 1]}
    english = {"Bridge": [1, 0, 0], "deck": [0.6, 0.8, 0], "red": [0, 0, 1]}
    return save_space(tmp_path / "space", source, english)


@pytest.mark.parametrize("method", BASELINES)
def test_types_top_and_blank_mentions(build, opened, where, method):
    rows = ["1\tMercury\tPlanet", "2\tMercury\tElement", "3\tMercury\tElement", "4\tOslo\tCity"]
    build(*rows, header="id\tlabel\ttype", where=where)
    linker = opened(method, where)
    found = linker.retrieve_batch(["", " \t\r\n", "?!", "Mercury"], top=2, method=method)
    assert list(map(ids, found)) == [[], [], [], ["1", "2"]]
    assert ids(linker.retrieve("Mercury", types="Element", top=1, method=method)) == ["2"]
    assert ids(linker.retrieve("Mercury", types="dbo:planet", method=method)) == ["1"]
    blank = linker.retrieve("", method=method, explain=True)
    assert (blank, blank.pivots) == ([], [])
    with pytest.raises(PivotlinkError, match="no entity in this index has the type River"):
        linker.retrieve("Mercury", types="River", method=method)


def test_trans_match_needs_the_whole_name_and_trans_search_does_not(build, opened):
    rows = ["1\tRed Bridge\t\t1", "2\tBridge\t\t0", "3\tPuente Rojo\tRed Bridge\t9", "4\tPont\t\t0"]
    build(*rows, header="id\tlabel\talias\tpopularity")
    linker = opened("trans")
    matched = linker.retrieve("Rouge Pont", method="trans-match", explain=True)
    assert (ids(matched), matched.pivots[0]["english"]) == (["3", "1"], "red bridge")
    assert linker.retrieve("pont rouge", method="trans-match") == []
    assert ids(linker.retrieve("pont rouge", method="trans-search")) == ["3", "1", "2"]


def test_trans_takes_the_commonest_translation_of_the_mentions_language(build, tmp_path):
    build("1\tPoison", "2\tPresent", "3\tMarried")
    (tmp_path / "de-en.txt").write_text("gift present\ngift poison\ngift poison\n")
    (tmp_path / "sv-en.txt").write_text("gift married\n")
    files = [tmp_path / "de-en.txt", tmp_path / "sv-en.txt"]
    linker = Linker.open(tmp_path / "built", dictionaries=files)
    found = linker.retrieve_batch(["Gift", "gift"], ["de", "sv"], method="trans-search")
    assert list(map(ids, found)) == [["1"], ["3"]]


def test_semsearch_scores_worked_by_hand(build, french, tmp_path):
    build("1\tRed Bridge", "2\tDeck", "3\tKhaju Bridge", "4\tIsfahan")
    linker = Linker.open(tmp_path / "built", space=french)
    found = linker.retrieve("le pont rouge", method="semsearch")
    assert [(c.id, c.score) for c in found] == [
        ("1", 1),
        ("3", pytest.approx(0.5, abs=1e-3)),
        ("2", pytest.approx(0.6 / math.sqrt(2), abs=1e-3)),
    ]
    assert linker.retrieve("inconnu", method="semsearch") == []


def test_semsearch_on_the_encoder(sample):
    found = sample.retrieve_batch(["pont de Manhattan", "Финляндия"], method="semsearch")
    assert [own[0].id for own in found] == ["dbr:Manhattan_Bridge", "dbr:Finland"]


def test_semsearch_agrees_with_brute_force_on_a_large_catalogue(build, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    words = [a + b + c for a in "bdgklm" for b in "aeiou" for c in "nprstv"]
    table = dict(zip(words, unit(rng.normal(size=(len(words), 16))), strict=True))
    names = list({" ".join(sorted(rng.choice(words, 3))): 0 for _ in range(13_000)})
    kinds = ["Rare" if n % 40 == 0 else "Common" for n in range(len(names))]
    rows = (f"{n}\t{name}\t{kinds[n]}" for n, name in enumerate(names))
    build(*rows, header="id\tlabel\ttype", name_vectors=1)
    linker = Linker.open(tmp_path / "built", space=save_space(tmp_path / "space", table, table))
    vectors = unit(np.array([sum(table[word] for word in name.split()) for name in names]))
    mentions = [f"{a} {b}" for a, b in rng.choice(words, (5, 2))]
    monkeypatch.setattr(semsearch, "_SPARE", 300)
    for most_scanned in (100_000, 10):  # exactly, then through the approximate index
        monkeypatch.setattr(semsearch, "MOST_SCANNED", most_scanned)
        for types in (["Common", "Rare"], ["Common"], ["Rare"]):
            found = linker.retrieve_batch(mentions, method="semsearch", types=types)
            for mention, own in zip(mentions, found, strict=True):
                cosines = vectors @ sum(table[word] for word in mention.split())
                best = [n for n in np.argsort(-cosines) if kinds[n] in types][:10]
                assert ids(own) == list(map(str, best))


def test_the_cache_follows_the_index_and_the_space(build, french, tmp_path):
    def first():
        return Linker.open(tmp_path / "built", space=french).retrieve("pont", method="semsearch")[0]

    build("1\tBridge", "2\tRed")
    assert first().id == "1"
    build("1\tRed", "2\tBridge")
    assert first().id == "2"
    save_space(french, {"pont": [1, 0]}, {"Bridge": [0, 1], "red": [1, 0]})
    assert first().id == "1"


def test_one_of_several_threads_fills_the_cache(build, french, tmp_path, caplog):
    build("1\tBridge", "2\tRed")
    linker, answers = Linker.open(tmp_path / "built", space=french), []
    linkers = [linker, *(Linker.open(tmp_path / "built", space=french) for _ in range(3))]

    def ask(linker):
        answers.append(ids(linker.retrieve("pont", top=1, method="semsearch")))

    threads = [threading.Thread(target=ask, args=[linker]) for linker in linkers]
    with caplog.at_level("INFO", "pivotlink"):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert answers == [["1"]] * 4
    assert caplog.text.count("Preparing this index") == 1


def test_a_failed_preparation_leaves_nothing_and_damage_is_named(build, own_cache, monkeypatch):
    linker = build("1\tBridge")
    pattern = f"baselines/{linker.info['generation']}*/"

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(semsearch, "write_neighbours", full_disk)
        with pytest.raises(PivotlinkError, match="No space left"):
            linker.retrieve("pont", method="semsearch")
    assert not list(own_cache.glob(pattern))
    assert ids(linker.retrieve("pont", method="pbel")) == ["1"]
    (folder,) = own_cache.glob(pattern)
    (folder / "name_lengths.npy").unlink()
    with pytest.raises(PivotlinkError, match="only a cache"):
        linker.retrieve("pont", method=PbelSettings(pivoting=False))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method trans-match", "needs title or word pairs"),
        ("--method trans-search --dictionary titles.tsv --space space", "no use for a word space"),
        ("--method semsearch --dictionary titles.tsv", "no use for a dictionary"),
        ("--method semsearch --context text", "default method only"),
        ("--method pbel --dictionary titles.tsv", "pivotlink train-pbel"),
        ("--method pbel --pbel space", "not a PBEL encoder"),
        ("--method pbel --pivots 3", "--pivots goes with --method paper"),
        ("--pbel folder", "--pbel goes with --method pbel"),
    ],
)
def test_options_that_do_not_fit_the_method(run, french, tmp_path, arguments, message):
    (tmp_path / "titles.tsv").write_text(TITLES)
    result = run("retrieve", "pont", *arguments.split())
    assert result.exit_code != 0
    assert message in result.stderr


def cipher(name):
    """A made-up script, whose letters sound like other letters than those they stand for."""
    return name.lower().translate(str.maketrans("bdgklmaeiou", "мкблгдуоаие"))


@pytest.mark.parametrize("design", ["bilstm", "charcnn"])
def test_pbel_learns_a_script_and_pivots_through_titles(build, run, tmp_path, design):
    pytest.importorskip("torch")
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdgklm" for vowel in "aeiou"]
    names = list({"".join(rng.sample(syllables, 3)).title(): 0 for _ in range(170)})
    unseen, seen = names[:20], names[20:]
    rows = [*(f"{name}\t{name}\tTown" for name in unseen), "p\tPoland\tLand", "h\tHungary\tLand"]
    build(*rows, "q\tHungary (film)\tFilm", header="id\tlabel\ttype")
    pairs = [*(f"{cipher(name)}\t{name}" for name in seen), "лехистан\tp", "маджарстан\tHungary"]
    (tmp_path / "related.tsv").write_text("\n".join(pairs), encoding="utf-8")
    trained = run(
        "train-pbel", "related.tsv", "--output", "pbel", "--design", design, "--steps", 60
    )
    assert trained.exit_code == 0

    lines = (json.dumps({"mention": cipher(name), "gold": name}) for name in unseen)
    (tmp_path / "test.jsonl").write_text("\n".join(lines))
    options = ["--index", "built", "--method", "pbel", "--at", 1, "--format", "json"]
    own, shipped = (
        json.loads(run("evaluate", "test.jsonl", *options, *more).stdout)["mean"]["R@1"]
        for more in (["--pbel", "pbel"], [])
    )
    assert own >= 0.8 > 0.3 > shipped

    linker, method = Linker.open("built"), PbelSettings("pbel")
    by_id, by_title = linker.retrieve_batch(["Лехистан", "Маджарстан"], method=method, explain=True)
    assert (by_id[0].id, by_id[0].score, by_id[0].reasons) == ("p", 1, {"pivot": "лехистан"})
    assert [c.id for c in by_title if c.score == 1] == ["h"]
    assert "p" not in ids(linker.retrieve("Лехистан", method=method, types="Town"))
    assert linker.retrieve("Лехистан", method=PbelSettings("pbel", pivoting=False))[0].score < 1

    (tmp_path / "pbel" / "network.onnx").write_bytes(b"cut short")
    with pytest.raises(PivotlinkError, match="damaged"):
        linker.retrieve("Лехистан", method=method)
    manifest = tmp_path / "pbel" / "pbel.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(PivotlinkError, match="format 2"):
        linker.retrieve("Лехистан", method=method)


def test_train_pbel_refuses_few_pairs_and_other_peoples_folders(run, tmp_path):
    (tmp_path / "titles.tsv").write_text(TITLES)
    assert "3 of the 3 given" in run("train-pbel", "titles.tsv", "--output", "new").stderr
    assert not (tmp_path / "new").exists()
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("keep")
    assert "not a PBEL encoder" in run("train-pbel", "titles.tsv", "--output", "notes").stderr
