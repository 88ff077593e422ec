import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from pivotlink import Linker, PivotlinkError, WikiME, train_wikime
from pivotlink.indexer.sources.iris import name_from_id

CORPUS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "wikime_corpus.py"))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    pytest.importorskip("gensim")
    return CORPUS["write_world"](tmp_path_factory.mktemp("wiki[1]"), 150, 200, 600)


@pytest.fixture(scope="module")
def model(world):
    folder, words = world.foreign.with_name("model"), world.foreign.with_name("words.txt")
    words.write_text("".join(f"{word} {english}\n" for word, english in world.words))
    plan = {"dimensions": 12, "train_pages": 100, "test_pages": 100, "threads": 1}
    train_wikime(
        world.foreign, world.english, folder, langlinks=world.langlinks, word_pairs=words, **plan
    )
    return folder


@pytest.fixture(scope="module")
def index(world):
    Linker.build(world.english, world.foreign.with_name("index"), word_vectors=1, name_vectors=1)
    return world.foreign.with_name("index")


@pytest.fixture(scope="module")
def precision(model):
    return json.loads((model / "report.json").read_text())["P@1"]


def documents(model, side):
    return [json.loads(line) for line in (model / f"{side}.jsonl").read_text().splitlines()]


def test_wikime_beats_the_baselines_on_hard_mentions(precision):
    assert precision["Most common title"] == pytest.approx({"hard": 0, "easy": 1, "all": 2 / 3})
    for aligned in ("WikiME", "WordAlign"):
        assert precision[aligned]["hard"] > precision["MonoEmb"]["hard"] + 0.25
        assert precision[aligned]["all"] > 0.75
    assert precision["WikiME"]["hard"] > precision["Basic"]["hard"] + 0.25
    assert precision["Ceiling"]["hard"] > precision["WikiME"]["hard"]


def test_the_dataset_is_balanced_and_shares_no_pair(model):
    pairs = []
    for side in ("train", "test"):
        scored = [
            (one["text"][mention["start"] : mention["end"]], mention["gold"], mention["hard"])
            for one in documents(model, side)
            for mention in one["mentions"]
            if "gold" in mention
        ]
        assert 3 * sum(hard for *_, hard in scored) == len(scored) > 100
        pairs.append({(text, gold) for text, gold, _ in scored})
    assert not pairs[0] & pairs[1]


def test_the_test_pages_links_are_not_counted(world, model):
    tested = "".join(
        one["text"][m["start"] : m["end"] + 1]
        for one in documents(model, "test")
        for m in one["mentions"]
        if m["end"] - m["start"] == 9
    )
    name = CORPUS["name"](0, "it")
    in_all = world.foreign.read_text().count(f"|{name}]]")
    assert (
        WikiME(model).anchors.of_mention(name.lower()).links == in_all - tested.count(name) < in_all
    )


def test_evaluate_gives_the_figures_of_the_comparison(run, model, index, precision):
    options = ["--index", index, "--method", "wikime", "--wikime", model, "--format", "json"]
    scores = json.loads(run("evaluate", model / "test.jsonl", *options).stdout)["linking_all"]
    found = [scores[name] for name in ("P@1 hard", "P@1 easy", "P@1", "ceiling")]
    assert found == pytest.approx([*precision["WikiME"].values(), precision["Ceiling"]["all"]])


def test_link_finds_names_and_says_nil_for_pages_that_english_lacks(run, world, model, index):
    paired = world.langlinks.read_text()
    full_names = {
        f"{CORPUS['name'](n, 'it')} Y{CORPUS['spelled'](n, 'it')}": CORPUS["title"](n, "en")
        for n in range(0, 150, 3)
    }
    options = ["--index", index, "--method", "wikime", "--wikime", model, "--format", "jsonl"]
    asked = [{"text": name, "mentions": [{"start": 0, "end": len(name)}]} for name in full_names]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, asked)))
    lines = run("link", "--input", "in.jsonl", *options).stdout.splitlines()
    answers = [json.loads(line)["mentions"][0]["entity"] for line in lines]
    expected = [title if title in paired else None for title in full_names.values()]
    right = [
        (one and name_from_id(one)) == gold for one, gold in zip(answers, expected, strict=True)
    ]
    assert np.mean(right) > 0.9

    name = next(name for name, title in full_names.items() if title in paired)
    (found,) = json.loads(run("link", f"🎉 kakakaka {name}.", *options).stdout)["mentions"]
    assert (found["start"], found["text"], found["label"]) == (11, name, full_names[name])


def test_spans_come_back_in_their_order_and_unknown_ones_are_nil(model, index):
    linker, method = Linker.open(index), WikiME(model)
    name = CORPUS["name"](0, "it")
    spans = [(10, 15), (0, 9), (3, 3), (0, 9)]
    mentions = linker.link(f"{name} Quark", spans=spans, method=method, threshold=0)
    assert [(mention.start, mention.end) for mention in mentions] == spans
    assert [mention.entity is None for mention in mentions] == [True, False, True, False]
    assert mentions[0].score == 1
    assert linker.link_batch(["", " ?!"], method=method) == [[], []]
    assert (
        linker.retrieve(name, method=method)[0].id
        == linker.link(name, method=method, threshold=0)[0].entity
    )


def test_an_index_without_wikipedias_pages_is_refused(sample, model):
    with pytest.raises(PivotlinkError, match="this index has none of its commonest"):
        sample.link("Köln", method=WikiME(model))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "500 dimensions needs more than 1,000 pairs, but there are {pairs} for this Wiki"),
        (["--dimensions", 8, "--min-count", 9999], "0 title pairs that both Wikipedias link to"),
        (["--dimensions", 8, "--train-pages", 1], "the ranker needs 20 training mentions"),
        (["--ratio", 0], "--ratio from above 0 to 1"),
        (["--english", "{foreign}"], "given as English, but it is of the it Wikipedia"),
        (["--title-pairs", "pairs.tsv"], "give either --langlinks or --title-pairs"),
    ],
)
def test_a_run_that_cannot_work_leaves_the_old_model(run, world, model, options, cause):
    shutil.copytree(model, "old")
    files = ["--foreign", world.foreign, "--english", world.english, "--langlinks", world.langlinks]
    options = [str(option).format(foreign=world.foreign) for option in options]
    result = run("train-wikime", *files, "--output", "old", *options)
    assert cause.format(pairs=world.langlinks.read_text().count("'en'")) in result.stderr
    assert Path("old/report.json").read_text() == (model / "report.json").read_text()
    assert [path.name for path in Path().iterdir()] == ["old"]


def test_nothing_is_unpickled(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    np.save(copy / "word-idf.npy", np.array([{}], object), allow_pickle=True)
    with pytest.raises(PivotlinkError, match="the WikiME model is damaged"):
        WikiME(copy)


@pytest.mark.parametrize("options", [["--method", "wikime"], ["--wikime", "model"]])
def test_the_method_and_its_folder_go_together(run, options):
    assert "--method wikime" in run("link", "Roma", *options).stderr
