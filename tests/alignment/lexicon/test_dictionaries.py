import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.textio.errors import InputError


def read(tmp_path, text, name="pairs.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return list(read_pairs(tmp_path / name))


@pytest.mark.parametrize(
    "text",
    [
        "haus house\nbrücke bridge\n",
        " haus  house \rbrücke bridge",
        "\ufeffhaus\thouse\r\n\r\nbrücke\tbridge\t\r\n",
        "# my words\n#draft\nde en\nhaus house\nbrücke bridge\n",
        "haus, house\nbrücke, bridge\n",
        '"source","target"\n"haus","house"\n"brücke","bridge"\n',
        '"haus"\t"house"\n"brücke"\t"bridge"\n',
        "sep=;\nMy words;;\n;;\nDeutsch;English;\nhaus;house;\nbrücke;bridge;\n;;\n",
        "source,target,notes\nhaus,house,a noun\nbrücke,bridge,\n",
        "English,German\nhouse,haus\nbridge,brücke\n",
        "mention\tgold\nhaus\thouse\nmention\tgold\nbrücke\tbridge\n",
    ],
)
def test_ways_of_saving_give_the_same_pairs(tmp_path, text):
    assert read(tmp_path, text) == [("haus", "house"), ("brücke", "bridge")]


def test_titles_keep_their_quotes_commas_and_hashes(tmp_path):
    pairs = [('"Helden', 'dbr:"Heroes"'), ("#1 Hit", "dbr:No._1"), ("Paris, Texas", '"Paris"')]
    path = tmp_path / "de.train.tsv.gz"
    text = "mention\tgold\n" + "".join(f"{mention}\t{gold}\n" for mention, gold in pairs)
    path.write_bytes(gzip.compress(text.encode()))
    assert list(read_pairs(path)) == pairs


@pytest.mark.parametrize("first", ["en in", "en en", "gold gold", "jedoch however,", "#die #the"])
def test_words_that_resemble_headers_or_punctuation_are_pairs(tmp_path, first):
    assert read(tmp_path, f"{first}\na b\n") == [tuple(first.split()), ("a", "b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no pairs"),
        ("# nothing\nmention\tgold\n", "holds no pairs"),
        ("a b\nc d\neis ice cream\n", "line 3: .* split in 3 by a space.*with a tab"),
        ("a\tb\nc\td\nNew York\n", "line 3: expected a word, a tab"),
        ("a,b,c\n", "line 1: .* split in 3 by a comma"),
        ("a,b\n\nc,\n", "line 3: expected a word, a comma"),
        ('a,b\n"c,d\ne,f\n', "line 2: the quotes"),
        ("Eis,ice cream\n", "line 1: the separator could be a comma or a space"),
        ("a\0 \0b\0", "line 1: .*--encoding"),
    ],
)
def test_bad_files_name_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"pairs.txt.*{message}"):
        read(tmp_path, text)


def test_a_csv_suffix_settles_the_separator(tmp_path):
    assert read(tmp_path, "Eis,ice cream\n", "pairs.csv") == [("Eis", "ice cream")]


def test_another_encoding_is_read_when_named(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("brücke;bridge\n", "cp1252")
    assert list(read_pairs(path, "cp1252")) == [("brücke", "bridge")]


phrases = st.from_regex(r'[aü北][aü北 ,;"]{0,6}[aü北]', fullmatch=True)


@given(st.lists(st.tuples(phrases, phrases), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_writes_comes_back(tmp_path_factory, pairs, delimiter):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("source", "target"), *pairs])
    assert list(read_pairs(path)) == pairs


def test_published_files_are_read_in_full(shared_data):
    assert len(list(read_pairs(shared_data / "dictionaries/hi-en.txt.gz"))) == 31_046
    assert len(list(read_pairs(shared_data / "names/lo.train.tsv.gz"))) == 721
