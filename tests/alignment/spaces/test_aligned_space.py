import json
import subprocess
import sys

import numpy as np
import pytest

from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.alignment.spaces.word_translation import precision
from pivotlink.textio.errors import PivotlinkError


def make_space(english=("house", "hub", "Bridge")):
    source = WordVectors(["Haus", "brücke"], np.array([[1, 0], [0.6, 0.8]], np.float32))
    vectors = np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32)
    return AlignedSpace.from_aligned(source, WordVectors(english, vectors))


@pytest.fixture
def folder(tmp_path):
    make_space().save(tmp_path / "space")
    return tmp_path / "space"


def test_a_saved_space_gives_scores_worked_by_hand(folder):
    # Cosines .6 .96 .8; the word's hubness is 2.36 / 3, and the English ones' .8 .88 .4.
    space = AlignedSpace.open(folder)
    bridge, unknown, house, again = space.neighbours(["BRU\u0308CKE", "x", "haus", "brücke"], 2)
    assert [word for word, _ in bridge] == ["Bridge", "hub"]
    assert dict(bridge) == pytest.approx({"Bridge": 0.41333, "hub": 0.25333}, abs=1e-5)
    assert (unknown, house[0], again) == ([], ("house", pytest.approx(0.6)), bridge)
    assert len(space.neighbours(["haus"], 99)[0]) == 3
    assert space.neighbours([], 5) == []


def test_precision_counts_any_right_translation_by_each_measure():
    assert precision(make_space(), {0: [2, 0], 1: [2]}) == {
        "csls": {1: 1, 5: 1, 10: 1},
        "cosine": {1: 0.5, 5: 1, 10: 1},
    }


def test_opening_does_not_import_gensim(folder):
    code = (
        "import sys; from pivotlink.alignment.spaces.aligned_space import AlignedSpace; "
        "AlignedSpace.open(sys.argv[1]); assert 'gensim' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True)


def test_saving_replaces_an_earlier_space_and_leaves_nothing_behind(folder):
    make_space(["a", "b", "c"]).save(folder)
    assert AlignedSpace.open(folder).english.words == ["a", "b", "c"]
    assert list(folder.parent.iterdir()) == [folder]


def test_a_failed_save_keeps_the_earlier_space(folder, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(PivotlinkError, match="No space left"):
        make_space(["a", "b", "c"]).save(folder)
    assert AlignedSpace.open(folder).english.words == ["house", "hub", "Bridge"]
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("file", "output"),
    [("space/notes.txt", "space"), ("mine/space.json", "mine"), ("file", "file"), ("a", "a/b")],
)
def test_saving_never_touches_other_files(folder, file, output):
    path = folder.parent / file
    path.parent.mkdir(exist_ok=True)
    path.write_text("{}")
    with pytest.raises(PivotlinkError, match=r"another --output|not a writable folder"):
        make_space().save(folder.parent / output)
    assert path.read_text() == "{}"


@pytest.mark.parametrize("name", ["words.json", "source.npy", "english.npy", "english-hubness.npy"])
@pytest.mark.parametrize("end", [0, -2])
def test_a_truncated_file_is_refused(folder, name, end):
    (folder / name).write_bytes((folder / name).read_bytes()[:end])
    with pytest.raises(PivotlinkError, match="damaged"):
        AlignedSpace.open(folder)


def test_mixed_files_a_later_format_and_other_folders_are_refused(folder):
    np.save(folder / "english-hubness.npy", np.zeros(2, np.float32))
    with pytest.raises(PivotlinkError, match="do not belong together"):
        AlignedSpace.open(folder)
    manifest = json.loads((folder / "space.json").read_text())
    (folder / "space.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(PivotlinkError, match=r"format 2.*upgrade"):
        AlignedSpace.open(folder)
    with pytest.raises(PivotlinkError, match="not a word space"):
        AlignedSpace.open(folder.parent)
