import bz2
import gzip
import lzma
import pickle
import struct
import sys

import numpy as np
import pytest

from pivotlink.alignment.spaces.word2vec_files import read_vectors
from pivotlink.textio.errors import InputError, PivotlinkError

TEXT = "3 2\nHaus 3 4\nbrücke 0 -2\nturm 1 0\n".encode()
BINARY = b"3 2\n" + b"".join(
    word.encode() + b" " + struct.pack("<2f", *vector) + b"\n"
    for word, vector in [("Haus", (3, 4)), ("brücke", (0, -2)), ("turm", (1, 0))]
)


def read(tmp_path, data, name="words.vec", limit=100):
    if ".bin" in name and "gensim" not in sys.modules:
        pytest.importorskip("gensim")
    (tmp_path / name).write_bytes(data)
    return read_vectors(tmp_path / name, limit)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.vec", TEXT),
        ("a.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b" \r\n\r\n")),
        ("a.vec.gz", gzip.compress(TEXT, mtime=0)),
        ("a.vec.xz", lzma.compress(TEXT)),
        ("text.bin", TEXT),
        ("a.bin", BINARY),
        ("a.bin.bz2", bz2.compress(BINARY)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats_give_the_same_unit_vectors(tmp_path, name, data):
    table = read(tmp_path, data, name)
    assert table.words == ["Haus", "brücke", "turm"]
    np.testing.assert_allclose(table.vectors, [[0.6, 0.8], [0, -1], [1, 0]])
    assert read(tmp_path, data, name, limit=2).words == ["Haus", "brücke"]


def test_a_long_file_keeps_each_word_with_its_vector(tmp_path):
    text = "6000 2\n" + "".join(f"w{row % 5500} {row} 1\n" for row in range(6000))
    table = read(tmp_path, text.encode(), limit=9999)
    assert table.words == [f"w{row}" for row in range(5500)]
    np.testing.assert_allclose(table.vectors[:, 0] / table.vectors[:, 1], range(5500), 1e-5)


def test_only_ascii_spaces_and_line_feeds_separate(tmp_path):
    text = "4 2\n\u00a0 1 0 \n10\u2009km 0 1 \na\u2028b -1 0 \nhaus 0 -1 \n"
    table = read(tmp_path, text.encode())
    assert table.words == ["\u00a0", "10\u2009km", "a\u2028b", "haus"]
    assert table.vectors.tolist() == [[1, 0], [0, 1], [-1, 0], [0, -1]]


def test_the_first_spelling_stands_for_the_others(tmp_path):
    text = "6 2\nnull 0 0\nZu\u0308rich 1 0\nzürich 0 1\nsee 0 1\nsee 1 0\nam -1 0\n"
    table = read(tmp_path, text.encode())
    assert table.words == ["Zu\u0308rich", "see", "am"]
    assert table.vectors.tolist() == [[1, 0], [0, 1], [-1, 0]]
    assert [table.row(word) for word in ("ZÜRICH", "See", "null")] == [0, 1, None]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.vec", b"", "holds no vectors"),
        ("a.vec", b"haus 1 0\n", "line 1: expected the numbers of words and dimensions"),
        ("a.vec", b"1 999999999\n", "line 1: 999,999,999 dimensions"),
        ("a.vec", b"2 2\na 1 0\nb 1\n", "line 3: expected a word and 2 numbers.* not 1"),
        ("a.vec", b"1 2\na 0,5 1\n", "line 2: .*0,5"),
        ("a.vec", b"1 2\n\xfc 1 0\n", "line 2: not UTF-8"),
        ("a.vec", b"1 2\na nan 0\n", "'a' is infinite or not a number"),
        ("a.vec", b"1 2\na 1-2 0\n", "1-2"),
        ("a.bin", b"1 2\na " + struct.pack("<2f", np.nan, 0), "'a' is infinite or not a number"),
        ("a.vec", b"1 2\na 0 0\n", "only vectors of zeros"),
        ("a.vec", b"1 2\na 1 0\nb 0 1\n", "line 3: more words than the 1"),
        ("a.vec", TEXT[:-3], "line 4: truncated"),
        ("a.vec", TEXT[:-9], "line 3: truncated.*promises 3 words"),
        ("a.vec.gz", gzip.compress(TEXT, mtime=0)[:-12], "truncated"),
        ("a.bin", BINARY[:-5], "truncated"),
        ("a.w2v", BINARY, "must end in .bin"),
        ("a.bin", pickle.dumps({}), "is a pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(tmp_path, name, data, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, data, name)


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    library = pytest.importorskip("gensim.models.fasttext")
    sentence = ["der"] * 3 + ["brücke"] * 2 + ["turm"]
    model = library.FastText([sentence], vector_size=4, min_count=1, bucket=20, epochs=1, workers=1)
    path = tmp_path_factory.mktemp("fasttext") / "model.bin"
    library.save_facebook_model(model, str(path))
    return path.read_bytes(), model.wv


@pytest.mark.parametrize(("name", "pack"), [("m.bin", bytes), ("m.bin.xz", lzma.compress)])
def test_fasttext_models_give_their_frequent_words(tmp_path, fasttext, name, pack):
    data, expected = fasttext
    table = read(tmp_path, pack(data), name, limit=2)
    assert table.words == ["der", "brücke"]
    np.testing.assert_allclose(table.vectors[1], expected.get_vector("brücke", norm=True), 1e-5)


def test_a_fasttext_model_cut_anywhere_is_refused(tmp_path, fasttext):
    data, _ = fasttext
    for length in (20, data.index(b"turm") + 2, len(data) // 2):
        with pytest.raises(InputError, match="truncated"):
            read(tmp_path, data[:length], "m.bin")


def test_without_gensim_text_is_read_and_binary_files_name_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert read(tmp_path, TEXT).words == ["Haus", "brücke", "turm"]
    with pytest.raises(PivotlinkError, match=r"a\.bin is no \.vec file.*needs gensim"):
        read(tmp_path, BINARY, "a.bin")
