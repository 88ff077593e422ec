"""An index in a folder, among a user's own files."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from pivotlink.indexer.engines import checksums, open_store
from pivotlink.indexer.engines.folder import generation as folder_generation
from pivotlink.indexer.engines.folder import names as embedded
from pivotlink.indexer.engines.query import Term
from pivotlink.textio.errors import PivotlinkError


def build(where, *labels):
    with open_store(where).building() as draft:
        (draft.folder / "vectors").write_bytes(b"12345")
        names = pa.table({"name": range(len(labels)), "words": labels, "types": [[]] * len(labels)})
        draft.add_names(names.to_batches(), len(labels))
        draft.publish({})


def update(where, label, removed=()):
    with open_store(where).updating() as draft:
        names = pa.table({"name": [draft.base.name_count], "words": [label], "types": [[]]})
        draft.add_names(names.to_batches(), 1)
        draft.remove_names(np.array(removed))
        draft.publish({})


def flip(file, position):
    """Change one bit, and hide it as a copying tool would, by restoring the times."""
    status, byte = file.stat(), file.read_bytes()[position]
    # In place: tantivy may still be reading its map of the file, and truncation would kill us.
    with file.open("r+b") as stream:
        stream.seek(position)
        stream.write(bytes([byte ^ 1]))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.fixture
def reads(monkeypatch):
    """The files that get read in order to check them."""
    paths, checksum = [], checksums.checksum
    monkeypatch.setattr(checksums, "checksum", lambda path: paths.append(path) or checksum(path))
    return paths


def found(where, word):
    return open_store(where).open().search([Term(word)], 10)[0].names.tolist()


@pytest.mark.parametrize("name", ["thesis.txt", ".git", "pivotlink-index.json", "generation-1"])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    with pytest.raises(PivotlinkError, match=f"not a pivotlink index, such as {name}"):
        build(tmp_path, "oslo")
    with pytest.raises(PivotlinkError, match="is a file"):
        build(tmp_path / name, "oslo")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: '{"mine": true}'}


def test_files_added_to_our_folder_outlive_rebuilds(tmp_path):
    build(tmp_path, "oslo")
    (tmp_path / "generation-notes").mkdir()
    files = [tmp_path / "catalogue.tsv", tmp_path / "generation-notes" / "todo"]
    for file in files:
        file.write_text("mine")
    build(tmp_path, "bergen", "oslo")
    assert [file.read_text() for file in files] == ["mine", "mine"]
    assert found(tmp_path, "oslo") == [1]


def test_a_failed_first_build_leaves_the_place_as_it_was(tmp_path):
    for place in (tmp_path / "new", tmp_path):
        with pytest.raises(RuntimeError), open_store(place).building() as draft:
            (draft.folder / "vectors").write_bytes(b"1")
            raise RuntimeError
        assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("pattern", ["*/files/vectors", "*/names/*.idx", "*/names/meta.json"])
def test_a_truncated_or_missing_file_is_refused_and_a_rebuild_mends_it(tmp_path, pattern):
    build(tmp_path, "oslo")
    [file] = tmp_path.glob(pattern)
    start = file.read_bytes()[:3]
    file.unlink()  # tantivy may still have it mapped
    file.write_bytes(start)
    with pytest.raises(PivotlinkError, match=f"damaged: .*{file.name} has 3 bytes instead of"):
        open_store(tmp_path).open()
    file.unlink()
    with pytest.raises(PivotlinkError, match=f"damaged: .*{file.name} is missing"):
        open_store(tmp_path).open()
    build(tmp_path, "oslo")
    assert found(tmp_path, "oslo") == [0]


@pytest.mark.parametrize("content", ["", "[]", '{"format": "1"}', '{"format": 1, "files": {}}'])
def test_a_damaged_record_is_refused_and_a_rebuild_mends_it(tmp_path, content):
    build(tmp_path, "oslo")
    (tmp_path / "pivotlink-index.json").write_text(content)
    with pytest.raises(PivotlinkError, match=r"damaged: pivotlink-index\.json"):
        open_store(tmp_path).manifest()
    build(tmp_path, "oslo")
    assert found(tmp_path, "oslo") == [0]
    assert len(list(tmp_path.glob("generation-*"))) == 1


def test_a_flipped_bit_in_any_file_is_refused(tmp_path):
    build(tmp_path, "oslo", "bergen")
    update(tmp_path, "oslo", [0])
    files = [file for file in tmp_path.glob("*/**/[!.]*") if file.is_file()]
    assert {"vectors", "removed.npy", "meta.json"} < {file.name for file in files}
    for file in files:
        flip(file, file.stat().st_size // 2)
        for use in (open_store(tmp_path).open, lambda: update(tmp_path, "bergen")):
            with pytest.raises(PivotlinkError, match=f"damaged: .*{file.name} does not match"):
                use()
        flip(file, file.stat().st_size // 2)
        assert found(tmp_path, "oslo") == [2]


def test_a_changed_digit_in_the_record_is_refused(tmp_path):
    build(tmp_path, "oslo", "bergen")
    record = tmp_path / "pivotlink-index.json"
    record.write_text(record.read_text().replace('"names": 2', '"names": 3'))
    with pytest.raises(PivotlinkError, match=r"damaged: pivotlink-index\.json"):
        open_store(tmp_path).open()


def test_files_are_not_read_again_until_they_may_have_changed(tmp_path, reads):
    build(tmp_path / "built", "oslo")
    update(tmp_path / "built", "bergen")
    assert found(tmp_path / "built", "oslo") == [0]
    assert reads == []
    copy = shutil.copytree(tmp_path / "built", tmp_path / "copy")
    for _ in range(2):
        assert found(copy, "oslo") == [0]
    assert sorted(reads) == sorted(file for file in copy.glob("*/*/[!.]*"))


def test_verify_finds_decay_that_leaves_no_trace_and_then_so_does_opening(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "_state", lambda _, expected: expected["xxh3"])
    build(tmp_path, "oslo")
    flip(next(tmp_path.glob("*/files/vectors")), 0)
    store = open_store(tmp_path)
    store.open()
    for read in (store.verify, store.open):
        with pytest.raises(PivotlinkError, match="damaged: files/vectors does not match"):
            read()


def test_many_updates_leave_few_segments_and_the_right_names(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "RECENT_NAMES", 12)
    build(tmp_path, "oslo")
    for number in range(30):
        update(tmp_path, "oslo", [number] if number % 10 else [])
    assert found(tmp_path, "oslo") == [0, 10, 20, 30]
    assert len(list(tmp_path.glob("*/names/*.idx"))) == 4  # of 1, 13, 13 and 4 names


def test_opening_while_a_build_finishes_gives_the_new_index(tmp_path, monkeypatch):
    def rebuild_then_open(*arguments):
        monkeypatch.undo()
        build(tmp_path, "bergen", "oslo")
        return folder_generation.find_damage(*arguments)

    build(tmp_path, "oslo")
    monkeypatch.setattr(folder_generation, "find_damage", rebuild_then_open)
    assert found(tmp_path, "oslo") == [1]


def test_a_read_only_copy_without_hidden_files_can_be_searched(tmp_path, monkeypatch, reads):
    build(tmp_path / "built", "bergen", "oslo")
    copy = shutil.copytree(
        tmp_path / "built", tmp_path / "[a]", ignore=shutil.ignore_patterns(".*")
    )
    before = set(copy.rglob("*"))
    assert {path.stat().st_mode for path in before if path.is_file()} == {
        (copy / "pivotlink-index.json").stat().st_mode
    }
    monkeypatch.setattr(
        os, "access", lambda path, _: not path.is_relative_to(copy)
    )  # binds root too
    assert found(copy, "oslo") == [1]
    reads.clear()
    assert found(copy, "oslo") == [1]
    assert reads == []
    assert set(copy.rglob("*")) == before


def test_reading_the_manifest_imports_nothing_heavy(tmp_path):
    build(tmp_path, "oslo")
    script = (
        "import sys; from pivotlink.indexer.engines import open_store;"
        "print(open_store(sys.argv[1]).manifest()['engine'],"
        " *{'numpy', 'pyarrow', 'tantivy', 'elasticsearch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output.split() == ["tantivy"]
