import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import ortho_group

from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.commands.align import align
from pivotlink.textio.errors import PivotlinkError

PERFECT = {"1": 1, "5": 1, "10": 1}


def write_vectors(name, stem, vectors):
    rows = [f"{stem}{row} {' '.join(map(str, vector))}\n" for row, vector in enumerate(vectors)]
    Path(name).write_text(f"{len(rows)} {vectors.shape[1]}\n" + "".join(rows))


def write_pairs(name, numbers):
    Path(name).write_text("".join(f"wort{number} word{number}\n" for number in numbers))


def run(arguments):
    result = CliRunner().invoke(align, f"{arguments} --output space", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def rotated_language(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    english = np.random.default_rng(0).normal(size=(400, 12))
    write_vectors("en.vec", "word", english)
    write_vectors("de.vec", "Wort", english @ ortho_group.rvs(12, random_state=1))
    write_vectors("aligned.vec", "Wort", english)
    write_pairs("dictionary.txt", range(100))
    write_pairs("test.txt", [*range(70, 100), 9999])


@pytest.mark.parametrize("option", ["", "--plain"])
def test_words_outside_the_dictionary_are_translated(option):
    report = json.loads(run(f"de.vec en.vec --dictionary dictionary.txt --format json {option}"))
    assert (report["seed_pairs"], report["measured_words"]) == (80, 20)
    assert report["precision"] == {"csls": PERFECT, "cosine": PERFECT}
    assert AlignedSpace.open("space").neighbours(["wort333"], 1)[0][0][0] == "word333"


def test_test_words_stay_out_of_the_seed():
    output = run("de.vec en.vec --dictionary dictionary.txt --test test.txt --words 300")
    assert output.splitlines()[:2] == [
        "300 source words, 300 English words",
        "70 seed pairs; measured on the 30 of 31 held-out words that have vectors",
    ]
    assert "CSLS    1.000  1.000  1.000" in output


def test_without_a_dictionary_vectors_are_used_as_they_are():
    assert "P@1" not in run("aligned.vec en.vec")
    report = json.loads(run("aligned.vec en.vec --test test.txt --format json"))
    assert (report["seed_pairs"], report["precision"]["cosine"]) == (0, PERFECT)
    report = json.loads(run("de.vec en.vec --test test.txt --format json"))
    assert report["precision"]["csls"]["1"] < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("small.vec en.vec", "have 3 dimensions and the English ones 12"),
        ("de.vec en.vec --dictionary few.txt", "4 pairs.*at least 12.* 9 source words, 5 are"),
        ("en.vec de.vec --dictionary dictionary.txt", "0 pairs.*swapped"),
        ("de.vec en.vec --test test.txt --words 50", "nothing to measure.*31 source words, 0 are"),
    ],
)
def test_unfit_inputs_get_the_counts_and_no_folder(arguments, message):
    write_vectors("small.vec", "wort", np.eye(3))
    write_pairs("few.txt", range(395, 404))
    with pytest.raises(PivotlinkError, match=message):
        run(arguments)
    assert not Path("space").exists()


def test_the_output_is_checked_before_the_vectors_are_read():
    Path("space").write_text("mine")
    with pytest.raises(PivotlinkError, match="is not a word space"):
        run("test.txt test.txt")
