"""A linker in other processes: each opens it once, and only when it is used."""

import pickle
import shutil
from pathlib import Path

import pytest

from pivotlink import Decision, Linker, PivotlinkError
from pivotlink.indexer.engines.elasticsearch.connection import Refused
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import EncodingError


def sent(value):
    return pickle.loads(pickle.dumps(value))


def test_a_pickle_reopens_the_same_index_from_any_folder(build, where, tmp_path, monkeypatch):
    build("1\tPlum", "2\tPear", where=where)
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text("zorbul\tpear\n")
    linker = Linker.open(where.removeprefix(f"{tmp_path}/"), dictionaries=iter(["words.txt"]))
    monkeypatch.chdir(tmp_path.parent)
    copy = sent(linker)
    assert copy.info == linker.info
    assert copy.retrieve("zorbul")[0].id == "2"


def test_copies_share_one_opening_which_follows_the_original(build, monkeypatch):
    linker, openings, real = build("1\tPlum", "2\tPear"), [], Linker.open
    monkeypatch.setattr(Linker, "open", lambda **given: openings.append(given) or real(**given))
    passed_on = sent(sent(linker))
    assert openings == []
    assert [one.retrieve("Plum")[0].id for one in (passed_on, sent(linker))] == ["1", "1"]
    linker.decide(Decision("Plum", "2"))
    assert sent(linker).retrieve("Plum")[0].id == "2"
    assert len(openings) == 1
    assert not hasattr(passed_on, "_unheard_of")


def test_an_index_that_is_gone_fails_the_call_since_failing_to_unpickle_hangs_a_pool(build):
    linker = build("1\tPlum")
    shutil.rmtree(linker.where)
    copy = sent(linker)
    with pytest.raises(PivotlinkError, match="there is no index at"):
        copy.link_names(["Birne"])


@pytest.mark.parametrize(
    "error",
    [InputError("a.csv", "bad", 3), EncodingError("a.csv", None, 1), Refused("no", 400, "kind")],
)
def test_an_error_leaves_a_worker_whole(error):
    copy = sent(error)
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
