import os
import subprocess
import sys

import pytest
from safetensors.numpy import load_file

from pivotlink import PivotlinkError
from training import pipeline
from training.install import install
from training.keys import code_files, file_hashes
from training.step import ROOT, Step
from training.steps import STEPS, STUDENT

pytest.importorskip("torch")

MODELS = [path for step in STEPS for path in step.makes]


def test_every_shipped_model_has_a_step():
    folders = ("alignment", "retriever", "linker")
    assert set(file_hashes(ROOT, [f"{name}/**/data/*.*" for name in folders])) == set(MODELS)


def test_a_recipes_code_is_all_that_it_imports():
    code = code_files("training.steps.spelling")
    assert {"training/splits.py", "alignment/spelling/letters.py", "textio/tokens.py"} <= set(code)
    assert "linker/ranker.py" not in code


def test_the_tiny_run_makes_every_model_and_is_not_repeated(shared_data, tmp_path):
    pytest.importorskip("sentence_transformers")
    shipped = file_hashes(ROOT, MODELS)
    command = [sys.executable, "-m", "training", shared_data, "--output", tmp_path, "--tiny"]
    subprocess.run(command, cwd=ROOT, check=True)
    manifest = pipeline.read_manifest(tmp_path)
    made = {path: own for step in manifest.values() for path, own in step["outputs"].items()}
    assert all(made[path] != shipped[path] for path in MODELS)
    assert file_hashes(ROOT, MODELS) == shipped
    assert manifest["ranker"]["upstream"][STUDENT] == made[STUDENT]
    assert manifest["ranker"]["dev"]["first candidate"] > 0.5
    old, new = (load_file(folder / STUDENT)["basis"] for folder in (ROOT, tmp_path / "student"))
    assert (old == new).all()
    # An index holds a copy of the spelling network that it was built with.
    spellings = file_hashes(tmp_path / "index", ["**/spelling.onnx"])
    assert list(spellings.values()) == [made["alignment/spelling/data/convolution.onnx"]]

    again = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True)
    assert again.stdout.splitlines() == [f"{step.name}: unchanged" for step in STEPS]
    with pytest.raises(PivotlinkError, match="--tiny"):
        install(tmp_path, [], tmp_path / "tree")


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Runs three steps that each copy a data file. Returns which ran, and on which others."""
    steps = [Step(name, (f"{name}.model",), (name,), alone=name == "c") for name in "abc"]
    for name in "abc":
        (tmp_path / name).write_text(name)
        (tmp_path / f"{name}.py").write_text("")
        (tmp_path / f"{name}.model").write_text("shipped")
    ran = {}

    def copy(module, _, job, variables):
        name = module[-1]
        ran[name] = [path[-1] for path in variables["PIVOTLINK_MODELS"].split(os.pathsep) if path]
        job.output(f"{name}.model").write_text((job.data / name).read_text().strip())
        return None, 0

    monkeypatch.setattr(pipeline, "call_apart", copy)
    monkeypatch.setattr(pipeline, "ROOT", tmp_path)
    monkeypatch.setattr(pipeline, "code_files", lambda module: [f"{module[-1]}.py"])

    def run(chosen="abc", **settings):
        ran.clear()
        pipeline.claim(tmp_path / "out")
        pipeline.run_steps(steps, chosen, tmp_path, tmp_path / "out", **settings)
        return ran

    return run


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a", "a", ""),
        ("a", "other", "ab"),
        ("a", "a ", "a"),  # other data, but the same model
        ("b.py", "# changed", "b"),
        ("out/b/b.model", "damaged", "b"),
    ],
)
def test_only_what_a_change_touches_runs_again(toy, tmp_path, file, text, expected):
    assert toy() == {"a": [], "b": ["a"], "c": []}
    (tmp_path / file).write_text(text)
    assert "".join(toy()) == expected
    assert "".join(toy(tiny=True)) == "abc"


def test_a_chosen_step_is_fitted_on_the_shipped_others(toy, tmp_path):
    toy()
    assert toy("b") == {"b": []}
    assert toy("b") == {}
    (tmp_path / "a.model").write_text("installed")
    assert toy("b") == {"b": []}


def test_models_are_installed_only_with_those_that_they_were_fitted_on(toy, tmp_path):
    toy()
    with pytest.raises(PivotlinkError, match=r"b was fitted on another a\.model"):
        install(tmp_path / "out", ["c", "b"], tmp_path)
    assert (tmp_path / "c.model").read_text() == "shipped"
    install(tmp_path / "out", [], tmp_path)
    assert [(tmp_path / f"{name}.model").read_text() for name in "abc"] == ["a", "b", "c"]


def test_a_folder_of_other_files_is_no_output(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(PivotlinkError, match="neither empty"):
        pipeline.claim(tmp_path)
