import json
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from safetensors.torch import load_file, save_file  # noqa: E402

from pivotlink import Linker  # noqa: E402
from pivotlink.linker.bert.groups import Group, Option, evenly_described  # noqa: E402
from pivotlink.linker.bert.model import saved_classifier, untrained_classifier  # noqa: E402
from pivotlink.linker.bert.process import BertReranker, ClassifierProcess  # noqa: E402
from pivotlink.linker.bert.training import fit  # noqa: E402
from pivotlink.textio.errors import PivotlinkError  # noqa: E402

SENSES = {"orbit": "planet", "poison": "metal"}
FILLERS = ["we", "they", "saw", "read", "old", "new"]
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "mercury", "(", ")", ".", "known"),
    *SENSES,
    *SENSES.values(),
    *FILLERS,
]
PAIRS = [("we saw mercury orbit", "mercury planet"), ("poison", "metal"), ("new", "we read old")]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """A model this small spends longer on waking threads than on its sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(VOCABULARY),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.15,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    transformers.BertModel(config).save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate(VOCABULARY)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def classifier(tiny):
    return untrained_classifier(tiny, 8, seed=0)


@pytest.fixture
def saved(classifier, tmp_path):
    classifier.save(tmp_path / "saved")
    return tmp_path / "saved"


@pytest.fixture
def mercury(build, tmp_path):
    build("planet\tMercury (planet)", "metal\tMercury (metal)", where=tmp_path / "mercury")
    return tmp_path / "mercury"


def write_documents(path, count):
    """Only the last word tells which Mercury is meant."""
    lines = [
        {
            "text": f"Mercury {' '.join(fillers)} {cue}",
            "mentions": [{"start": 0, "end": 7, "gold": sense}],
        }
        for fillers in product(FILLERS, repeat=3)
        for cue, sense in SENSES.items()
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines[:count]))
    return path


def test_the_command_learns_to_choose_by_context(run, tiny, mercury, tmp_path):
    documents = write_documents(tmp_path / "train.jsonl", 400)
    options = ["--model", tiny, "--epochs", 2, "--learning-rate", 0.003]
    result = run("train-reranker", documents, "--index", mercury, "--output", "out", *options)
    assert "Of 40 held-out mentions, the reranker gets 40 right" in result.stdout
    assert "Trained on 360 mentions" in result.stderr
    assert {file.suffix for file in (tmp_path / "out").iterdir()} == {".json", ".safetensors"}

    linker = Linker.open(mercury, reranker=tmp_path / "out")
    for cue, sense in SENSES.items():
        found = linker.retrieve("Mercury", context=f"Mercury new new new {cue}")
        assert found[0].id == sense


def test_python_trains_with_the_commands_defaults(tiny, mercury, tmp_path):
    documents = write_documents(tmp_path / "train.jsonl", 40)
    Linker.open(mercury).train_reranker(documents, tmp_path / "out", model=str(tiny))
    found = Linker.open(mercury, reranker=tmp_path / "out").retrieve("Mercury", context="we saw")
    assert {candidate.id for candidate in found} == set(SENSES.values())


def test_too_few_mentions_are_refused(run, tiny, mercury, tmp_path):
    documents = write_documents(tmp_path / "train.jsonl", 9)
    result = run("train-reranker", documents, "--index", mercury, "--output", "out")
    assert result.exit_code == 1
    assert "these files give 9" in result.stderr
    assert not (tmp_path / "out").exists()


def test_examples_have_their_own_passage_and_no_gold_as_a_negative(
    run, build, tiny, tmp_path, monkeypatch
):
    rows = ["a\tMercury (planet)\tA world.", "b\tMercury (metal)\t", "c\tMercury (god)\tA Roman."]
    build(*rows, header="id\tlabel\tdescription", where=tmp_path / "three")
    first = "Mercury is the one that goes round the sun fastest of all. "
    mentions = [
        {"start": 0, "end": 7, "gold": "a"},
        {"start": len(first), "end": len(first) + 7, "gold": "b"},
        {"start": 8, "end": 10, "gold": None},
        {"start": 11, "end": 14},
    ]
    line = json.dumps({"text": first + "Mercury is toxic", "mentions": mentions})
    (tmp_path / "train.jsonl").write_text(f"{line}\n" * 10)
    seen = []
    call = ClassifierProcess.call

    def watch(process, step, *arguments, **options):
        seen.extend(arguments[0] if step == "fit" else ())
        return call(process, step, *arguments, **options)

    monkeypatch.setattr(ClassifierProcess, "call", watch)
    run("train-reranker", "train.jsonl", "--index", "three", "--output", "out", "--model", tiny)
    god = ("Mercury (god). A Roman.", "Mercury (god).")
    assert {(" ".join(group.passage.split()), *group.options) for group in seen} == {
        (first.strip(), ("Mercury (planet). A world.", "Mercury (planet)."), god),
        ("Mercury is toxic", ("Mercury (metal).", "Mercury (metal)."), god),
    }


@given(st.lists(st.lists(st.booleans(), min_size=2, max_size=5), min_size=1, max_size=40))
def test_right_and_wrong_entities_are_described_equally_often(described):
    groups = [Group("", [Option("long" if has else "", "") for has in own]) for own in described]
    texts = evenly_described(groups, np.random.default_rng(0))

    def shares(rows):
        right, wrong = [own[0] for own in rows], [one for own in rows for one in own[1:]]
        return [sum(map(bool, side)) / len(side) for side in (right, wrong)]

    assert shares(texts) == pytest.approx([min(shares(described))] * 2, abs=0.501 / len(groups))


def test_having_a_description_is_not_learned(classifier):
    described, bare = Option("mercury . known", "mercury ."), Option("mercury .", "mercury .")
    groups = [Group("we saw mercury", [described, bare])] * 90
    groups += [Group("we saw mercury", [bare, described])] * 10
    fit(classifier, groups, epochs=2, layers=2, learning_rate=0.003, seed=0)
    logits = classifier.predict([("we saw mercury", one.text) for one in (described, bare)])
    # Taken as they are, the examples would give log(90 / 10) = 2.2.
    assert abs(logits[0] - logits[1]) < 0.7


def test_only_the_top_layers_are_trained(classifier):
    before = {name: weight.clone() for name, weight in classifier.model.named_parameters()}
    group = Group("orbit", [Option("planet", "planet"), Option("metal", "metal")])
    fit(classifier, [group] * 8, epochs=1, layers=1, learning_rate=0.01, seed=0)
    changed = " ".join(
        name for name, now in classifier.model.named_parameters() if not now.equal(before[name])
    )
    assert all(part in changed for part in ("layer.1", "pooler", "classifier"))
    assert not any(part in changed for part in ("layer.0", "embeddings"))


def test_a_saved_classifier_scores_many_pairs_as_it_did_each_alone(classifier, saved):
    alone = [classifier.predict([pair])[0] for pair in PAIRS]
    assert np.diff(sorted(alone)).min() > 0.03
    assert saved_classifier(saved).predict(PAIRS * 30) == pytest.approx(alone * 30, abs=0.015)
    assert saved_classifier(saved).predict([]).shape == (0,)


def test_the_entity_is_cut_and_the_passage_is_not(saved, monkeypatch):
    # The last word moves this model's logit by less than bfloat16's rounding does.
    monkeypatch.setattr("pivotlink.linker.bert.model._has_bfloat16", lambda _: False)
    reranker, passage, text = saved_classifier(saved).predict, "we saw " * 20, "old " * 8
    orbit, longer, poison = (
        reranker([pair])[0]
        for pair in [
            (passage + "orbit", text),
            (passage + "orbit", text + "metal " * 500),
            (passage + "poison", text),
        ]
    )
    assert orbit == longer != poison
    assert np.isfinite(reranker([("we " * 900, ""), ("", "")])).all()


def test_a_separator_in_the_text_is_only_text(saved):
    reranker = saved_classifier(saved).predict
    assert reranker([("we [SEP]", "metal")]) == reranker([("we [ SEP ]", "metal")])


def test_saving_replaces_a_reranker_and_nothing_else(classifier, saved, tiny, tmp_path):
    untrained_classifier(tiny, 5, seed=1).save(saved)
    assert json.loads((saved / "reranker.json").read_text())["entity_tokens"] == 5
    (saved / "notes.txt").write_text("mine")
    shutil.copytree(tiny, tmp_path / "model")
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for place, cause in [
        (saved, "holds notes.txt"),
        (saved / "notes.txt", "not a reranker"),
        (tmp_path / "model", "not a reranker"),
    ]:
        with pytest.raises(PivotlinkError, match=cause):
            classifier.save(place)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == files


def test_whoever_can_read_the_folder_can_read_the_weights(saved):
    assert len({file.stat().st_mode for file in saved.iterdir()}) == 1


def test_a_failed_save_keeps_the_old_reranker(classifier, saved, monkeypatch):
    def fill_the_disk(folder):
        (folder / "model.safetensors").write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(classifier.model, "save_pretrained", fill_the_disk)
    with pytest.raises(PivotlinkError, match="No space"):
        classifier.save(saved)
    assert list(saved.parent.iterdir()) == [saved]
    assert saved_classifier(saved).predict(PAIRS) == pytest.approx(classifier.predict(PAIRS))


def from_the_future(folder):
    manifest = folder / "reranker.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))


def without_its_head(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["classifier.weight"]
    save_file(weights, folder / "other")
    (folder / "other").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (from_the_future, "format 2, but this pivotlink reads 1"),
        (without_its_head, "lack classifier.weight"),
        (lambda folder: (folder / "reranker.json").unlink(), "not a reranker"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer.json is missing"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half"), "damaged"),
    ],
)
def test_a_spoilt_folder_is_refused(saved, spoil, cause):
    spoil(saved)
    with pytest.raises(PivotlinkError, match=cause):
        saved_classifier(saved)


def test_pickled_weights_are_not_loaded(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "pickled")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(PivotlinkError, match="cannot use the model"):
        untrained_classifier(str(folder), 8, seed=0)


def test_a_model_without_a_tokenizer_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "mute", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(PivotlinkError, match="cannot use the model"):
        untrained_classifier(str(folder), 8, seed=0)


def test_without_torch_the_message_names_the_extra(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from pivotlink.cli import main; main()"
    write_documents(tmp_path / "in.jsonl", 40)
    command = [sys.executable, "-c", program, "train-reranker", "in.jsonl", "--output", "out"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert "pip install '.[rerank]'" in result.stderr
    assert "Traceback" not in result.stderr


def test_torch_and_faiss_are_never_in_one_process(saved, mercury):
    """Each brings its own OpenMP, and on macOS the second one aborts."""
    linking = f"""
from pivotlink import Linker
import pivotlink.fitting.reranker
linker = Linker.open({str(mercury)!r}, reranker={str(saved)!r})
assert len(linker.retrieve("Mercury", context="we saw Mercury")) == 2
"""
    training = "import pivotlink.linker.bert.worker, pivotlink.retriever.baselines.pbel_training"
    report = "\nimport sys; print(*{'torch', 'faiss'} & set(sys.modules))"
    for program, library in ((linking, "faiss"), (training, "torch")):
        loaded = subprocess.check_output([sys.executable, "-c", program + report], text=True)
        assert loaded.split() == [library]


def test_an_interrupted_call_does_not_answer_the_next(classifier, saved, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    reranker = BertReranker(saved)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pickle.load", interrupt)
        reranker(PAIRS[:1])
    assert reranker(PAIRS[1:]) == pytest.approx(classifier.predict(PAIRS[1:]), abs=0.015)
