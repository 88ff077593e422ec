"""Any bytes, and any damage to a sound file, give a result or an error that a user can act on."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.spaces.aligned_space import SPACE_FOLDER, AlignedSpace
from pivotlink.alignment.spaces.word2vec_files import read_vectors
from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.batch.lines import read_items
from pivotlink.evaluation.labelled import read_labelled
from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.formats import read_sources
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.wikimedia import wikidata
from pivotlink.indexer.wikipedia import pages
from pivotlink.linker.ranker import DEFAULT_RANKER, Ranker
from pivotlink.linker.records import read_document
from pivotlink.service.clients.nif import read_contexts
from pivotlink.textio.errors import InputError, PivotlinkError

PIECES = [
    *(bytes([byte]) for byte in b"\0\r\n\t\"',;|\\ <>[]{}()-.0\x80\xff"),
    *(b"\xef\xbb\xbf", b"\xff\xff\xff\x7f", b"\xff" * 4, b"\0" * 4, "\u2028²٣".encode()),
    *(b"\\ud800", b"%ff", b"&#0;", b"null", b"true", b"1e999", b"[]", b"{}", b"```\n", b"sep="),
    *(b"9" * 400, b"9" * 5000, b"[" * 3000),
]
CSV = 'id,name,alias,type,popularity,qid\n1,"Köln, D","[\'a\', \'b\']",x|y,"1,5",Q1\n2,Oslo,,,7,\n'
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
DOCUMENT = '{"id": 1, "text": "In Köln", "mentions": [{"start": 3, "end": 7, "gold": "a"}]}\n'


def catalogue(path):
    for facts in read_sources([path], Reading(SourceOptions()), path.parent):
        facts.validate(full=True)


def vectors(path):
    read_vectors(path, 10)


def documents(path):
    return list(read_items(path, "text", read_document, None))


def packed(kind):
    content = io.BytesIO()
    with xopen(content, "wb", format=kind, threads=0) as stream:
        stream.write(CSV.encode())
    return content.getvalue()


SOUND = {
    "a.csv": (catalogue, CSV),
    "a.tsv": (catalogue, 'Title\n\nid\tname\tlang\n1\t"a ""b""\nc"\tde\n2\t"Heroes"\t\n'),
    "a.txt": (catalogue, "name\nKöln\nOslo\n"),
    "a.jsonl": (catalogue, '{"id": 1, "name": "a", "alias": ["b"], "popularity": 2, "x": {}}\n'),
    "a.nt": (catalogue, f'<http://dbpedia.org/resource/"K%C3%B6\\u00e9> {LABEL} "a"@lt-x .\n' * 2),
    "a.ttl": (catalogue, f'@prefix : <urn:> .\n:a {LABEL} """a""" ; a [ :b <<( :a :b 1 )>> ] .'),
    "wikidata.json": (
        catalogue,
        '[\n{"id": "Q1", "labels": {"en": {"value": "A"}}, "aliases": {"de": [{"value": "B"}]}, '
        '"sitelinks": {"enwiki": {"title": "A"}}, "claims": {}}\n]\n',
    ),
    "enwiki.xml": (
        catalogue,
        '<mediawiki><siteinfo><namespace key="6">File</namespace></siteinfo><page><title>A</title>'
        "<id>1</id><revision><text>A is [[b|c]] {{d}}.</text></revision></page></mediawiki>",
    ),
    "enwiki-page.sql": (
        catalogue,
        "CREATE TABLE `page` (\n `page_id` i,\n `page_namespace` i,\n `page_title` t,\n"
        " `page_is_redirect` i\n);\nINSERT INTO `page` VALUES (1,0,'A\\'s',0),(2,0,'B',1);\n",
    ),
    "a.csv.gz": (catalogue, gzip.compress(CSV.encode(), mtime=0)),
    "a.csv.bz2": (catalogue, bz2.compress(CSV.encode())),
    "a.csv.xz": (catalogue, lzma.compress(CSV.encode(), preset=0)),
    "a.csv.zst": (catalogue, packed("zst")),
    "pairs.txt": (lambda path: list(read_pairs(path)), 'de,en\nHaus,house\n"a, b",c\n'),
    "a.vec": (vectors, "2 2\nHaus 3 4\nturm 1e-1 -0.5\n"),
    "a.bin": (vectors, b"2 2\n" + b"a %b\nb %b\n" % ((struct.pack("<2f", 3, 4),) * 2)),
    "ranker.json": (Ranker.load, DEFAULT_RANKER.read_bytes()),
    "documents.jsonl": (documents, DOCUMENT),
    "documents.csv": (documents, 'id,text,lang\n1,"In Köln, D",de\n'),
    "labelled.jsonl": (
        lambda path: read_labelled([path], None),
        DOCUMENT + '{"mention": "a", "gold": "b"}\n{"keywords": ["a"], "entities": ["b"]}\n',
    ),
    "nif.ttl": (
        lambda path: read_contexts(path.read_bytes()),
        "@prefix : <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> .\n"
        ':c :isString "Köln"@de . :p :referenceContext :c ; :beginIndex 0 ; :endIndex "4" .',
    ),
}


def damaged(sound):
    """Bytes of any kind, or `sound` with a few stretches replaced."""

    def changed(edits):
        content = sound
        for place, length, piece in edits:
            content = content[:place] + piece + content[place + (length or len(piece)) :]
        return content

    piece = st.sampled_from(PIECES) | st.binary(max_size=3)
    lengths = st.sampled_from([None, None, 1, 2, 5, 20, len(sound)])
    edit = st.tuples(st.sampled_from(range(len(sound))), lengths, piece)
    any_bytes = st.lists(piece, max_size=12).map(b"".join)
    return st.one_of(
        *(st.lists(edit, min_size=1, max_size=n).map(changed) for n in (1, 3)), any_bytes
    )


def fuzz(read, path, sound, contents=None, examples=40):
    path.write_bytes(sound)
    read(path)

    @settings(max_examples=examples)
    @given(damaged(sound) if contents is None else contents)
    def check(content):
        path.write_bytes(content)
        with suppress(PivotlinkError):
            read(path)

    check()


@pytest.mark.parametrize("name", SOUND)
def test_a_damaged_file_is_read_or_refused(tmp_path, monkeypatch, name):
    for module in (wikidata, pages):
        monkeypatch.setattr(module, "map_in_workers", map)
    read, sound = SOUND[name]
    fuzz(read, tmp_path / name, sound if isinstance(sound, bytes) else sound.encode())


def test_a_damaged_workbook_is_read_or_refused(tmp_path):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "name"], [1.5, "Köln"]):
        workbook.active.append(row)
    workbook.save(content)
    with zipfile.ZipFile(content) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}

    def zipped(sheet):
        changed = io.BytesIO()
        with zipfile.ZipFile(changed, "w") as archive:
            for name, part in (parts | {"xl/worksheets/sheet1.xml": sheet}).items():
                archive.writestr(zipfile.ZipInfo(name), part)
        return changed.getvalue()

    sheet = parts["xl/worksheets/sheet1.xml"]
    contents = damaged(sheet).map(zipped) | damaged(zipped(sheet))
    fuzz(catalogue, tmp_path / "a.xlsx", zipped(sheet), contents, examples=20)


def test_a_damaged_fasttext_model_is_read_or_refused(tmp_path):
    library = pytest.importorskip("gensim.models.fasttext")
    model = library.FastText(
        [["der", "turm"]], vector_size=2, min_count=1, bucket=3, epochs=1, workers=1
    )
    library.save_facebook_model(model, str(path := tmp_path / "model.bin"))
    sound = path.read_bytes()
    fuzz(vectors, path, sound)
    for place in range(4, 92, 4):  # every number of the header
        for number in (-1, 0, 1):
            path.write_bytes(sound[:place] + struct.pack("<i", number) + sound[place + 4 :])
            with suppress(PivotlinkError):
                vectors(path)


@pytest.mark.parametrize("name", ["space.json", "words.json", "source.npy"])
def test_a_damaged_word_space_is_read_or_refused(tmp_path, name):
    def read(path):
        AlignedSpace.open(path.parent).source.row("a")
        SPACE_FOLDER.check_replaceable(path.parent)

    words = WordVectors(["a", "b"], np.eye(2))
    AlignedSpace(words, words, np.zeros(2)).save(tmp_path / "space")
    fuzz(read, path := tmp_path / "space" / name, path.read_bytes())


@pytest.mark.parametrize("weight", [10**400, None, [1, 2]], ids=["huge", "null", "list"])
def test_a_ranker_needs_a_number_for_each_weight(tmp_path, weight):
    stored = json.loads(DEFAULT_RANKER.read_bytes())
    for part in ("entity", "none", "span"):
        stored[part] = dict.fromkeys(stored[part], weight)
    (tmp_path / "ranker.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="not a ranker"):
        Ranker.load(tmp_path / "ranker.json")
